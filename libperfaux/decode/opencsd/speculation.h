/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * OpenCSD 1.3 runs off the end of a list, and crashes, unless the atom that a
 * mispredict corrects is followed by nothing or by one last address. It also
 * miscounts, and so reports the wrong waypoints: a cancel overlooks a source
 * address, and a commit overlooks a Q element, a failed transaction and any
 * waypoint from before the first sync. This follows the uncommitted waypoints just
 * well enough to see each coming.
 */
#ifndef DECODE_OPENCSD_SPECULATION_H
#define DECODE_OPENCSD_SPECULATION_H

#include "decode/packet.h"

struct in_flight {
	uint8_t waypoints[256]; /* a ring of what each is, and has after it */
	uint8_t top;
	bool begun, has_source;
	uint32_t depth; /* never more than OpenCSD's */
	uint64_t after_source; /* waypoints since the last source address */
};

/* Takes account of a whole packet. Returns whether OpenCSD may have it. */
bool in_flight_admit(struct in_flight *flight, const struct protocol *protocol,
		     const uint8_t *packet);

#endif
