// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "perfdata/payload_writer.h"
#include "records/clock.h"
#include "records/intel_pt.h"

#define WORD sizeof(uint64_t)

/* Trace may begin with zeros of its own: ETE's sync has eleven. */
#define ZEROS_KEPT 16

/* One CPU's or one thread's. */
struct trace_buffer {
	uint32_t index;
	uint64_t head;
};

static struct trace_buffer *need_buffer(struct payload_writer *payloads,
					uint32_t cpu, uint32_t tid)
{
	uint64_t key = cpu_or_thread(cpu, tid);
	struct trace_buffer *buffer = table_get(&payloads->buffers, key);

	if (buffer)
		return buffer;
	buffer = table_need(&payloads->buffers, key, sizeof(*buffer));
	if (buffer)
		buffer->index =
			cpu == PERFAUX_NONE ? payloads->buffers.len - 1 : cpu;
	return buffer;
}

/*
 * Where the trace begins, or @size if there is none. It stays whole words, since
 * padding at its end could complete a cut packet.
 */
static size_t skip_zeros(const uint8_t *payload, size_t size)
{
	size_t zeros = 0;

	while (zeros < size && !payload[zeros])
		zeros++;
	if (zeros == size)
		return size;
	return (zeros - min_u64(zeros, ZEROS_KEPT)) / WORD * WORD;
}

static bool can_be_framed(const struct env *env)
{
	return env->format && env->format->payload_id;
}

/* A shared sink's frames are decoded only from the start of one. */
static bool find_frames(const struct env *env, const uint8_t *payload,
			size_t size, size_t *start)
{
	return can_be_framed(env) &&
	       env->format->payload_id(payload, size, start) >= 0;
}

static const struct event *find_tracer(const struct env *env)
{
	vec_for_each(event, &env->events) {
		if ((*event)->attr.type == env->trace_pmu)
			return *event;
	}
	return NULL;
}

/* perf decodes such trace only once a PERF_RECORD_AUX says whether it is framed. */
static int publish(struct payload_writer *payloads, const struct record *sample,
		   const struct perf_record_auxtrace *trace, uint64_t flags,
		   struct perfaux_error *err)
{
	struct {
		struct perf_event_header header;
		struct record_aux aux;
		uint64_t trailer[RECORD_TRAILER_MAX];
	} out = { .header.type = PERF_RECORD_AUX,
		  .aux = { trace->offset, trace->size, flags } };
	struct record publisher = *sample;

	publisher.event = find_tracer(payloads->env) ?: sample->event;
	if (trace->cpu != PERFAUX_NONE)
		publisher.cpu = trace->cpu;
	out.header.size = sizeof(out.header) + sizeof(out.aux) +
			  record_put_trailer(out.trailer, &publisher);
	return writer_add(payloads->writer, &out.header, err);
}

int payload_writer_add(struct payload_writer *payloads,
		       const struct record *sample, struct perfaux_error *err)
{
	static const uint64_t zeros;
	const struct env *env = payloads->env;
	const uint8_t *payload = sample->sample.aux;
	size_t size = sample->sample.aux_size;
	size_t start = skip_zeros(payload, size), padding;
	bool framed = find_frames(env, payload, size, &start);
	struct perf_record_auxtrace trace = {
		.header = { PERF_RECORD_AUXTRACE, 0, sizeof(trace) },
		/* Intel PT takes the top byte of its timestamps from this. */
		.reference =
			env->time_conv.valid ?
				time_to_ticks(&env->time_conv, sample->time) :
				0,
		.tid = sample->event->cpu_wide ? PERFAUX_NONE : sample->tid,
		.cpu = env_cpu_of_id(env, sample->id),
	};
	struct trace_buffer *buffer;
	int ret;

	if (start == size)
		return 0;
	buffer = need_buffer(payloads, trace.cpu, sample->tid);
	if (!buffer)
		return fail_nomem(err);
	padding = -(size - start) % WORD;
	trace.size = padding + size - start;
	trace.offset = buffer->head;
	trace.idx = buffer->index;
	/* perf tells one record's trace from another's by the reference. */
	trace.reference = max_u64(trace.reference, payloads->reference + 1);
	payloads->reference = trace.reference;
	buffer->head += trace.size;
	payloads->nr_payloads++;
	payloads->nr_bytes += trace.size;

	ret = writer_begin_trace(payloads->writer, &trace, err) ?:
		      writer_add_bytes(payloads->writer, &zeros, padding, err) ?:
		      writer_add_bytes(payloads->writer, payload + start,
				       size - start, err);
	if (ret || !can_be_framed(env))
		return ret;
	return publish(payloads, sample, &trace,
		       framed ? 0 : PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, err);
}

/* perf's other decoders start afresh at each record anyway. */
void payload_writer_amend_info(struct perf_record_auxtrace_info *info)
{
	if (info->type == PERF_AUXTRACE_INTEL_PT &&
	    info->header.size >= sizeof(*info) + (PT_INFO_SNAPSHOT + 1) * WORD)
		info->priv[PT_INFO_SNAPSHOT] = 1;
}

void payload_writer_free(struct payload_writer *payloads)
{
	table_free_with_values(&payloads->buffers);
}
