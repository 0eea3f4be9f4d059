/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Reads fields from bytes that may end too soon. Past the end every read gives
 * zero or NULL and sets .overrun, so that a parser needs to check only once.
 */
#ifndef RECORDS_CURSOR_H
#define RECORDS_CURSOR_H

#include <string.h>
#include "base/base.h"

struct cursor {
	const uint8_t *at, *end;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ bytes, (const uint8_t *)bytes + size, false };
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->end - c->at;
}

static inline const void *take(struct cursor *c, uint64_t count, size_t size)
{
	const uint8_t *at = c->at;
	uint64_t total;

	if (unlikely(__builtin_mul_overflow(count, size, &total) ||
		     total > cursor_left(c))) {
		c->overrun = true;
		c->at = c->end;
		return NULL;
	}
	c->at += total;
	return at;
}

static inline uint64_t take_u64(struct cursor *c)
{
	const void *at = take(c, 1, sizeof(uint64_t));
	uint64_t value = 0;

	if (at)
		memcpy(&value, at, sizeof(value));
	return value;
}

static inline uint32_t take_u32(struct cursor *c)
{
	const void *at = take(c, 1, sizeof(uint32_t));
	uint32_t value = 0;

	if (at)
		memcpy(&value, at, sizeof(value));
	return value;
}

/* A string with its terminator, or "" if there is none. */
static inline const char *take_text(struct cursor *c)
{
	const char *text =
		take(c, 1, strnlen((const char *)c->at, cursor_left(c)) + 1);

	return text ? text : "";
}

#endif
