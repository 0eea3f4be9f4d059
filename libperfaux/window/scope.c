// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "window/payload.h"
#include "window/scope.h"

/* What has happened on one CPU, or in one thread if samples name no CPU. */
struct cpu_state {
	uint64_t time; /* of the last sample that took trace in its payload */
	uint64_t ip; /* of the last sample */
	bool resumed, paused; /* as far as recorded samples show */
	uint64_t nr_losses; /* at the last pause */
};

void scope_survey(struct scope *scope)
{
	const struct env *env = scope->env;

	for (; scope->nr_events < env->events.len; scope->nr_events++) {
		const struct event *event = env->events.at[scope->nr_events];
		const struct perf_attr *attr = &event->attr;

		scope->has_aux_samples |=
			!!(attr->sample_type & PERF_SAMPLE_AUX);
		scope->has_time |= !!(attr->sample_type & PERF_SAMPLE_TIME);
		scope->has_pauses |= attr->aux_pause;
		if (attr->context_switch)
			scope->cpus_with_switches = max_u64(
				scope->cpus_with_switches, event->ids.len);
		/* A recorder may watch more with a dummy than it traces. */
		if (attr->type == PERF_TYPE_SOFTWARE)
			continue;
		scope->inherits |= attr->inherit;
		scope->tasks->cpu_wide |= event->cpu_wide;
	}
}

void scope_update(struct scope *scope, const struct record *record)
{
	if (record->type != PERF_RECORD_LOST &&
	    record->type != PERF_RECORD_LOST_SAMPLES)
		return;
	scope->nr_losses++;
	scope->lost_at = max_u64(scope->lost_at, record->time);
}

static struct cpu_state *cpu_state(struct scope *scope,
				   const struct record *record)
{
	uint64_t key = cpu_or_thread(record->cpu, record->tid);
	struct cpu_state *state = table_get(&scope->cpus, key);

	if (state)
		return state;
	state = calloc(1, sizeof(*state));
	if (!state || table_put(&scope->cpus, key, state)) {
		free(state);
		return NULL;
	}
	return state;
}

/*
 * While a CPU runs only the kernel, user trace shows no change of task. A thread
 * that runs elsewhere meanwhile seems to come straight back from its exception.
 */
static uint64_t left_at(const struct scope *scope, uint32_t tid)
{
	const struct thread *thread = tasks_thread(scope->tasks, tid);
	size_t nr_cpus = max_u64(scope->env->nr_cpus, scope->env->units.len);
	uint64_t time = thread ? thread_left_at(thread) : 0;

	/* Sched-in restarts a task's trace, unless a sibling hands its event over. */
	if (!scope->tasks->cpu_wide)
		return scope->inherits && scope->tasks->threads.len > 1 ? time :
									  0;
	if (nr_cpus == 1)
		return 0;
	if (!scope->cpus_with_switches)
		return UINT64_MAX;
	if (thread && scope->cpus_with_switches < nr_cpus)
		time = max_u64(time, thread->switched_at);
	return max_u64(time, scope->lost_at);
}

int scope_place(struct scope *scope, struct anchor *anchor,
		const struct record *record, bool *stale)
{
	const struct record_sample *sample = &record->sample;
	const struct perf_attr *attr = &record->event->attr;
	struct cpu_state *state = cpu_state(scope, record);

	if (!state)
		return -ENOMEM;
	anchor->previous_time = state->time;
	anchor->previous_ip = state->ip;
	anchor->left_at = left_at(scope, record->tid);
	anchor->shared = scope->inherits || scope->tasks->cpu_wide;
	anchor->may_restart = scope->has_pauses;
	anchor->pauses = attr->aux_pause;
	anchor->after_resume = state->resumed;
	anchor->after_loss = state->nr_losses != scope->nr_losses;
	*stale = state->paused && !attr->aux_pause;

	/* A snapshot that was refused leaves its trace to the next (AUXS-08). */
	if (!payload_is_empty(sample->aux, sample->aux_size))
		state->time = record->time;
	if (sample->aux_size || !scope->has_aux_samples)
		state->ip = sample->ip;
	if (attr->aux_pause)
		state->nr_losses = scope->nr_losses;
	if (attr->aux_pause || attr->aux_resume) {
		state->resumed = attr->aux_resume;
		state->paused = attr->aux_pause;
	}
	return 0;
}

void scope_free(struct scope *scope)
{
	table_for_each(slot, &scope->cpus)
		free(slot->value);
	table_free(&scope->cpus);
}
