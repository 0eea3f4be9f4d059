// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Has OpenCSD walk AArch32 code. We go on reading the packets and keeping the
 * return stack, and write OpenCSD a trace of its own, a waypoint at a time. So
 * a change of instruction set needs no sync, and loses and repeats nothing.
 */
#include <stdlib.h>
#include "decode/native/native.h"
#include "decode/opencsd/opencsd.h"

#define CONFIG_RETURN_STACK 0x1000

static bool start_guide(struct native *native)
{
	struct flow *flow = native->backend.flow;
	struct perfaux_unit unit = native->unit;
	struct opencsd *oc;

	if (!native->fallback) {
		if (!native->warned)
			note(&flow->log,
			     "the native decoder skips AArch32 code: use the auto or opencsd decoder");
		native->warned = true;
		flow_gap(flow, PERFAUX_GAP_UNKNOWN, 0);
		return false;
	}
	oc = calloc(1, sizeof(*oc));
	if (!oc) {
		flow->error = -ENOMEM;
		return false;
	}
	oc->backend.flow = flow;
	oc->in_step = true;
	unit.trcconfigr &= ~CONFIG_RETURN_STACK;
	flow->error = opencsd_open(oc, &unit, NULL, NULL);
	if (flow->error) {
		free(oc);
		return false;
	}
	native->guide = oc;
	return true;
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

static void guide(struct native *native, enum opencsd_cause cause,
		  const uint8_t *packet, size_t size)
{
	struct flow *flow = native->backend.flow;
	uint8_t trace[PACKET_MAX], *p = trace;
	struct opencsd *oc;

	if (flow->error || (!native->guide && !start_guide(native)))
		return;
	oc = native->guide;
	if (!oc->started) {
		*p++ = HEADER_TRACE_INFO;
		*p++ = 0;
	}
	/* The context also has OpenCSD drop the code that it has cached. */
	if (flow->place == PLACE_KNOWN) {
		p = put_address(p, HEADER_32_CONTEXT, flow->pc);
		*p++ = 0;
	}
	p = mempcpy(p, packet, size);
	oc->cause = cause;
	opencsd_send(oc, trace, p - trace);
	if (oc->backend.failed) {
		opencsd_restart(oc);
		flow_gap(flow, PERFAUX_GAP_UNKNOWN, 0);
	}
}

void aarch32_atom(struct native *native, bool taken)
{
	guide(native, CAUSE_ATOM, &(uint8_t){ HEADER_ONE_ATOM | taken }, 1);
}

void aarch32_to_source(struct native *native, uint64_t source)
{
	uint8_t packet[5];

	put_address(packet, HEADER_SOURCE_32, source);
	guide(native, CAUSE_SOURCE_ADDRESS, packet, sizeof(packet));
}

void aarch32_to_exception(struct native *native, uint64_t addr)
{
	uint8_t packet[7] = { HEADER_EXCEPTION, PERFAUX_EXCEPTION_IRQ << 1 |
							EXCEPTION_AFTER_CODE };

	put_address(packet + 2, HEADER_32, addr);
	guide(native, CAUSE_EXCEPTION, packet, sizeof(packet));
}

void aarch32_restart(struct native *native)
{
	if (native->guide)
		opencsd_restart(native->guide);
}

void aarch32_free(struct native *native)
{
	if (native->guide)
		opencsd_close(native->guide);
	free(native->guide);
}
