// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "live/upkeep.h"

/* A busy buffer is published anyway, so give it this long before a flush. */
#define FLUSH_AFTER_TICKS 2

/* The kernel turns a tracer off a little after it says why, so try twice. */
enum {
	REVIVE_NO_MORE,
	REVIVE_AT_TICK,
	REVIVE_AFTER_BATCH
};

/* Of a tracer's pauses, only the first after each resume has trace. Returns 1 for that. */
static int ends_a_window(const struct upkeep *upkeep, struct ring *ring,
			 const struct record *record)
{
	uint32_t tracer = upkeep->cpu_wide ? 0 : record->tid;

	if (record->event && record->event->attr.aux_resume)
		return table_put(&ring->resumed, tracer, ring);
	return !!table_remove(&ring->resumed, tracer);
}

static void forget_thread(const struct upkeep *upkeep, uint32_t tid)
{
	vec_for_each(ring, &upkeep->events->rings)
		table_remove(&(*ring)->resumed, tid);
}

/* Linux 7.3 never closes the trace buffer of a group that it throttles. */
static void note_throttle(struct upkeep *upkeep)
{
	if (!upkeep->throttle_sticks || upkeep->told_of_throttle)
		return;
	upkeep->told_of_throttle = true;
	note(upkeep->log,
	     "the kernel throttled sampling, which without the perfaux patches leaves the event stuck: expect no more samples from that CPU or thread; record again with a longer period, or raise kernel.perf_event_max_sample_rate");
}

static void note_busy_sink(struct upkeep *upkeep)
{
	if (!upkeep->told_of_busy_sink)
		note(upkeep->log,
		     "a sample gets no history while another CPU or recording uses its trace sink, as one has now; keep the program on one CPU of that sink, or use the mode pause-resume or continuous");
	upkeep->told_of_busy_sink = true;
}

static void note_truncation(struct upkeep *upkeep, const struct ring *ring,
			    const struct record *record)
{
	const char *what =
		ring->drains_aux ?
			"a trace buffer filled up, and trace was lost until it had been read; use a larger one" :
			"the trace hardware failed and was restarted; the kernel's log may say why";

	/* The driver flags the last trace of a CPU that goes offline in the same way. */
	if (upkeep->cpu_wide && hotplug_has_left(upkeep->hotplug, ring->cpu))
		return;
	if (ring->shared_sink && !record->aux.size)
		what = "a trace sink failed or was taken, and trace was lost; it serves one recording at a time";
	else if (ring->shared_sink && ring->drains_aux)
		what = "a trace sink filled up before it could be emptied, and its oldest trace was lost; use a larger trace buffer";
	upkeep->account->lost++;
	if (!upkeep->told_of_truncation)
		note(upkeep->log, "%s", what);
	upkeep->told_of_truncation = true;
}

int upkeep_record(struct upkeep *upkeep, struct ring *ring,
		  const struct record *record)
{
	int ret;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (!ring->drains_aux)
			return 1;
		ret = upkeep->pauses ? ends_a_window(upkeep, ring, record) : 1;
		if (ret <= 0)
			return ret;
		if (upkeep->flushes && !ring->waiting_ticks &&
		    !ring->shared_sink)
			ring->waiting_ticks = 1;
		return 1;
	case PERF_RECORD_AUX:
		ring->waiting_ticks = 0;
		ring->nr_published += record->aux.size &&
				      ring->nr_published < 2;
		if (record_says_sink_was_busy(record, upkeep->env))
			note_busy_sink(upkeep);
		if (!(record->aux.flags & PERF_AUX_FLAG_TRUNCATED))
			return 1;
		note_truncation(upkeep, ring, record);
		ring->revivals = REVIVE_AFTER_BATCH;
		return 1;
	case PERF_RECORD_LOST:
		/* One of them may have told of a truncation. */
		if (ring->aux)
			ring->revivals = REVIVE_AFTER_BATCH;
		return 1;
	case PERF_RECORD_EXIT:
		if (upkeep->pauses && !upkeep->cpu_wide)
			forget_thread(upkeep, record->task.tid);
		return 1;
	case PERF_RECORD_THROTTLE:
		note_throttle(upkeep);
		return 1;
	default:
		return 1;
	}
}

static int switch_tracer(const struct upkeep *upkeep, const struct ring *ring,
			 bool on, struct perfaux_error *err)
{
	return events_switch(upkeep->events, ROLE_TRACER, ring, on, err);
}

static int tend(struct upkeep *upkeep, struct ring *ring, uint64_t ticks,
		struct perfaux_error *err)
{
	int ret = 0;

	if (ring->waiting_ticks)
		ring->waiting_ticks += ticks;
	/* Trace may be published only when its buffer is full or is turned off. */
	if (ring->waiting_ticks > FLUSH_AFTER_TICKS) {
		ring->waiting_ticks = 0;
		ret = switch_tracer(upkeep, ring, false, err) ?:
			      switch_tracer(upkeep, ring, true, err);
	} else if (ticks && ring->revivals == REVIVE_AT_TICK) {
		ring->revivals = REVIVE_NO_MORE;
		ret = switch_tracer(upkeep, ring, true, err);
	}
	/* A tracer that finds no room at all is turned off without a record. */
	if (ring->drains_aux &&
	    ring_aux_head(ring) > ring->aux_tail + ring->aux_size / 2)
		ring->revivals = REVIVE_AFTER_BATCH;
	return ret;
}

/* Switches the events of @role that go with @sink. */
static int switch_sink(const struct upkeep *upkeep, uint32_t sink,
		       enum role role, bool on, struct perfaux_error *err)
{
	int ret = 0;

	vec_for_each(ring, &upkeep->events->rings) {
		if ((*ring)->shared_sink == sink)
			ret = events_switch(upkeep->events, role, *ring, on, err) ?:
				      ret;
	}
	return ret;
}

/*
 * Whether @ring is the first of its sink's, and the sink has been emptied no more than
 * once since the last tick. That once may have been our own doing.
 */
static bool leads_silent_sink(const struct upkeep *upkeep,
			      const struct ring *ring)
{
	unsigned int count = 0;

	vec_for_each(other, &upkeep->events->rings) {
		if ((*other)->shared_sink != ring->shared_sink)
			continue;
		if ((*other)->index < ring->index)
			return false;
		count += (*other)->nr_published;
	}
	return count < 2;
}

/*
 * A shared sink says nothing when it is full, and goes over its oldest trace. It is
 * emptied only as its last tracer stops, so all must be off together now and then.
 * The samplers go off too, since a sample with no trace would upset their order.
 */
static int empty_sinks(struct upkeep *upkeep, struct perfaux_error *err)
{
	int ret = 0;

	vec_for_each(ring, &upkeep->events->rings) {
		uint32_t sink = (*ring)->shared_sink;

		if (ret || !sink || !leads_silent_sink(upkeep, *ring))
			continue;
		ret = switch_sink(upkeep, sink, ROLE_SAMPLER, false, err) ?:
			      switch_sink(upkeep, sink, ROLE_TRACER, false,
					  err);
		ret = switch_sink(upkeep, sink, ROLE_TRACER, true, err) ?: ret;
		ret = switch_sink(upkeep, sink, ROLE_SAMPLER, true, err) ?: ret;
	}
	vec_for_each(ring, &upkeep->events->rings)
		(*ring)->nr_published = 0;
	return ret;
}

int upkeep_before_batch(struct upkeep *upkeep, uint64_t ticks,
			struct perfaux_error *err)
{
	vec_for_each(ring, &upkeep->events->rings) {
		int ret = tend(upkeep, *ring, ticks, err);

		if (ret)
			return ret;
	}
	return ticks && upkeep->empties_sinks ? empty_sinks(upkeep, err) : 0;
}

int upkeep_after_batch(struct upkeep *upkeep, struct perfaux_error *err)
{
	vec_for_each(ring, &upkeep->events->rings) {
		int ret;

		if ((*ring)->revivals != REVIVE_AFTER_BATCH)
			continue;
		(*ring)->revivals = REVIVE_AT_TICK;
		ret = switch_tracer(upkeep, *ring, true, err);
		if (ret)
			return ret;
	}
	return 0;
}
