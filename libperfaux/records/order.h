/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Puts the records of several rings in time order. Equal times keep the order
 * in which they came. A zeroed queue is empty.
 */
#ifndef RECORDS_ORDER_H
#define RECORDS_ORDER_H

#include "base/base.h"
#include "base/vec.h"

struct order_item {
	uint64_t time, seq;
	void *data; /* these two are the caller's */
	uint64_t tag;
};

struct order {
	VEC(struct order_item) heap; /* .len is the number queued */
	uint64_t seq;
	uint64_t newest, newest_last_round;
	uint64_t released; /* items up to this time may leave */
};

/* Returns 0 or -ENOMEM. */
int order_push(struct order *order, uint64_t time, void *data, uint64_t tag);

/*
 * Every ring has been read once more, so nothing can still come that is older
 * than what the round before saw. Two empty rounds release everything.
 */
void order_round(struct order *order);

/* Takes the oldest item, if a round has released it. */
bool order_pop(struct order *order, struct order_item *item);
/* Takes the oldest item regardless: at the end, or to bound memory. */
bool order_pop_any(struct order *order, struct order_item *item);

/* Leaves the items' data to the caller. */
void order_free(struct order *order);

#endif
