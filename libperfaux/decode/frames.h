/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* CoreSight's 16-byte frames, which interleave the trace of several sources. */
#ifndef DECODE_FRAMES_H
#define DECODE_FRAMES_H

#include "decode/stream.h"

#define FRAME_SIZE 16
#define NR_TRACE_IDS 128

struct frames {
	struct stream *streams[NR_TRACE_IDS]; /* NULL: not ours */
	uint8_t id; /* whose bytes these are; 0 is nobody's */
	uint8_t held[FRAME_SIZE]; /* the start of a frame */
	size_t nr_held;
	uint8_t data[4096]; /* the current source's bytes, not yet passed on */
	size_t nr_data;
};

/* Passes each source's bytes to its stream, in the order that they come. */
void frames_feed(struct frames *frames, const uint8_t *trace, size_t size);
void frames_reset(struct frames *frames);

#endif
