/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Cuts the decoded trace of one source into windows: one for each sample that falls in
 * it, and others for what leads to no sample. The trace comes a slice at a time.
 */
#ifndef WINDOW_CPU_TRACE_H
#define WINDOW_CPU_TRACE_H

#include "window/absences.h"
#include "window/window.h"

/* A window, or a sample's lack of one. */
struct cut {
	struct anchor *anchor; /* NULL for trace that leads to no sample */
	bool has_window;
	struct window window; /* without one, .limit says why */
	bool follows; /* it starts where the last window ended */

	uint32_t tid; /* in the last context before its end, or PERFAUX_NONE */
	uint64_t time; /* of the last timestamp before its end, or 0 */
	/* From the last ELEMENT_SPACE before its end; else PERFAUX_NONE and NULL. */
	uint32_t space_pid;
	struct space *space;
};

/* Zero it first, and reuse it from source to source. */
struct cpu_trace {
	/* Set these before cpu_trace_start(). */
	const struct trace_source *source;
	struct anchor *waiting; /* the samples that it may hold, oldest first */
	const struct absences *absences;
	bool one_space_each; /* a window is not to span two versions of its code */

	/* The result of the last call. The windows last until the next. */
	VEC(struct cut) cuts;

	struct elements elements;
	VEC(size_t) marks; /* the index of each that is no range, in order */
	size_t head; /* the first that no window has taken */
	struct cut at_head; /* what the next cut starts with */
	uint64_t since; /* what no window has taken ran after this time */
	bool end_unsure; /* its last exception may not be the CPU's last */
	bool stamps_entries; /* an exception's timestamp is not that of its return */
	bool marks_restarts; /* as its unit's traits say */
	bool by_order; /* set it after the start, if match_by_order() places pauses too */
	bool out_of_memory;

	/* How far the search for the oldest sample has come. */
	size_t scanned;
	uint64_t scanned_time; /* of the last timestamp before that, or 0 */
	uint64_t scanned_exceptions; /* before that, if .by_order */
	uint64_t skipped_exceptions; /* before .head */
	struct anchor *passed, **passed_tail; /* to be sought in other trace */
};

void cpu_trace_start(struct cpu_trace *trace);
/* These two return 0 or -ENOMEM. */
int cpu_trace_add(struct cpu_trace *trace, const struct perfaux_element *more,
		  size_t count);
/* There is no more. Leaves in .waiting the samples that may be in other trace. */
int cpu_trace_finish(struct cpu_trace *trace);
/*
 * Lets the windows that have been cut outlast the next call: @buffer gets the memory
 * that they lie in, and the trace goes on in what @buffer had. Returns 0 or -ENOMEM.
 */
int cpu_trace_swap_buffer(struct cpu_trace *trace, struct elements *buffer);
void cpu_trace_free(struct cpu_trace *trace);

/* For place.c, which finds where each sample falls. */

static inline struct window cpu_trace_window(const struct cpu_trace *trace,
					     size_t end)
{
	return (struct window){ .at = trace->elements.at + trace->head,
				.len = end - trace->head };
}

/* As skip_ranges(), but it need not read them. */
size_t cpu_trace_next_mark(const struct cpu_trace *trace, size_t i, size_t end);

/* Each of these three settles the oldest sample. */
void cpu_trace_pass_over(struct cpu_trace *trace);
void cpu_trace_refuse(struct cpu_trace *trace, enum perfaux_status status,
		      const char *detail);
/* Gives it the trace that ends at the exception at @pin. */
void cpu_trace_hand_over(struct cpu_trace *trace, size_t pin);

/* Cuts everything before @end as leading to no sample, with a gap after it. */
void cpu_trace_release(struct cpu_trace *trace, size_t end);
/* Moves on to @end, and gives what it passes to nobody. */
void cpu_trace_skip(struct cpu_trace *trace, size_t end);

/* Whether a sample was on this CPU, if it was anywhere in this trace. */
static inline bool surely_here(const struct cpu_trace *trace,
			       const struct anchor *anchor)
{
	return anchor->cpu != PERFAUX_NONE || anchor->tid == trace->source->tid;
}

/* Settles samples for as long as the trace so far can; with @final, all of them. */
void place_samples(struct cpu_trace *trace, bool final);

#endif
