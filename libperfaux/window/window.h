/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A window: the decoded trace of one thread, ending exactly at one sample.
 *
 * An AUX sample's payload, the trace between a resume and a pause, and continuous
 * trace between two samples all become one (AUXS-18).
 */
#ifndef WINDOW_WINDOW_H
#define WINDOW_WINDOW_H

#include "slices/source.h"

/* A sample, as far as finding its window goes. */
struct anchor {
	uint64_t time, ip;
	uint32_t pid, tid, cpu;
	uint32_t event; /* the index of the one that took it */
	struct space *space, *kernel;
	/* The sample before it on this CPU. Its window starts after that. */
	uint64_t previous_time, previous_ip;
	uint64_t previous_ip_at; /* the time of the sample at .previous_ip */
	/* Of the last pause on this CPU that may have ended a run of trace. */
	uint64_t last_pause_ip, last_pause_at;
	uint64_t started_at; /* when this CPU's tracer may last have started, or 0 */
	/* Its trace here from before this time may be followed by some elsewhere. */
	uint64_t left_at;
	bool shared; /* other tasks' trace goes to the same buffer */
	bool may_restart; /* trace may have been off in mid-window while it ran */
	bool has_payload;
	bool precise; /* its IP may be from a little before its exception */
	bool pauses; /* it turned the trace off */
	bool ends_run; /* and the records show that there was some since a resume */
	bool may_end_run; /* or they do not show whether there was */
	bool after_loss; /* the kernel lost records just before it */
	/* Any trace of its IP has an exception that took it and no other of its event. */
	bool in_step;
	/* The EXCEPTIONS_* that it can be taken in; 0 stands for interrupts. */
	uint32_t exceptions;
	/* Its thread may have been switched out inside that exception, until this time. */
	uint64_t switched_at;
	uint64_t interrupt; /* see match_by_order(); 0 if it is not known */
	struct anchor *next; /* while it waits for continuous trace */
};

static inline uint32_t anchor_exceptions(const struct anchor *anchor)
{
	return anchor->exceptions ?: EXCEPTIONS_INTERRUPT;
}

/* Whether its pause is what emptied the shared sink that @source comes from. */
static inline bool anchor_published(const struct anchor *anchor,
				    const struct trace_source *source)
{
	return source->ends_at_pause && anchor->pauses &&
	       anchor->time == source->until;
}

struct window {
	struct perfaux_element *at;
	size_t len;
	size_t nr_after; /* elements beyond .len that may be read too */
	uint64_t pc; /* where execution stood at the end */
	/* A range that ran from there, and leads nobody knows where; or NULL. */
	const struct perfaux_element *tail;
	/* Nothing says whose trace comes before a jump made by the kernel. */
	bool anonymous;
	bool detached; /* it may not carry on from the trace before it */
	struct reason limit; /* why it starts where it does, if that is a loss */
};

/*
 * Given trace that stops inside the handler that took @anchor, ends @window at
 * the exception that led to it. Returns false if there is none.
 */
bool window_pin(struct window *window, const struct anchor *anchor);

/*
 * Starts @window where it is certainly @anchor's own. @first_tid ran at its start,
 * if that is known. Returns false, with .limit set, if none of it is.
 */
bool window_trim(struct window *window, const struct anchor *anchor,
		 const struct trace_unit *unit, uint32_t first_tid);

/* Both, for an AUX sample's payload. Returns false, with .limit set, if it has none. */
bool window_cut_payload(struct window *window, const struct anchor *anchor,
			const struct trace_unit *unit, uint32_t first_tid);

#endif
