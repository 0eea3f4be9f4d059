// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "buffers/claims.h"

/* The tracing event of one CPU or thread. */
struct tracer {
	uint64_t published_at; /* when it last published some bytes */
	uint64_t drained_at; /* or none, which shows that it had none */
	uint64_t started_at; /* first after that; 0 if it has not */
	uint64_t last_start; /* of a thread's; or a later record that may hide one */
	uint32_t running; /* the only thread that has run since, or PERFAUX_NONE */
};

static struct tracer *need_tracer(struct claims *claims, uint32_t cpu,
				  uint32_t tid)
{
	uint64_t key = cpu_or_thread(cpu, tid);
	struct tracer *tracer = table_get(&claims->tracers, key);

	if (tracer)
		return tracer;
	tracer = table_need(&claims->tracers, key, sizeof(*tracer));
	if (tracer)
		tracer->running = PERFAUX_NONE;
	return tracer;
}

static void on_start(struct tracer *tracer, const struct record *record)
{
	if (!tracer->started_at) {
		tracer->started_at = record->time;
		tracer->running = record->tid;
	} else if (tracer->running != record->tid) {
		tracer->running = PERFAUX_NONE;
	}
}

/*
 * A tracer publishes whenever it stops, so the trace is from after its next start.
 * But where CPUs share a sink, the last to stop publishes for them all. Then only a
 * publication of some bytes shows that the sink was emptied.
 */
static uint64_t on_publish(const struct claims *claims, struct tracer *tracer,
			   const struct record *record, bool shared_sink)
{
	uint64_t since = max_u64(tracer->drained_at, tracer->started_at);

	if (shared_sink)
		since = record->aux.offset ? tracer->published_at :
					     claims->first_start;
	if (record->aux.size)
		tracer->published_at = record->time;
	tracer->drained_at = record->time;
	tracer->started_at = 0;
	tracer->running = record->tid;
	return since;
}

static void make_claim(const struct claims *claims, struct claim *claim,
		       const struct record *record, struct tracer *on_cpu,
		       struct tracer *in_thread)
{
	const struct record_aux *aux = &record->aux;
	bool shared_sink;

	*claim = (struct claim){
		.offset = aux->offset,
		.end = aux->offset + min_u64(aux->size, ~aux->offset),
		.traits = claims->env->format->aux_traits(aux->flags),
		.overwritten = aux->flags & PERF_AUX_FLAG_OVERWRITE,
		.until = record->time ?: UINT64_MAX,
		.pid = record->pid,
		.tid = record->tid,
		.cpu = record->cpu,
	};
	/* In a ring, the driver has already moved the offset past the trace. */
	if (claim->overwritten) {
		claim->end = aux->offset;
		claim->offset -= min_u64(aux->size, aux->offset);
	}
	shared_sink = claim->traits.interleaved && claims->env->units.len > 1 &&
		      (claims->several_cpus ||
		       record->cpu != claims->first_cpu ||
		       !claims->first_start);
	if (on_cpu) {
		claim->one_task = claims->shows_switches && !shared_sink &&
				  on_cpu->running == record->tid;
		claim->since_on_cpu =
			on_publish(claims, on_cpu, record, shared_sink);
	}
	if (in_thread) {
		claim->thread_started_at = in_thread->last_start;
		claim->since_in_thread =
			on_publish(claims, in_thread, record, false);
	}
}

static int on_tracer_record(struct claims *claims, const struct record *record,
			    struct claim *claim)
{
	struct tracer *on_cpu = NULL, *in_thread = NULL;

	if (record->cpu != PERFAUX_NONE &&
	    !(on_cpu = need_tracer(claims, record->cpu, 0)))
		return -ENOMEM;
	if (!claims->per_cpu &&
	    !(in_thread = need_tracer(claims, PERFAUX_NONE, record->tid)))
		return -ENOMEM;
	if (record->type == PERF_RECORD_AUX) {
		make_claim(claims, claim, record, on_cpu, in_thread);
		return 1;
	}

	if (!claims->first_start) {
		claims->first_start = record->time;
		claims->first_cpu = record->cpu;
	}
	claims->several_cpus |= record->cpu != claims->first_cpu;
	if (on_cpu)
		on_start(on_cpu, record);
	if (in_thread)
		on_start(in_thread, record);
	return 0;
}

static void on_switch_or_loss(struct claims *claims,
			      const struct record *record)
{
	struct tracer *tracer = table_get(
		&claims->tracers, cpu_or_thread(record->cpu, record->tid));
	bool lost = record->type == PERF_RECORD_LOST;

	if (tracer && (lost || record->tid != tracer->running))
		tracer->running = PERFAUX_NONE;
	/* A start that follows cannot vouch for what was lost. */
	if (tracer && lost && !tracer->started_at)
		tracer->started_at = tracer->drained_at ?: 1;
}

static void note_last_start(struct claims *claims, const struct record *record)
{
	struct tracer *tracer = table_get(
		&claims->tracers, cpu_or_thread(PERFAUX_NONE, record->tid));

	if (tracer)
		tracer->last_start = record->time;
}

int claims_update(struct claims *claims, const struct record *record,
		  struct claim *claim)
{
	int ret = 0;

	switch (record->type) {
	case PERF_RECORD_AUX:
	case PERF_RECORD_ITRACE_START:
		ret = on_tracer_record(claims, record, claim);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_LOST:
		on_switch_or_loss(claims, record);
		break;
	case PERF_RECORD_EXIT:
		free(table_remove(&claims->tracers,
				  cpu_or_thread(PERFAUX_NONE,
						record->task.tid)));
		break;
	default:
		break;
	}
	if (ret < 0)
		return ret;
	if (record_may_start_tracer(record))
		note_last_start(claims, record);
	return sinks_update(&claims->sinks, record, &claim->emptying) ?: ret;
}

void claims_free(struct claims *claims)
{
	table_free_with_values(&claims->tracers);
	sinks_free(&claims->sinks);
}
