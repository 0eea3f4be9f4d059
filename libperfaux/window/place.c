// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Finds the exception in which each sample was taken: by timestamps if the trace has
 * them on perf's clock, and otherwise by order.
 */
#include "records/clock.h"
#include "window/cpu_trace.h"

/* Whether nothing happened between the exception at @i and the timestamp at @stamp. */
static bool stamped_by(const struct cpu_trace *trace, size_t i, size_t stamp)
{
	while (++i < stamp) {
		const struct perfaux_element *e = &trace->elements.at[i];

		if (has_pc(e) || e->kind == PERFAUX_GAP)
			return false;
	}
	return true;
}

/*
 * How many later samples have the oldest one's event and address, and are from before the
 * timestamp at @later. Each has an exception of its own. Intel PT without MTC packets has
 * timestamps so far apart that this is common.
 */
static size_t count_twins(const struct cpu_trace *trace, size_t later)
{
	const struct anchor *anchor = trace->waiting;
	uint64_t until = trace->source->until;
	size_t count = 0;

	if (!trace->marks_restarts || !anchor->in_step || !anchor->ip ||
	    is_kernel(anchor->ip))
		return 0;
	if (later < trace->elements.len)
		until = ticks_to_time(&trace->source->clock,
				      trace->elements.at[later].value);
	for (const struct anchor *other = anchor->next;
	     other && other->time < until; other = other->next)
		count += other->ip == anchor->ip &&
			 other->event == anchor->event &&
			 surely_here(trace, other);
	return count;
}

/*
 * A sample's time is read in its handler, so its exception is either still being
 * handled at the last timestamp before that time, or comes between that one and
 * the next, which is at @later. Returns its index, or SIZE_MAX if there is not
 * exactly one, besides those of its twins.
 *
 * That next timestamp may be the exception's own, since a unit may write it late, with
 * the time of the return. It may also show that the exception came after the sample,
 * but only if trace was off when the sample was taken, or the unit has been seen to
 * stamp an exception with a time from before its sample. Intel PT stamps no exception,
 * but each start, so neither holds of it. For the same reason, a sync before that
 * timestamp cannot begin the run after a pause.
 */
static size_t find_by_time(struct cpu_trace *trace, size_t later)
{
	const struct perfaux_element *at = trace->elements.at;
	const struct anchor *anchor = trace->waiting;
	size_t earlier = later, pin = SIZE_MAX, nr_others = 0;
	bool restarted = false;
	struct window window;

	if (later == trace->elements.len && trace->end_unsure)
		return SIZE_MAX;
	while ((later < trace->elements.len || trace->marks_restarts) &&
	       earlier > trace->head &&
	       at[earlier - 1].kind != PERFAUX_TIMESTAMP)
		earlier--;
	window = cpu_trace_window(trace, earlier);
	if (window_pin(&window, anchor))
		pin = trace->head + window.len;

	for (size_t i = earlier;
	     (i = cpu_trace_next_mark(trace, i, later)) < later; i++) {
		if (anchor->pauses && at[i].kind == PERFAUX_SYNC &&
		    !trace->marks_restarts)
			break;
		restarted |= at[i].kind == PERFAUX_GAP && !has_pc(&at[i]) &&
			     (!is_gap(&at[i], PERFAUX_GAP_TRACE_ON) ||
			      (i && at[i - 1].kind == PERFAUX_SYNC));
		window = (struct window){ .at = trace->elements.at + i,
					  .len = 1 };
		if (!window_pin(&window, anchor) ||
		    ((restarted || trace->stamps_entries) &&
		     !trace->marks_restarts && stamped_by(trace, i, later)))
			continue;
		if (pin == SIZE_MAX)
			pin = i;
		else
			nr_others++;
	}
	if (nr_others != count_twins(trace, later))
		return SIZE_MAX;
	if (pin < earlier && later < trace->elements.len)
		trace->stamps_entries |= stamped_by(trace, pin, earlier);
	return pin;
}

/* The trace was off at the time of a pause, so nothing may be joined across it. */
static void cut_at_pause(struct cpu_trace *trace, size_t later)
{
	size_t cut = later;

	for (size_t i = later; i-- > trace->head;) {
		const struct perfaux_element *e = &trace->elements.at[i];

		if (e->kind == PERFAUX_TIMESTAMP)
			break;
		if (is_gap(e, PERFAUX_GAP_TRACE_ON)) {
			cut = i;
			break;
		}
	}
	cpu_trace_release(trace, cut);
}

static bool ran_since_head(const struct cpu_trace *trace, size_t end)
{
	while (end > trace->head &&
	       trace->elements.at[end - 1].kind != PERFAUX_TIMESTAMP)
		end--;
	for (size_t i = trace->head; i < end; i++) {
		if (trace->elements.at[i].kind == PERFAUX_EXCEPTION)
			return true;
	}
	return false;
}

/* Moves .scanned to the first timestamp after the oldest sample, or to the end. */
static bool scan_for_time(struct cpu_trace *trace)
{
	const struct perfaux_element *at = trace->elements.at;
	size_t len = trace->elements.len;

	for (; (trace->scanned =
			cpu_trace_next_mark(trace, trace->scanned, len)) < len;
	     trace->scanned++) {
		uint64_t time;

		if (at[trace->scanned].kind != PERFAUX_TIMESTAMP)
			continue;
		time = ticks_to_time(&trace->source->clock,
				     at[trace->scanned].value);
		if (time > trace->waiting->time)
			return true;
		trace->scanned_time = time;
	}
	return false;
}

/*
 * Whether the oldest sample, which is later than every timestamp, is too late for this
 * trace. If so, an exception there at the same address is not its own.
 */
static bool is_after_end(const struct cpu_trace *trace)
{
	const struct trace_source *source = trace->source;
	const struct anchor *anchor = trace->waiting;

	if (!source->shared_sink)
		return anchor->time > source->until;
	if (anchor->started_at > trace->scanned_time)
		return true;
	/* A pause empties the sink just before its sample is timed. */
	return anchor->time > source->until &&
	       !(anchor->pauses && anchor->previous_ip_at < source->until);
}

/* Each place_*() settles the oldest sample, or returns false if it needs more trace. */
static bool place_by_time(struct cpu_trace *trace, bool final)
{
	const struct trace_source *source = trace->source;
	const struct anchor *anchor = trace->waiting;
	bool doubted = anchor->pauses && anchor->after_loss;
	bool at_end = !scan_for_time(trace), traced;
	size_t later = trace->scanned, pin = SIZE_MAX;

	if (at_end && !final)
		return false;
	if (at_end && is_after_end(trace)) {
		cpu_trace_pass_over(trace);
		return true;
	}
	if (trace->scanned_time && !doubted)
		pin = find_by_time(trace, later);
	if (pin != SIZE_MAX) {
		cpu_trace_hand_over(trace, pin);
		return true;
	}
	/* Nothing says when a copy of a ring was made, if it has no AUX record. */
	if (!surely_here(trace, anchor) ||
	    (at_end && (source->shared_sink ||
			(source->lost_end && source->until == UINT64_MAX)))) {
		cpu_trace_pass_over(trace);
		return true;
	}

	traced = trace->scanned_time && ran_since_head(trace, later) &&
		 !(at_end && trace->end_unsure);
	if (anchor->pauses)
		cut_at_pause(trace, later);
	if (doubted)
		cpu_trace_refuse(
			trace, PERFAUX_NO_MATCH,
			"the sample that paused the trace may be lost");
	else
		cpu_trace_refuse(trace,
				 traced ? PERFAUX_NO_MATCH : PERFAUX_NO_TRACE,
				 NULL);
	return true;
}

/* Moves .scanned to where the trace unit next starts up, or to the end. */
static bool scan_for_restart(struct cpu_trace *trace)
{
	const struct perfaux_element *at = trace->elements.at;

	trace->scanned = max_u64(trace->scanned, trace->head);
	for (; trace->scanned + 1 < trace->elements.len; trace->scanned++) {
		size_t i = trace->scanned;

		if (i == trace->head ||
		    !is_gap(&at[i + 1], PERFAUX_GAP_TRACE_ON) ||
		    at[i + 1].flags & GAP_F_STOPPED)
			continue;
		if (at[i].kind == PERFAUX_SYNC)
			return true;
		/* A run that ends in doubt must not pass for part of the next. */
		if (is_gap(&at[i], PERFAUX_GAP_UNKNOWN))
			trace->end_unsure = true;
	}
	return false;
}

/* Whether a shared sink may lack the run of @anchor, or of the pause before it. */
static bool follows_doubt(const struct trace_source *source,
			  const struct anchor *anchor)
{
	return anchor->time < source->sure_since ||
	       (anchor->last_pause_at > source->since &&
		anchor->last_pause_at < source->sure_since);
}

/*
 * The first pause after each resume ends one run of trace. At the first disagreement,
 * the rest is given up.
 */
static bool place_pause(struct cpu_trace *trace, bool final)
{
	const struct anchor *anchor = trace->waiting;
	bool found = scan_for_restart(trace);
	size_t restart = found ? trace->scanned : trace->elements.len;
	struct window window = cpu_trace_window(trace, restart);
	/* One of the two may have had no trace, and the last run would fit either. */
	bool rival = anchor->next && anchor->next->ip == anchor->ip &&
		     anchor_published(anchor->next, trace->source);

	if (!found && !final)
		return false;
	if (!surely_here(trace, anchor) ||
	    anchor->time > trace->source->until) {
		cpu_trace_pass_over(trace);
	} else if (!anchor->ends_run || anchor->time <= trace->source->since) {
		cpu_trace_refuse(trace, PERFAUX_NO_TRACE, NULL);
	} else if (anchor->after_loss || !anchor->ip || trace->end_unsure ||
		   follows_doubt(trace->source, anchor) || (rival && !found) ||
		   !window_pin(&window, anchor)) {
		trace->end_unsure = true;
		for (int i = 0; i <= rival; i++)
			cpu_trace_refuse(trace, PERFAUX_NO_MATCH,
					 trace->source->no_clock);
	} else {
		cpu_trace_hand_over(trace, trace->head + window.len);
		cpu_trace_skip(trace, restart);
	}
	return true;
}

/* The pause that emptied a shared sink ends the last run, whatever came before. */
static bool place_publisher(struct cpu_trace *trace, bool final)
{
	const struct trace_source *source = trace->source;
	const struct anchor *anchor = trace->waiting;
	struct window window = cpu_trace_window(trace, trace->elements.len);
	/* This one may have had no trace, and the last run be that of the one before. */
	bool rival = anchor->ip == anchor->last_pause_ip &&
		     anchor->last_pause_at > trace->since;
	/* No switch or other pause can have ended a run in these bytes. */
	bool alone = !source->shared_sink &&
		     anchor->last_pause_at <= source->since;

	if (!final)
		return false;
	if (!anchor->ends_run && !anchor->may_end_run)
		cpu_trace_refuse(trace, PERFAUX_NO_TRACE, NULL);
	else if ((anchor->may_end_run && !alone) || anchor->after_loss ||
		 !anchor->ip || source->lost_end || rival ||
		 !window_pin(&window, anchor))
		cpu_trace_refuse(trace, PERFAUX_NO_MATCH, source->no_clock);
	else
		cpu_trace_hand_over(trace, trace->head + window.len);
	return true;
}

/* Moves .scanned past the exception that the oldest sample has, or to the end. */
static bool scan_for_interrupt(struct cpu_trace *trace)
{
	const struct perfaux_element *at = trace->elements.at;
	size_t len = trace->elements.len;

	while ((trace->scanned = cpu_trace_next_mark(trace, trace->scanned,
						     len)) < len) {
		if (at[trace->scanned++].kind == PERFAUX_EXCEPTION &&
		    ++trace->scanned_exceptions == trace->waiting->interrupt)
			return true;
	}
	return false;
}

/* match_by_order() has said which interrupt it has, if that can be known. */
static bool place_by_order(struct cpu_trace *trace, bool final)
{
	const struct trace_source *source = trace->source;
	const struct anchor *anchor = trace->waiting;

	if (anchor->interrupt > trace->scanned_exceptions) {
		bool found = scan_for_interrupt(trace);

		if (!found && !final)
			return false;
		if (found && trace->elements.at[trace->scanned - 1].value ==
				     anchor->ip) {
			cpu_trace_hand_over(trace, trace->scanned - 1);
			return true;
		}
	}
	if (!surely_here(trace, anchor) || anchor->time > source->until)
		cpu_trace_pass_over(trace);
	else if (anchor->time <= source->since)
		cpu_trace_refuse(trace, PERFAUX_NO_TRACE, NULL);
	else if (anchor->interrupt)
		cpu_trace_refuse(trace, PERFAUX_NO_TRACE,
				 "another sample of its interrupt has it");
	else
		cpu_trace_refuse(trace, PERFAUX_NO_MATCH, source->no_clock);
	return true;
}

/* No run can be counted after a pause that may or may not have ended one. */
static bool counts_runs(struct cpu_trace *trace)
{
	const struct anchor *anchor = trace->waiting;

	if (!trace->by_order && anchor->may_end_run &&
	    anchor->time > trace->source->since) {
		trace->by_order = true;
		trace->scanned = trace->head;
		trace->scanned_exceptions = trace->skipped_exceptions;
	}
	return anchor->pauses && !trace->by_order;
}

void place_samples(struct cpu_trace *trace, bool final)
{
	bool placed = true;

	while (trace->waiting && placed) {
		if (trace->source->clock.valid)
			placed = place_by_time(trace, final);
		else if (anchor_published(trace->waiting, trace->source))
			placed = place_publisher(trace, final);
		else if (counts_runs(trace))
			placed = place_pause(trace, final);
		else
			placed = place_by_order(trace, final);
	}
}
