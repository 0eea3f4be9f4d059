// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Has OpenCSD walk AArch32 code. The native back end goes on reading the packets
 * and keeping the return stack, and OpenCSD gets a trace written for it here, a
 * waypoint at a time. So a change of instruction set needs no sync, and loses and
 * repeats nothing.
 */
#include <stdlib.h>
#include "decode/aarch32.h"
#include "decode/opencsd/opencsd.h"
#include "decode/registers.h"

struct aarch32_guide {
	struct opencsd oc;
};

int aarch32_new(struct aarch32_guide **result, struct flow *flow,
		const struct perfaux_unit *unit)
{
	struct aarch32_guide *guide = calloc(1, sizeof(*guide));
	struct perfaux_unit plain = *unit;
	int ret;

	if (!guide)
		return -ENOMEM;
	guide->oc.backend.flow = flow;
	guide->oc.in_step = true;
	plain.trcconfigr &= ~TRCCONFIGR_RS;
	ret = opencsd_open(&guide->oc, &plain, NULL, NULL);
	if (ret)
		free(guide);
	else
		*result = guide;
	return ret;
}

void aarch32_free(struct aarch32_guide *guide)
{
	if (guide)
		opencsd_close(&guide->oc);
	free(guide);
}

/* Writes a packet with a 32-bit address. The next header is that for T32. */
static uint8_t *put_address(uint8_t *p, uint8_t header, uint32_t addr)
{
	bool t32 = addr & ADDRESS_T32;

	*p++ = header + t32;
	*p++ = addr >> (t32 ? 1 : 2) & 0x7f;
	*p++ = t32 ? addr >> 8 : addr >> 9 & 0x7f;
	*p++ = addr >> 16;
	*p++ = addr >> 24;
	return p;
}

void aarch32_walk(struct aarch32_guide *guide, enum aarch32_goal goal,
		  uint64_t value)
{
	struct opencsd *oc = &guide->oc;
	struct flow *flow = oc->backend.flow;
	uint8_t trace[PACKET_MAX], *p = trace;

	if (!oc->started) {
		*p++ = HEADER_TRACE_INFO;
		*p++ = 0;
	}
	/* The context also has OpenCSD drop the code that it has cached. */
	if (flow->place == PLACE_KNOWN) {
		p = put_address(p, HEADER_32_CONTEXT, flow->pc);
		*p++ = 0;
	}

	if (goal == TO_WAYPOINT) {
		oc->cause = CAUSE_ATOM;
		*p++ = HEADER_ONE_ATOM | value;
	} else if (goal == TO_SOURCE) {
		oc->cause = CAUSE_SOURCE_ADDRESS;
		p = put_address(p, HEADER_SOURCE_32, value);
	} else {
		oc->cause = CAUSE_EXCEPTION;
		*p++ = HEADER_EXCEPTION;
		*p++ = PERFAUX_EXCEPTION_IRQ << 1 | EXCEPTION_AFTER_CODE;
		p = put_address(p, HEADER_32, value);
	}
	opencsd_send(oc, trace, p - trace);
	if (oc->backend.failed) {
		opencsd_restart(oc);
		flow_gap(flow, PERFAUX_GAP_UNKNOWN, 0);
	}
}
