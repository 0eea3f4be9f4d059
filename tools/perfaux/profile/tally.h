/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A set of counters, numbered from 1 in the order of their first use. A key may
 * name another counter as its parent, which makes a tree with 0 for its root.
 */
#ifndef PROFILE_TALLY_H
#define PROFILE_TALLY_H

#include <stddef.h>
#include <stdint.h>

struct counter {
	uint64_t a, b; /* with .parent, the key */
	uint32_t parent;
	uint32_t value; /* for the owner */
	uint64_t count;
};

/* Zero it first. */
struct tally {
	struct counter *at; /* moves as it grows */
	uint32_t last; /* the highest number in use */
	uint32_t *slots;
	size_t nr_slots;
};

/* The number of the counter with this key. A new one starts as zeros. */
uint32_t tally_number(struct tally *tally, uint32_t parent, uint64_t a,
		      uint64_t b);

/* The same counter, which stays in place until the next one is made. */
static inline struct counter *tally_get(struct tally *tally, uint32_t parent,
					uint64_t a, uint64_t b)
{
	uint32_t number = tally_number(tally, parent, a, b);

	return &tally->at[number];
}

/* Orders the counters by .a and .b. After that they can only be read. */
void tally_sort(struct tally *tally);
void tally_free(struct tally *tally);

/* Gives back @array with room for @count items, and keeps *@room up to date. */
void *make_room(void *array, size_t *room, size_t count, size_t item_size);

#endif
