// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "window/pauses.h"

/* Whether @record's thread has the tracer that was last paused or resumed here, as it was left. */
static bool has_same_tracer(const struct scope *scope,
			    const struct pause_state *state,
			    uint64_t started_at, const struct record *record)
{
	const struct thread *thread = tasks_thread(scope->tasks, record->tid);

	if (scope->tasks->cpu_wide)
		return true;
	if (!thread || state->toggled_by != record->tid)
		return false;
	/* One that is not inherited may follow its thread to other CPUs. */
	if (!scope->inherits)
		return thread_left_at(thread) <= state->toggled_at;
	/* Linux swaps the events of two siblings when it switches between them. */
	return scope->tasks->threads.len == 1 ||
	       max_u64(started_at, thread->switched_at) <= state->toggled_at;
}

/* Whether it may be that no traced code ran between the last resume and a sample at @ip. */
static bool run_may_be_empty(const struct scope *scope,
			     const struct pause_state *state,
			     uint64_t started_at, uint64_t ip)
{
	if (ip == state->toggled_ip && !is_kernel(ip))
		return true;
	return is_kernel(ip) && !scope->traces_kernel &&
	       (is_kernel(state->toggled_ip) || started_at > state->toggled_at);
}

/* Whether the records show if there is trace between the last pause and @record. */
static bool knows_of_run(const struct scope *scope,
			 const struct pause_state *state, uint64_t started_at,
			 const struct record *record)
{
	if (scope->all_paused)
		return true;
	if (!has_same_tracer(scope, state, started_at, record))
		return false;
	if (state->resumed)
		return !run_may_be_empty(scope, state, started_at,
					 record->sample.ip);
	return state->paused && state->nr_losses == scope->nr_losses;
}

void pauses_follow(struct scope *scope, struct pause_state *state,
		   struct anchor *anchor, const struct record *record)
{
	const struct perf_attr *attr = &record->event->attr;

	anchor->pauses = attr->aux_pause;
	anchor->ends_run = attr->sig_data == FIRST_PAUSES_MARK;
	anchor->may_end_run = false;
	if (anchor->pauses && !anchor->ends_run) {
		anchor->may_end_run =
			!knows_of_run(scope, state, anchor->started_at, record);
		anchor->ends_run = state->resumed && !anchor->may_end_run;
	}
	anchor->after_loss = state->nr_losses != scope->nr_losses;
	anchor->last_pause_ip = state->last_pause_ip;
	anchor->last_pause_at = state->last_pause_at;
	if (anchor->ends_run || anchor->may_end_run) {
		state->last_pause_ip = record->sample.ip;
		state->last_pause_at = record->time;
	}
	scope->all_paused &= !attr->aux_resume;
	if (attr->aux_pause)
		state->nr_losses = scope->nr_losses;
	if (attr->aux_pause || attr->aux_resume) {
		state->resumed = attr->aux_resume;
		state->paused = attr->aux_pause;
		state->toggled_at = record->time;
		state->toggled_ip = record->sample.ip;
		state->toggled_by = record->tid;
	}
}
