/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Which CPU wrote which bytes of a fragment. */
#ifndef BUFFERS_UNITS_H
#define BUFFERS_UNITS_H

#include "buffers/fragments.h"

/* A fragment's bytes by trace unit. Raw trace has one, and it comes first. */
struct fragment_parts {
	struct unit_bytes parts[NR_UNIT_IDS]; /* the caller frees their vectors */
	const struct cpu_unit *units[NR_UNIT_IDS];
	size_t count; /* of those that may be in use */
	size_t nr_writers; /* the parts that are not empty */
};

/*
 * Takes over @fragment's bytes, and counts in @dropped those that no unit gets.
 * Returns 0 or -ENOMEM; @out is filled in either way.
 */
int fragment_split(struct fragment *fragment, const struct env *env,
		   struct fragment_parts *out, struct byte_account *dropped);

/* Why there is no decoding the trace of @cpu, whose @unit may be NULL. */
struct reason reason_for_no_unit(const struct cpu_unit *unit, uint32_t cpu);

#endif
