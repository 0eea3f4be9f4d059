/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The bytes of one AUX buffer, kept until the kernel's records say what they are. */
#ifndef WINDOW_BUFFER_H
#define WINDOW_BUFFER_H

#include "records/record.h"

struct chunk {
	struct chunk *next;
	uint64_t offset, size;
	uint8_t bytes[];
};

struct buffer {
	uint32_t cpu, tid; /* it is a CPU's, or else a thread's */
	struct chunk *first, *last;
	uint64_t held; /* bytes in the chunks */
	uint64_t received; /* the offset after the newest of them */
	uint64_t claimed_at; /* the time of the last AUX record to be decoded */
	bool claimed; /* there has been one */
};

/* Returns 0 or -ENOMEM. */
int buffer_add(struct buffer *buffer, const struct record_trace *trace);

/*
 * Drops what comes before *@offset, and returns the first run of bytes from there
 * on, moving *@offset past any hole. NULL if there is none.
 */
const uint8_t *buffer_seek(struct buffer *buffer, uint64_t *offset,
			   uint64_t *size);

void buffer_drop_first(struct buffer *buffer);

#endif
