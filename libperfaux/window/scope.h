/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * What a recording watched, and so what may lie unseen between a sample and the
 * trace before it: other tasks, a stay on another CPU, or a pause.
 */
#ifndef WINDOW_SCOPE_H
#define WINDOW_SCOPE_H

#include "image/tasks.h"
#include "window/absences.h"
#include "window/switches.h"
#include "window/window.h"

/* Zero it, then set .env and .tasks. */
struct scope {
	const struct env *env;
	struct tasks *tasks;
	bool notes_absences; /* set it for scope_take_absences() */

	/* What the first .nr_events events say. */
	size_t nr_events;
	bool has_aux_samples, has_pauses, has_captures, has_time, inherits;
	bool starts_at_exec, starts_paused, traces_kernel; /* the tracer does */
	bool other_clock; /* the records are not on the clock that trace converts to */
	size_t cpus_with_switches; /* if it is CPU-wide */
	size_t cpus_with_mappings; /* the same */

	bool has_run; /* the records show that the command is past its exec */
	bool all_paused; /* and that no tracer has been on since */
	struct table cpus; /* of struct cpu_state */
	uint64_t nr_losses, lost_at; /* records that tell of lost ones */
};

/* Looks at any events that are new. */
void scope_survey(struct scope *scope);

/* Whether code can be mapped on a CPU that writes no record of it, as with -C. */
bool scope_misses_mappings(const struct scope *scope);

/* Takes any record, before the tasks do. Returns 0 or -ENOMEM. */
int scope_update(struct scope *scope, const struct record *record);

/*
 * Relates a sample, which must have an event, to those before it. Sets *@stale if
 * the trace was paused at the time. Returns 0 or -ENOMEM.
 */
int scope_place(struct scope *scope, struct anchor *anchor,
		const struct record *record, bool *stale);

/* Moves those from @source's CPU during it to @out. Returns 0 or -ENOMEM. */
int scope_take_absences(struct scope *scope, const struct trace_source *source,
			struct absences *out);

/*
 * For a unit that names no tasks: gives @out up to @max of those that were on @cpu between
 * two times. It gets none if the records cannot tell. Returns 0 or -ENOMEM.
 */
int scope_copy_tenures(const struct scope *scope, uint32_t cpu, uint64_t since,
		       uint64_t until, size_t max, struct tenures *out);

void scope_free(struct scope *scope);

#endif
