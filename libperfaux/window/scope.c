// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <linux/hw_breakpoint.h>
#include "slices/payload.h"
#include "window/pauses.h"
#include "window/scope.h"

#define MAX_ABSENCES (1 << 16) /* from one CPU, between two of its fragments */

/* What has happened on one CPU, or in one thread if samples name no CPU. */
struct cpu_state {
	uint64_t time; /* of the last sample that took trace in its payload */
	uint64_t ip, ip_at; /* the address and time of the last sample */
	uint64_t started_at; /* as in struct anchor */
	struct pause_state pauses;
	VEC(struct absence) absences; /* oldest first */
	uint64_t forgotten_until; /* those before this time are gone */
	struct tenures tenures;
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
		scope->tasks->untimed = !scope->has_time;
		scope->has_pauses |= attr->aux_pause;
		scope->has_captures |= is_capture_event(attr);
		scope->other_clock |= attr->use_clockid;
		if (attr->type == env->trace_pmu) {
			scope->starts_at_exec |= attr->enable_on_exec;
			scope->starts_paused |= attr->aux_start_paused;
			scope->traces_kernel |= !attr->exclude_kernel;
		}
		if (attr->context_switch)
			scope->cpus_with_switches = max_u64(
				scope->cpus_with_switches, event->ids.len);
		if (attr->mmap || attr->mmap2)
			scope->cpus_with_mappings = max_u64(
				scope->cpus_with_mappings, event->ids.len);
		/* A recorder may watch more with a dummy than it traces. */
		if (attr->type == PERF_TYPE_SOFTWARE)
			continue;
		scope->inherits |= attr->inherit;
		scope->tasks->cpu_wide |= event->cpu_wide;
	}
}

/* The recorder makes up records for what was there before it, and gives them TID 0. */
static bool shows_user_code_ran(const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_COMM:
		return record->comm.exec;
	case PERF_RECORD_FORK:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return record->tid && record->tid != PERFAUX_NONE;
	case PERF_RECORD_SAMPLE:
		return record->sample.ip && !is_kernel(record->sample.ip);
	default:
		return false;
	}
}

/* The EXCEPTIONS_* in which an event takes its samples. */
static uint32_t exceptions_of(const struct perf_attr *attr)
{
	const uint32_t raised_by_code = EXCEPTIONS_ALL & ~EXCEPTIONS_INTERRUPT;

	if (attr->type == PERF_TYPE_BREAKPOINT)
		return attr->bp_type == HW_BREAKPOINT_X ?
			       EXCEPTIONS_BREAKPOINT :
			       EXCEPTIONS_WATCHPOINT;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return raised_by_code;
	if (attr->type != PERF_TYPE_SOFTWARE)
		return EXCEPTIONS_INTERRUPT;
	switch (attr->config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return EXCEPTIONS_INTERRUPT;
	case PERF_COUNT_SW_PAGE_FAULTS:
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return EXCEPTIONS_FAULT;
	default:
		return raised_by_code;
	}
}

/* The kernel handles these with interrupts off, so it cannot switch tasks first. */
static bool samples_at_once(const struct perf_attr *attr)
{
	return attr->type == PERF_TYPE_BREAKPOINT ||
	       exceptions_of(attr) == EXCEPTIONS_INTERRUPT;
}

static bool samples_every_fault(const struct perf_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       attr->config == PERF_COUNT_SW_PAGE_FAULTS && !attr->freq &&
	       attr->sample_period == 1;
}

static struct cpu_state *cpu_state(struct scope *scope, uint32_t cpu,
				   uint32_t tid)
{
	return table_need(&scope->cpus, cpu_or_thread(cpu, tid),
			  sizeof(struct cpu_state));
}

static size_t count_cpus(const struct scope *scope)
{
	return max_u64(scope->env->nr_cpus, scope->env->units.len);
}

bool scope_misses_mappings(const struct scope *scope)
{
	return scope->tasks->cpu_wide && scope->cpus_with_mappings &&
	       scope->cpus_with_mappings < count_cpus(scope);
}

/* The CPU that @record shows its thread to have left, or PERFAUX_NONE. */
static uint32_t cpu_left(const struct scope *scope, const struct record *record)
{
	bool is_switch = record->type == PERF_RECORD_SWITCH ||
			 record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	const struct thread *thread;

	if (!is_switch && record->type != PERF_RECORD_SAMPLE)
		return PERFAUX_NONE;
	/* Where only some CPUs are watched, any switch may lead to another. */
	if (is_switch && record->header->misc & PERF_RECORD_MISC_SWITCH_OUT &&
	    scope->tasks->cpu_wide &&
	    scope->cpus_with_switches < count_cpus(scope))
		return record->cpu;
	thread = tasks_thread(scope->tasks, record->tid);
	return thread && thread->cpu != record->cpu &&
			       record->cpu != PERFAUX_NONE ?
		       thread->cpu :
		       PERFAUX_NONE;
}

static int note_absence(struct scope *scope, const struct record *record)
{
	uint32_t cpu = cpu_left(scope, record);
	struct cpu_state *state;

	/* Every CPU has an idle task of its own. */
	if (cpu == PERFAUX_NONE || !record->tid)
		return 0;
	state = cpu_state(scope, cpu, 0);
	if (!state)
		return -ENOMEM;
	if (state->absences.len == MAX_ABSENCES) {
		state->absences.len = 0;
		state->forgotten_until = record->time;
	}
	return vec_push(&state->absences,
			(struct absence){ record->time, record->tid }) ?
		       0 :
		       -ENOMEM;
}

int scope_take_absences(struct scope *scope, const struct trace_source *source,
			struct absences *out)
{
	struct cpu_state *state = cpu_state(scope, source->cpu, 0);
	size_t kept = 0;

	if (!state)
		return -ENOMEM;
	out->unknown = state->forgotten_until > source->since ||
		       (scope->tasks->cpu_wide && count_cpus(scope) > 1 &&
			(!scope->cpus_with_switches ||
			 scope->lost_at > source->since));
	/* Another fragment of the same AUX record will want them again. */
	vec_for_each(absence, &state->absences) {
		if (absence->time < source->since)
			continue;
		state->absences.at[kept++] = *absence;
		if (absence->time <= source->until &&
		    !vec_push(&out->list, *absence))
			return -ENOMEM;
	}
	if (kept < state->absences.len)
		state->forgotten_until = source->since;
	state->absences.len = kept;
	absences_sort(out);
	return 0;
}

/* Whether the records can say whose trace it is, and have to. */
static bool follows_tenures(const struct scope *scope)
{
	const struct env *env = scope->env;
	const struct trace_unit *unit =
		env->units.len ? &env->units.at[0].trace : NULL;

	return scope->cpus_with_switches && scope->has_time &&
	       !scope->other_clock && env->time_conv.valid && unit &&
	       unit->format && unit_traits(unit).marks_restarts &&
	       unit_traits(unit).timestamps;
}

static int note_tenure(struct scope *scope, const struct record *record)
{
	struct cpu_state *state = cpu_state(scope, record->cpu, 0);

	return state ? tenures_update(&state->tenures, record) : -ENOMEM;
}

int scope_copy_tenures(const struct scope *scope, uint32_t cpu, uint64_t since,
		       uint64_t until, size_t max, struct tenures *out)
{
	const struct cpu_state *state =
		table_get(&scope->cpus, cpu_or_thread(cpu, 0));
	const struct tasks *tasks = scope->tasks;

	out->list.len = 0;
	if (cpu != PERFAUX_NONE && state && state->tenures.list.len)
		return tenures_copy(out, &state->tenures, since, until, max);
	/* With no switch records, only a thread that is alone is known. */
	if (tasks->cpu_wide || scope->nr_losses || tasks->threads.len != 1)
		return 0;
	table_for_each(slot, &tasks->threads) {
		const struct thread *thread = slot->value;

		if (!vec_push(&out->list,
			      only_tenure(thread->process->pid, slot->key)))
			return -ENOMEM;
	}
	return 0;
}

static int note_start(struct scope *scope, const struct record *record)
{
	struct cpu_state *state;

	if (!record_may_start_tracer(record))
		return 0;
	state = cpu_state(scope, record->cpu, record->tid);
	if (!state)
		return -ENOMEM;
	state->started_at = record->time;
	return 0;
}

int scope_update(struct scope *scope, const struct record *record)
{
	/* A later file of the same session has the flag too, but not that exec. */
	scope->tasks->awaits_exec = scope->starts_at_exec && !scope->has_run &&
				    !scope->tasks->cpu_wide;
	if (scope->tasks->awaits_exec && record->type == PERF_RECORD_COMM &&
	    record->comm.exec)
		scope->all_paused = scope->starts_paused && !scope->nr_losses;
	scope->has_run |= shows_user_code_ran(record);
	if (record->type == PERF_RECORD_LOST ||
	    record->type == PERF_RECORD_LOST_SAMPLES) {
		scope->nr_losses++;
		scope->all_paused = false;
		scope->lost_at = max_u64(scope->lost_at, record->time);
	}
	if (record->cpu != PERFAUX_NONE &&
	    (note_start(scope, record) ||
	     (follows_tenures(scope) && note_tenure(scope, record))))
		return -ENOMEM;
	return scope->notes_absences ? note_absence(scope, record) : 0;
}

/*
 * While a CPU runs only the kernel, user trace shows no change of task. A thread
 * that runs elsewhere meanwhile seems to come straight back from its exception.
 */
static uint64_t left_at(const struct scope *scope, uint32_t tid)
{
	const struct thread *thread = tasks_thread(scope->tasks, tid);
	size_t nr_cpus = count_cpus(scope);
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

/* When the thread was last switched out; UINT64_MAX if nothing would show it. */
static uint64_t switched_at(const struct scope *scope, uint32_t tid)
{
	const struct thread *thread = tasks_thread(scope->tasks, tid);

	if (!scope->cpus_with_switches || !thread)
		return UINT64_MAX;
	return max_u64(thread->switched_at, scope->lost_at);
}

int scope_place(struct scope *scope, struct anchor *anchor,
		const struct record *record, bool *stale)
{
	const struct record_sample *sample = &record->sample;
	const struct perf_attr *attr = &record->event->attr;
	struct cpu_state *state = cpu_state(scope, record->cpu, record->tid);

	if (!state)
		return -ENOMEM;
	anchor->previous_time = state->time;
	anchor->previous_ip = state->ip;
	anchor->previous_ip_at = state->ip_at;
	anchor->started_at = state->started_at;
	anchor->left_at = left_at(scope, record->tid);
	anchor->shared = scope->inherits || scope->tasks->cpu_wide;
	anchor->may_restart = scope->has_pauses;
	anchor->has_payload = sample->aux_size;
	anchor->precise = attr->precise_ip;
	anchor->in_step = samples_at_once(attr) || samples_every_fault(attr);
	anchor->exceptions = exceptions_of(attr);
	anchor->switched_at =
		samples_at_once(attr) ? 0 : switched_at(scope, record->tid);
	anchor->event = record->event->index;
	*stale = state->pauses.paused && !attr->aux_pause;

	/* A snapshot that was refused leaves its trace to the next (AUXS-08). */
	if (!payload_is_empty(sample->aux, sample->aux_size))
		state->time = record->time;
	if (sample->aux_size || !scope->has_aux_samples) {
		state->ip = sample->ip;
		state->ip_at = record->time;
	}
	pauses_follow(scope, &state->pauses, anchor, record);
	return 0;
}

void scope_free(struct scope *scope)
{
	table_for_each(slot, &scope->cpus) {
		struct cpu_state *state = slot->value;

		vec_free(&state->absences);
		vec_free(&state->tenures.list);
		free(state);
	}
	table_free(&scope->cpus);
}
