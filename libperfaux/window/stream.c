// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <inttypes.h>
#include <string.h>
#include "window/fragment.h"

/* Bytes that no AUX record has claimed, in one buffer. */
#define MAX_UNCLAIMED (64 << 20)
#define MAX_HELD (2ULL << 30)
/* Fragments that may queue up behind one whose bytes have not come. */
#define MAX_QUEUED 65536

struct streams {
	struct streams_config config;
	struct logger log;
	struct fragment_decoder *decoder;
	struct table buffers;
	struct waiting waiting;
	VEC(struct fragment) queue;
	size_t queue_head;
	struct fragment current;
	bool busy; /* with .current */
	uint64_t now; /* the latest time in any record */
	uint64_t format; /* the flag in the latest AUX record */
	bool format_known, per_thread;
	bool overfull; /* a buffer may have more than MAX_UNCLAIMED */
	uint64_t missing_bytes, truncations, partial;
};

struct streams *streams_new(const struct streams_config *config)
{
	struct streams *streams = calloc(1, sizeof(*streams));

	if (!streams)
		return NULL;
	streams->config = *config;
	streams->log = (struct logger){ config->opts->log, config->opts->arg };
	streams->decoder =
		fragment_decoder_new(&streams->config, &streams->waiting);
	if (!streams->decoder) {
		free(streams);
		return NULL;
	}
	return streams;
}

void streams_free(struct streams *streams)
{
	if (!streams)
		return;
	table_for_each(slot, &streams->buffers) {
		struct buffer *buffer = slot->value;

		while (buffer->first)
			buffer_drop_first(buffer);
		free(buffer);
	}
	table_free(&streams->buffers);
	vec_free(&streams->queue);
	waiting_free(&streams->waiting);
	fragment_decoder_free(streams->decoder);
	free(streams);
}

static struct buffer *find_buffer(const struct streams *streams,
				  const struct fragment *fragment)
{
	uint32_t cpu = streams->per_thread ? PERFAUX_NONE : fragment->cpu;

	return table_get(&streams->buffers, cpu_or_thread(cpu, fragment->tid));
}

static int on_trace(struct streams *streams, const struct record *record,
		    struct perfaux_error *err)
{
	uint64_t key = cpu_or_thread(record->cpu, record->tid);
	struct buffer *buffer = table_get(&streams->buffers, key);

	if (!buffer) {
		buffer = calloc(1, sizeof(*buffer));
		if (!buffer || table_put(&streams->buffers, key, buffer)) {
			free(buffer);
			return fail_nomem(err);
		}
		buffer->cpu = record->cpu;
		buffer->tid = record->tid;
	}
	streams->per_thread = record->cpu == PERFAUX_NONE;
	if (buffer->held + record->trace.size > MAX_HELD)
		return fail(
			err, -EFBIG,
			"one buffer has over %llu MiB of trace that no AUX record has published",
			MAX_HELD >> 20);
	streams->overfull |= buffer->held + record->trace.size >= MAX_UNCLAIMED;
	return buffer_add(buffer, &record->trace) ? fail_nomem(err) : 0;
}

static int on_aux(struct streams *streams, const struct record *record,
		  struct perfaux_error *err)
{
	const struct record_aux *aux = &record->aux;
	struct fragment fragment = {
		.offset = aux->offset,
		.end = aux->offset + min_u64(aux->size, ~aux->offset),
		.flags = aux->flags,
		.time = record->time ? record->time : UINT64_MAX,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = record->cpu,
	};

	streams->truncations += !!(aux->flags & PERF_AUX_FLAG_TRUNCATED);
	if (!aux->size)
		return 0;
	streams->format = aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	streams->format_known = true;
	/* A snapshot (perf record -S) is decoded as it was copied out. */
	if (aux->flags & PERF_AUX_FLAG_OVERWRITE)
		return 0;

	/* It has gaps, and nothing says where. */
	if (aux->flags & PERF_AUX_FLAG_PARTIAL) {
		streams->partial++;
		fragment.offset = fragment.end;
	}

	if (streams->queue_head > streams->queue.len / 2) {
		streams->queue.len -= streams->queue_head;
		memmove(streams->queue.at,
			streams->queue.at + streams->queue_head,
			streams->queue.len * sizeof(fragment));
		streams->queue_head = 0;
	}
	return vec_push(&streams->queue, fragment) ? 0 : fail_nomem(err);
}

int streams_update(struct streams *streams, const struct record *record,
		   struct perfaux_error *err)
{
	if (record->type == PERF_RECORD_AUXTRACE)
		return on_trace(streams, record, err);
	streams->now = max_u64(streams->now, record->time);
	return record->type == PERF_RECORD_AUX ? on_aux(streams, record, err) :
						 0;
}

void streams_wait(struct streams *streams, struct anchor *anchor)
{
	waiting_add(&streams->waiting, anchor);
}

int streams_give_up(struct streams *streams, const struct anchor *oldest)
{
	struct stream_window none = {
		.anchor = waiting_pop(&streams->waiting, oldest),
		.why.status = PERFAUX_NO_TRACE,
		.lane = PERFAUX_NONE,
	};

	return streams->config.window(streams->config.arg, &none);
}

static void begin(struct streams *streams, struct fragment fragment,
		  struct buffer *buffer)
{
	const struct tasks *tasks = streams->config.tasks;

	fragment.buffer = buffer;
	fragment.shared = tasks->cpu_wide || buffer->cpu != PERFAUX_NONE;
	fragment.since = buffer->claimed_at;
	if (buffer->cpu != PERFAUX_NONE)
		fragment.cpu = buffer->cpu;
	if (fragment.time != UINT64_MAX)
		buffer->claimed_at = fragment.time;
	streams->current = fragment;
	streams->busy = true;
}

/* Starts on the oldest fragment, or drops it. False if it has to wait. */
static bool begin_queued(struct streams *streams, enum streams_input input)
{
	size_t queued = streams->queue.len - streams->queue_head;
	const struct fragment *fragment;
	struct buffer *buffer;

	if (!queued)
		return false;
	fragment = &streams->queue.at[streams->queue_head];
	buffer = find_buffer(streams, fragment);
	if (input != STREAMS_ENDED && queued < MAX_QUEUED) {
		if (!buffer || buffer->received < fragment->end)
			return false;
		if (input == STREAMS_FLOWING && fragment->time != UINT64_MAX &&
		    streams->now - fragment->time <= FRAGMENT_SLACK_NS)
			return false;
	}
	streams->queue_head++;
	if (buffer) {
		buffer->claimed = true;
		begin(streams, *fragment, buffer);
	} else {
		streams->missing_bytes += fragment->end - fragment->offset;
	}
	return true;
}

/* Starts on bytes for which there are no AUX records, as in a snapshot. */
static bool begin_unclaimed(struct streams *streams, enum streams_input input)
{
	const struct env *env = streams->config.env;

	if (streams->queue.len > streams->queue_head ||
	    (input != STREAMS_ENDED && !streams->overfull))
		return false;
	table_for_each(slot, &streams->buffers) {
		struct buffer *buffer = slot->value;
		struct fragment fragment = { .time = UINT64_MAX,
					     .pid = PERFAUX_NONE,
					     .tid = buffer->tid,
					     .cpu = PERFAUX_NONE };

		if (buffer->claimed || !buffer->first ||
		    (input != STREAMS_ENDED && buffer->held < MAX_UNCLAIMED))
			continue;
		fragment.offset = buffer->first->offset;
		fragment.end = fragment.offset + buffer->first->size;
		fragment.flags = PERF_AUX_FLAG_TRUNCATED | streams->format;
		/* ETE comes with TRBE, and TRBE's trace is raw. */
		if (!streams->format_known && env->units.len &&
		    env->units.at[0].regs.trcdevarch)
			fragment.flags |= PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
		begin(streams, fragment, buffer);
		return true;
	}
	streams->overfull = false;
	return false;
}

static void end_current(struct streams *streams)
{
	struct fragment *fragment = &streams->current;
	uint64_t size;

	streams->missing_bytes += fragment->end - fragment->offset;
	buffer_seek(fragment->buffer, &fragment->end, &size);
	streams->busy = false;
}

static void note_losses(struct streams *streams)
{
	if (streams->truncations)
		note(&streams->log,
		     "a trace buffer filled up %" PRIu64
		     " times, and trace was lost: record with a larger one",
		     streams->truncations);
	if (streams->partial)
		note(&streams->log,
		     "%" PRIu64
		     " AUX records have gaps inside, and were skipped",
		     streams->partial);
	if (streams->missing_bytes)
		note(&streams->log,
		     "%" PRIu64
		     " bytes of trace are missing from the recording, or come from a unit that it does not describe",
		     streams->missing_bytes);
	streams->truncations = streams->partial = streams->missing_bytes = 0;
}

int streams_step(struct streams *streams, enum streams_input input,
		 struct perfaux_error *err)
{
	int ret;

	if (streams->busy) {
		ret = fragment_step(streams->decoder, &streams->current, err);
		if (!ret)
			end_current(streams);
		return ret < 0 ? ret : 1;
	}
	if (begin_queued(streams, input) || begin_unclaimed(streams, input))
		return 1;
	if (input == STREAMS_ENDED)
		note_losses(streams);
	return 0;
}
