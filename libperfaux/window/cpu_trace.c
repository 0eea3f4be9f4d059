// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>
#include "records/clock.h"
#include "window/cpu_trace.h"

/* With no sample in sight, all but the newest elements are passed on. */
#define MAX_HELD (128 << 10)
#define KEPT (32 << 10)
/* So many elements are copied, and searched while they are in the nearest cache. */
#define BATCH 512

void cpu_trace_start(struct cpu_trace *trace)
{
	trace->elements.len = trace->marks.len = trace->cuts.len = 0;
	trace->head = trace->scanned = 0;
	trace->scanned_time = trace->scanned_exceptions = 0;
	trace->skipped_exceptions = 0;
	trace->at_head =
		(struct cut){ .tid = PERFAUX_NONE, .space_pid = PERFAUX_NONE };
	trace->since = trace->source->since;
	trace->end_unsure = trace->source->lost_end;
	trace->stamps_entries = trace->by_order = false;
	trace->marks_restarts =
		unit_traits(&trace->source->unit).marks_restarts;
	trace->passed = NULL;
	trace->passed_tail = &trace->passed;
}

void cpu_trace_free(struct cpu_trace *trace)
{
	vec_free(&trace->elements);
	vec_free(&trace->marks);
	vec_free(&trace->cuts);
}

/* How many of the marks come before the element at @i. */
static size_t marks_before(const struct cpu_trace *trace, size_t i)
{
	size_t low = 0, high = trace->marks.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (trace->marks.at[middle] < i)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t cpu_trace_next_mark(const struct cpu_trace *trace, size_t i, size_t end)
{
	size_t near = min_u64(i + 16, end), mark;

	/* Cycle counts may lie so close that a search would cost more. */
	i = skip_ranges(trace->elements.at, i, near);
	if (i < near || i >= end)
		return i;
	mark = marks_before(trace, i);
	return mark < trace->marks.len ? min_u64(trace->marks.at[mark], end) :
					 end;
}

static void read_element(const struct trace_source *source,
			 const struct perfaux_element *e, struct cut *state)
{
	uint32_t tid = element_tid(e, &source->unit);

	if (tid != PERFAUX_NONE)
		state->tid = tid;
	if (e->kind == PERFAUX_TIMESTAMP && source->clock.valid)
		state->time = ticks_to_time(&source->clock, e->value);
	if (e->kind == ELEMENT_SPACE) {
		state->space = (struct space *)(uintptr_t)e->value;
		state->space_pid = e->size;
	}
}

void cpu_trace_skip(struct cpu_trace *trace, size_t end)
{
	const struct perfaux_element *at = trace->elements.at;

	for (size_t i = trace->head;
	     (i = cpu_trace_next_mark(trace, i, end)) < end; i++) {
		read_element(trace->source, &at[i], &trace->at_head);
		trace->skipped_exceptions += at[i].kind == PERFAUX_EXCEPTION;
	}
	trace->head = max_u64(trace->head, end);
	trace->scanned = max_u64(trace->scanned, end);
}

static void add_cut(struct cpu_trace *trace, struct anchor *anchor,
		    struct window window, bool has_window)
{
	struct cut cut = trace->at_head;

	cut.anchor = anchor;
	cut.window = window;
	if (has_window)
		cut.window.nr_after = trace->elements.at + trace->elements.len -
				      (window.at + window.len);
	cut.has_window = has_window;
	trace->out_of_memory |= !vec_push(&trace->cuts, cut);
}

/* Whether the code after @e is another version of the same process's. */
static bool changes_space(const struct cpu_trace *trace,
			  const struct perfaux_element *e,
			  const struct cut *state)
{
	return e->kind == ELEMENT_SPACE && trace->one_space_each &&
	       e->size == state->space_pid &&
	       e->value != (uintptr_t)state->space;
}

/* Whether the thread may have run elsewhere during the exception at @i. */
static bool hides_absence(const struct cpu_trace *trace, size_t i,
			  const struct cut *state)
{
	const struct trace_source *source = trace->source;
	const struct perfaux_element *at = trace->elements.at;
	size_t len = trace->elements.len;
	uint32_t tid = source_tid(source, state->tid);
	uint64_t since = max_u64(source->since, state->time);

	if (is_kernel(at[i].value) ||
	    !was_absent(trace->absences, tid, since, source->until))
		return false;
	while (++i < len && !has_pc(&at[i]))
		continue;
	/* Kernel trace shows the switch itself. */
	if (i < len && is_kernel(at[i].value))
		return false;
	for (; source->clock.valid &&
	       (i = cpu_trace_next_mark(trace, i, len)) < len;
	     i++) {
		if (at[i].kind == PERFAUX_TIMESTAMP)
			return was_absent(trace->absences, tid, since,
					  ticks_to_time(&source->clock,
							at[i].value));
	}
	return true;
}

/* A unit that starts up writes a sync, and then that trace is on. */
static bool restarts(const struct cpu_trace *trace, size_t i)
{
	const struct perfaux_element *e = &trace->elements.at[i];

	if (trace->marks_restarts)
		return is_restart(e);
	return trace->source->may_restart && i > trace->head + 1 &&
	       is_gap(e, PERFAUX_GAP_TRACE_ON) && e[-1].kind == PERFAUX_SYNC;
}

/* What may end a turn: a stretch of trace that is one window. */
#define ENDS_AT_THREAD 0x1 /* another thread runs */
#define ENDS_AT_SPACE 0x2 /* other code does, in the same place */
#define ENDS_AT_ABSENCE 0x4 /* the thread may have run where we do not see it */

/* The first element from .head on that ends a turn for one of @reasons, or @end. */
static size_t end_of_turn(const struct cpu_trace *trace, size_t end,
			  unsigned int reasons)
{
	const struct perfaux_element *at = trace->elements.at;
	struct cut state = trace->at_head;

	for (size_t i = trace->head;
	     (i = cpu_trace_next_mark(trace, i, end)) < end; i++) {
		uint32_t tid = element_tid(&at[i], &trace->source->unit);

		if (reasons & ENDS_AT_THREAD && tid != PERFAUX_NONE &&
		    tid != state.tid)
			return i;
		if (reasons & ENDS_AT_SPACE &&
		    changes_space(trace, &at[i], &state))
			return i;
		if (reasons & ENDS_AT_ABSENCE &&
		    (restarts(trace, i) || (at[i].kind == PERFAUX_EXCEPTION &&
					    hides_absence(trace, i, &state))))
			return i;
		read_element(trace->source, &at[i], &state);
	}
	return end;
}

/*
 * Cuts one thread's trace up to @end. If execution goes on at the element @next, the
 * window ends there; without that, its last branch would lead nowhere.
 */
static void release_turn(struct cpu_trace *trace, size_t end, size_t next)
{
	struct window window = cpu_trace_window(trace, next ? next + 1 : end);

	while (window.len && !has_pc(&window.at[window.len - 1]))
		window.len--;
	cpu_trace_skip(trace, end);
	if (window.len && !next &&
	    window.at[window.len - 1].kind == PERFAUX_RANGE)
		window.tail = &window.at[window.len - 1];
	if ((window.len > 1 || window.tail) &&
	    trace->at_head.tid != TID_IN_DOUBT) {
		window.pc = window.at[--window.len].value;
		window.anonymous = trace->at_head.tid == PERFAUX_NONE;
		add_cut(trace, NULL, window, true);
	}
	trace->at_head.follows = next && window.pc;
}

/* With @flowing, the element at @end has a PC, and the next window goes on from it. */
static void release(struct cpu_trace *trace, size_t end, bool flowing)
{
	const struct perfaux_element *at = trace->elements.at;

	while (trace->head < end) {
		size_t turn = end_of_turn(trace, end, ~0U), next = 0;

		if (turn == end && flowing)
			next = end;
		else if (turn + 1 < trace->elements.len && turn < end &&
			 at[turn].kind == ELEMENT_SPACE &&
			 has_pc(&at[turn + 1]))
			next = turn + 1;
		/* An exception belongs to the window that it ends. */
		release_turn(trace, turn + (turn < end && has_pc(&at[turn])),
			     next);
		if (turn < end)
			cpu_trace_skip(trace, turn + 1);
	}
}

void cpu_trace_release(struct cpu_trace *trace, size_t end)
{
	release(trace, end, false);
	trace->at_head.follows = false;
}

static struct anchor *pop_waiting(struct cpu_trace *trace)
{
	struct anchor *anchor = trace->waiting;

	trace->waiting = anchor->next;
	anchor->next = NULL;
	return anchor;
}

void cpu_trace_pass_over(struct cpu_trace *trace)
{
	*trace->passed_tail = pop_waiting(trace);
	trace->passed_tail = &(*trace->passed_tail)->next;
}

void cpu_trace_refuse(struct cpu_trace *trace, enum perfaux_status status,
		      const char *detail)
{
	struct window none = { .limit = { .status = status,
					  .detail = detail } };

	add_cut(trace, pop_waiting(trace), none, false);
}

/* With no task IDs, the code was read from whichever process seemed to be running. */
static bool read_as_process(const struct cpu_trace *trace,
			    const struct window *window, uint32_t pid)
{
	const struct trace_source *source = trace->source;
	const struct perfaux_element *e = trace->elements.at + trace->head;
	uint32_t read_as = trace->at_head.space_pid;
	bool named = trace->at_head.space || read_as != PERFAUX_NONE;

	if (source->shared && !source->only_samples_wanted &&
	    source_has_strangers(source))
		return is_kernel(window->pc);
	if (!source->sightings.len)
		return source->pid == pid || source->pid == PERFAUX_NONE;
	for (; e < window->at + window->len; e++) {
		if (e->kind == ELEMENT_SPACE) {
			read_as = e->size;
			named = true;
		} else if (e >= window->at && e->kind == PERFAUX_RANGE &&
			   !is_kernel(e->value) &&
			   (named ? read_as : source->pid) != pid) {
			return false;
		}
	}
	return true;
}

/* The element before @end from which the thread ran the same code; else 0. */
static size_t last_change_of_space(const struct cpu_trace *trace, size_t end)
{
	struct cpu_trace rest = *trace;
	size_t last = 0, turn;

	if (!trace->one_space_each)
		return 0;
	while ((turn = end_of_turn(&rest, end, ENDS_AT_SPACE)) < end) {
		last = turn + 1;
		cpu_trace_skip(&rest, turn + 1);
	}
	return last;
}

void cpu_trace_hand_over(struct cpu_trace *trace, size_t pin)
{
	const struct trace_source *source = trace->source;
	struct window window = cpu_trace_window(trace, pin);
	struct anchor *anchor = trace->waiting;
	struct cut *state = &trace->at_head;
	size_t start;
	bool own;

	window.pc = trace->elements.at[pin].value;
	/* Not every sample before it has taken its part of the trace. */
	anchor->previous_time = max_u64(trace->since, state->time);
	/* A shared sink goes on collecting while this CPU's event is stopped. */
	anchor->may_restart |= source->shared_sink;
	own = window_trim(&window, anchor, &source->unit, state->tid);
	if (!surely_here(trace, anchor) && (!own || window.anonymous)) {
		cpu_trace_pass_over(trace);
		return;
	}
	if (own && window.anonymous &&
	    !read_as_process(trace, &window, anchor->pid)) {
		window.limit = reason_for_missing_ids(&source->unit);
		own = false;
	}
	if (!own) {
		cpu_trace_refuse(trace, window.limit.status,
				 window.limit.detail);
		return;
	}

	/* Skipping the last sample's handler leaves the thread where it was. */
	start = window.at - trace->elements.at;
	if (window.limit.status ||
	    end_of_turn(trace, pin, ENDS_AT_THREAD) < pin)
		cpu_trace_release(trace, start);
	state->follows &= !window.detached;
	cpu_trace_skip(trace, start);
	start = last_change_of_space(trace, pin);
	if (start) {
		release(trace, start, false);
		window.at = trace->elements.at + start;
		window.len = pin - start;
	}
	trace->since = anchor->time;
	cpu_trace_skip(trace, pin + 1);
	add_cut(trace, pop_waiting(trace), window, true);
	state->follows = !anchor->pauses;
}

/* Moves the elements that no window has taken to @to. */
static void move_untaken(struct cpu_trace *trace, struct perfaux_element *to)
{
	size_t taken = marks_before(trace, trace->head);

	trace->marks.len -= taken;
	for (size_t i = 0; i < trace->marks.len; i++)
		trace->marks.at[i] = trace->marks.at[taken + i] - trace->head;
	trace->elements.len -= trace->head;
	memmove(to, trace->elements.at + trace->head,
		trace->elements.len * sizeof(*to));
	trace->scanned -= trace->head;
	trace->head = 0;
}

/* Makes room at the front, now that no window points there. */
static void drop_taken(struct cpu_trace *trace)
{
	trace->cuts.len = 0;
	if (trace->head > trace->elements.len / 2)
		move_untaken(trace, trace->elements.at);
}

int cpu_trace_swap_buffer(struct cpu_trace *trace, struct elements *buffer)
{
	struct elements taken = trace->elements;

	if (!vec_reserve(buffer, taken.len))
		return -ENOMEM;
	move_untaken(trace, buffer->at);
	trace->elements.at = buffer->at;
	trace->elements.cap = buffer->cap;
	*buffer = taken;
	return 0;
}

static bool append(struct cpu_trace *trace, const struct perfaux_element *more,
		   size_t count)
{
	struct elements *elements = &trace->elements;

	if (!vec_reserve(elements, elements->len + count))
		return false;
	for (size_t batch; count; more += batch, count -= batch) {
		size_t i = elements->len;

		batch = min_u64(count, BATCH);
		memcpy(elements->at + i, more, batch * sizeof(*more));
		elements->len += batch;
		for (; (i = skip_ranges(elements->at, i, elements->len)) <
		       elements->len;
		     i++) {
			if (!vec_push(&trace->marks, i))
				return false;
		}
	}
	return true;
}

int cpu_trace_add(struct cpu_trace *trace, const struct perfaux_element *more,
		  size_t count)
{
	const struct perfaux_element *at;
	size_t len;

	drop_taken(trace);
	if (!append(trace, more, count))
		return -ENOMEM;
	len = trace->elements.len;
	at = trace->elements.at;

	place_samples(trace, false);
	if (len - trace->head > MAX_HELD) {
		size_t end = len - KEPT;

		while (end < len - KEPT / 2 && at[end].kind != PERFAUX_RANGE)
			end++;
		release(trace, end, at[end].kind == PERFAUX_RANGE);
	}
	return trace->out_of_memory ? -ENOMEM : 0;
}

int cpu_trace_finish(struct cpu_trace *trace)
{
	trace->cuts.len = 0;
	place_samples(trace, true);
	trace->waiting = trace->passed;
	trace->passed = NULL;
	cpu_trace_release(trace, trace->elements.len);
	return trace->out_of_memory ? -ENOMEM : 0;
}
