// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "decode/atoms.h"
#include "decode/opencsd/speculation.h"

#define CORRECTABLE 0x1 /* an atom, with nothing awkward after it */
#define HAS_ADDRESS 0x2
#define HAS_TIMESTAMP 0x4 /* which outlives a cancel */

static void push(struct in_flight *f, const struct protocol *protocol,
		 uint8_t waypoint, unsigned int count)
{
	f->depth = min_u64(f->depth + count,
			   min_u64(protocol->max_speculation, UINT8_MAX));
	f->after_source += count;
	while (count--)
		f->waypoints[++f->top] = waypoint;
}

static void follow(struct in_flight *f, uint8_t with)
{
	if (f->waypoints[f->top] & HAS_ADDRESS)
		f->waypoints[f->top] &= ~CORRECTABLE;
	f->waypoints[f->top] |= with;
}

static void commit(struct in_flight *f, uint32_t count)
{
	f->depth -= min_u64(count, f->depth);
}

static bool cancel(struct in_flight *f, uint32_t count)
{
	if (f->has_source && count > f->after_source)
		return false;
	f->after_source -= count;
	for (; count && f->depth; count--, f->depth--)
		if (f->waypoints[f->top--] & HAS_TIMESTAMP)
			follow(f, HAS_TIMESTAMP);
	return true;
}

static bool resolve(struct in_flight *f, const struct protocol *protocol,
		    const uint8_t *p)
{
	static const uint8_t atoms[4] = { 0, 1, 2, 1 };
	uint32_t count;

	if (*p == HEADER_COMMIT) {
		commit(f, packet_number(p + 1));
		return true;
	}
	if (*p < HEADER_MISPREDICT) { /* cancel, format 1 */
		count = packet_number(p + 1);
		if (!(*p & 1))
			return cancel(f, count);
	} else if (*p < 0x38) { /* mispredict, or cancel format 2 */
		push(f, protocol, CORRECTABLE, atoms[*p & 3]);
		count = *p >> 2 & 1;
	} else { /* cancel, format 3 */
		push(f, protocol, CORRECTABLE, *p & 1);
		count = (*p >> 1 & 3) + 2;
	}
	if (!cancel(f, count) || !f->depth ||
	    !(f->waypoints[f->top] & CORRECTABLE))
		return false;
	f->waypoints[f->top] &= ~HAS_ADDRESS;
	return true;
}

bool in_flight_admit(struct in_flight *f, const struct protocol *protocol,
		     const uint8_t *p)
{
	switch (packet_types[*p].kind) {
	case PACKET_TRACE_INFO: /* It reads only the first. */
		if (!f->begun && packet_speculation(p))
			return false;
		f->begun = true;
		break;
	case PACKET_ATOMS:
		push(f, protocol, CORRECTABLE,
		     31 - __builtin_clz(packet_atoms[*p]));
		break;
	case PACKET_EXCEPTION:
		if (EXCEPTION_NUMBER(p[1]) == EXCEPTION_TRANSACTION_FAILED)
			return !protocol->max_speculation;
		push(f, protocol, 0, 1);
		break;
	case PACKET_SOURCE_ADDRESS:
		push(f, protocol, 0, 1);
		f->has_source = true;
		f->after_source = 0;
		break;
	case PACKET_ADDRESS:
	case PACKET_ADDRESS_CONTEXT:
		follow(f, HAS_ADDRESS);
		break;
	case PACKET_TIMESTAMP:
		follow(f, HAS_TIMESTAMP);
		break;
	case PACKET_CONTEXT:
	case PACKET_TRACE_ON:
		follow(f, 0);
		break;
	case PACKET_CYCLE_COUNT:
		commit(f, packet_commits(protocol, p));
		break;
	case PACKET_RESOLUTION:
		return resolve(f, protocol, p);
	case PACKET_TRANSACTION:
		f->depth = 0;
		break;
	case PACKET_Q:
		return !protocol->max_speculation;
	}
	return true;
}
