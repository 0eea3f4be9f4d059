// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "window/order.h"

/* Where trace stopped before it was published, the last samples may not be in it. */
#define EDGE_NS 1000000
#define EDGE_SAMPLES 2 /* for records with no times */

struct candidate {
	struct anchor *anchor;
	size_t earliest;
};

static bool must_be_in(const struct trace_source *source,
		       const struct anchor *anchor)
{
	uint64_t margin = source->untimed ? 0 : EDGE_NS;

	if (!anchor->in_step || !anchor->ip || is_kernel(anchor->ip))
		return false;
	if (anchor->pauses && (!anchor->ends_run || anchor->after_loss))
		return false;
	if (anchor_published(anchor, source))
		return true;
	/* A sample that names no CPU may have been taken on another. */
	if (anchor->cpu == PERFAUX_NONE &&
	    (source->shared || anchor->tid != source->tid))
		return false;
	return anchor->time > source->since &&
	       anchor->time >= source->sure_since &&
	       anchor->time <= source->sure_until &&
	       (!source->lost_end || source->until - anchor->time >= margin);
}

static bool fits(const struct interrupt *interrupt, const struct anchor *anchor)
{
	return interrupt->addr == anchor->ip &&
	       exceptions_have(anchor_exceptions(anchor), interrupt->kind) &&
	       !(anchor->pauses && interrupt->runs_on) &&
	       (!interrupt->tid || interrupt->tid == anchor->tid);
}

/* Two events that overflow together share an interrupt. One event cannot. */
static bool may_share(const struct candidate *pair)
{
	return pair[0].anchor->event != pair[1].anchor->event;
}

static void prove(struct candidate *samples, size_t count,
		  const struct interrupts *interrupts)
{
	const struct interrupt *list = interrupts->list.at;
	size_t at = 0, len = interrupts->list.len;

	for (size_t i = 0; i < count; i++) {
		at += i && !may_share(&samples[i - 1]);
		while (at < len && !fits(&list[at], samples[i].anchor))
			at++;
		/* The trace lacks one that it must have, so nothing is certain. */
		if (at >= len)
			return;
		samples[i].earliest = at;
	}
	at = len - 1;
	for (size_t i = count; i--;) {
		at -= i + 1 < count && !may_share(&samples[i]);
		while (!fits(&list[at], samples[i].anchor))
			at--;
		if (at == samples[i].earliest)
			samples[i].anchor->interrupt = list[at].number;
	}
}

/* How many of the first samples may have been taken before the first sync. */
static size_t count_hidden(const struct candidate *samples, size_t count,
			   size_t nr_interrupts)
{
	size_t i = 0;

	while (i < count &&
	       ((i && may_share(&samples[i - 1])) || nr_interrupts--))
		i++;
	return i;
}

/*
 * A thread can be switched out between a fault and its sample. The first sample may
 * then have its fault in earlier trace. Every fault is sampled, so this shows as a
 * fault too few, unless the last one here is likewise still to get its sample.
 */
static bool may_be_shifted(const struct candidate *first,
			   const struct interrupts *interrupts)
{
	const struct interrupt *last =
		interrupts->list.at + interrupts->list.len - 1;

	return first->anchor->exceptions == EXCEPTIONS_FAULT &&
	       last->number == interrupts->nr_exceptions &&
	       exceptions_have(EXCEPTIONS_FAULT, last->kind);
}

/*
 * A periodic sync on the return from an interrupt looks like a resume. That matters if
 * the run may go on to end at that same address, since a pause would then fit either.
 */
static bool runs_are_plain(const struct interrupts *interrupts)
{
	const struct interrupt *before = NULL;

	vec_for_each(interrupt, &interrupts->list) {
		if (interrupt->runs_on)
			continue;
		if (before && before->returns &&
		    (before->addr == interrupt->addr || interrupt->returns))
			return false;
		before = interrupt;
	}
	return true;
}

bool pauses_can_be_counted(const struct anchor *samples,
			   const struct trace_source *source,
			   const struct interrupts *interrupts)
{
	/* A busy sink also holds runs that a switch of task has ended. */
	if (!samples->pauses || source->shared_sink || source->lost_start ||
	    interrupts->nr_hidden)
		return false;
	/* Such a unit need not start a run with a sync. */
	return !unit_traits(&source->unit).marks_restarts &&
	       runs_are_plain(interrupts);
}

uint32_t exceptions_to_match(const struct anchor *samples)
{
	uint32_t set = 0;

	for (const struct anchor *anchor = samples; anchor;
	     anchor = anchor->next)
		set |= anchor->in_step ? anchor_exceptions(anchor) : 0;
	return set;
}

int match_by_order(struct anchor *samples, const struct trace_source *source,
		   const struct interrupts *interrupts)
{
	VEC(struct candidate) candidates = { 0 };
	size_t first;

	for (struct anchor *anchor = samples; anchor; anchor = anchor->next) {
		anchor->interrupt = 0;
		if (must_be_in(source, anchor) &&
		    !vec_push(&candidates, (struct candidate){ anchor, 0 })) {
			vec_free(&candidates);
			return -ENOMEM;
		}
	}
	if (source->untimed && source->lost_end)
		candidates.len -= min_u64(candidates.len, EDGE_SAMPLES);
	/* perf stops a CPU's tracer before its samples, and may empty the sink much later. */
	if (source->cpu_wide && source->sure_until < source->until)
		candidates.len -= !!candidates.len;
	first = count_hidden(candidates.at, candidates.len,
			     interrupts->nr_hidden);
	if (!first && candidates.len && interrupts->list.len)
		first = may_be_shifted(candidates.at, interrupts);
	if (first < candidates.len && interrupts->complete &&
	    !source->lost_start && source->until != UINT64_MAX)
		prove(candidates.at + first, candidates.len - first,
		      interrupts);
	vec_free(&candidates);
	return 0;
}
