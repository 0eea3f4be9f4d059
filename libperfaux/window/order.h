/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Places samples in trace that has no usable clock. Each sample of user code was taken
 * in an interrupt that returns to its IP, and the trace has those interrupts in the same
 * order, among others. Give each sample the earliest interrupt that it can have, and
 * then the latest: where the two are the same, no other is possible. The same goes
 * for the exceptions of breakpoints, watchpoints and page faults.
 */
#ifndef WINDOW_ORDER_H
#define WINDOW_ORDER_H

#include "slices/interrupts.h"
#include "window/window.h"

/* Whether each pause among @samples can simply take the next run, until one may have had none. */
bool pauses_can_be_counted(const struct anchor *samples,
			   const struct trace_source *source,
			   const struct interrupts *interrupts);

/* The EXCEPTIONS_* that match_by_order() needs listed for @samples. */
uint32_t exceptions_to_match(const struct anchor *samples);

/*
 * Sets .interrupt, the number of its exception in @source, in each of @samples whose
 * place is proved, and clears it in the others. Returns 0 or -ENOMEM.
 */
int match_by_order(struct anchor *samples, const struct trace_source *source,
		   const struct interrupts *interrupts);

#endif
