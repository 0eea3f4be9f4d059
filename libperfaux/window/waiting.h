/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Samples that wait for continuous trace. Those of a CPU that has none wait long,
 * so each is set aside for its CPU or thread the first time that it is passed.
 */
#ifndef WINDOW_WAITING_H
#define WINDOW_WAITING_H

#include "window/window.h"

/* A zeroed one is empty. It owns no anchor. */
struct waiting {
	struct anchor *first, *last; /* not yet set aside, oldest first */
	struct table aside; /* the newest anchor of each ring of them */
};

void waiting_add(struct waiting *waiting, struct anchor *anchor);

/*
 * Takes the samples up to @time that a buffer may hold, as a list, oldest first.
 * It is thread @id's if @per_thread, and else CPU @id's. Returns 0 or -ENOMEM.
 */
int waiting_take(struct waiting *waiting, bool per_thread, uint32_t id,
		 uint64_t time, struct anchor **list);

/* Puts back what is left of such a list. */
void waiting_return(struct waiting *waiting, struct anchor *list);

/* Takes @anchor, which must be waiting, or one that is before it in line. */
struct anchor *waiting_pop(struct waiting *waiting,
			   const struct anchor *anchor);

void waiting_free(struct waiting *waiting);

#endif
