/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A source's interrupts of user code, which here include any other exception that
 * samples are taken in. Finding them takes no code, and so little time.
 */
#ifndef SLICES_INTERRUPTS_H
#define SLICES_INTERRUPTS_H

#include "slices/slice.h"

struct interrupt {
	uint64_t addr;
	uint64_t number; /* among all the source's exceptions, from 1 */
	uint32_t tid; /* 0 if the trace has no task IDs */
	uint8_t kind; /* the element's .detail */
	bool runs_on; /* user code follows with no sync, so the trace was not paused */
	bool returns; /* the next user code is at .addr, with a sync or without */
};

struct interrupts {
	uint32_t wanted; /* the caller's: the EXCEPTIONS_* to list */
	VEC(struct interrupt) list;
	size_t nr_hidden; /* so many more, of any kind if none is wanted, may precede the first sync */
	bool complete; /* nothing after that is unreadable */
	uint64_t nr_exceptions;
	uint32_t tid; /* in the last context */
	/* Since the last in .list: */
	bool in_last; /* no user code has come */
	bool synced; /* a sync has */
};

/* Adds those among the next @count elements. Returns 0 or -ENOMEM. */
int interrupts_scan(struct interrupts *interrupts,
		    const struct trace_unit *unit,
		    const struct perfaux_element *elements, size_t count);

/* Lists them afresh. @scratch is for its own use. */
int source_list_interrupts(struct decoders *decoders,
			   const struct trace_source *source,
			   struct interrupts *out, struct decoded *scratch,
			   struct perfaux_error *err);

#endif
