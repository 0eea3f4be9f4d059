// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>
#include "window/buffer.h"

int buffer_add(struct buffer *buffer, const struct record_trace *trace)
{
	struct chunk *chunk, *last = buffer->last;
	uint64_t size = min_u64(trace->size, ~trace->offset);

	if (!size)
		return 0;
	chunk = malloc(sizeof(*chunk) + size);
	if (!chunk)
		return -ENOMEM;
	*chunk = (struct chunk){ .offset = trace->offset, .size = size };
	memcpy(chunk->bytes, trace->bytes, size);

	/* A file pads each record to 8 bytes, and counts that in its size. */
	if (last && chunk->offset > last->offset &&
	    chunk->offset < last->offset + last->size) {
		buffer->held -= last->offset + last->size - chunk->offset;
		last->size = chunk->offset - last->offset;
	}
	*(last ? &last->next : &buffer->first) = chunk;
	buffer->last = chunk;
	buffer->held += size;
	buffer->received = chunk->offset + size;
	return 0;
}

void buffer_drop_first(struct buffer *buffer)
{
	struct chunk *chunk = buffer->first;

	buffer->first = chunk->next;
	if (!buffer->first)
		buffer->last = NULL;
	buffer->held -= chunk->size;
	free(chunk);
}

const uint8_t *buffer_seek(struct buffer *buffer, uint64_t *offset,
			   uint64_t *size)
{
	const struct chunk *chunk;

	while ((chunk = buffer->first) &&
	       chunk->offset + chunk->size <= *offset)
		buffer_drop_first(buffer);
	if (!chunk)
		return NULL;
	*offset = max_u64(*offset, chunk->offset);
	*size = chunk->offset + chunk->size - *offset;
	return chunk->bytes + (*offset - chunk->offset);
}
