// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Writes ETE and ETMv4 packets. It shares no table with the decoder. */
#include <string.h>
#include "trace_writer.h"

static uint64_t pick(struct trace_writer *w, uint64_t bound)
{
	return random_below(&w->seed, bound);
}

static void put(struct trace_writer *w, uint8_t byte)
{
	must_push(&w->bytes, byte);
}

static void put_le(struct trace_writer *w, uint64_t value, int size)
{
	for (int i = 0; i < size; i++)
		put(w, value >> 8 * i);
}

static void put_number(struct trace_writer *w, uint32_t value)
{
	for (; value > 0x7f; value >>= 7)
		put(w, value | 0x80);
	put(w, value);
}

/* Writes a packet for the oldest atoms, and returns how many it holds. */
static size_t put_atoms(struct trace_writer *w)
{
	static const struct {
		const char *atoms;
		uint8_t header;
	} patterns[] = {
		{ "NEEEE", 0xf5 }, { "NNNNN", 0xd5 }, { "NENEN", 0xd6 },
		{ "ENENE", 0xd7 }, { "NEEE", 0xdc },  { "NNNN", 0xdd },
		{ "NENE", 0xde },  { "ENEN", 0xdf },
	};
	size_t len = strlen(w->atoms);
	size_t run = min_u64(min_u64(strspn(w->atoms, "E"), len - 1), 23);
	uint8_t header;

	if (run >= 3 && pick(w, 8)) {
		put(w, 0xc0 | (w->atoms[run] == 'N') << 5 | (run - 3));
		return run + 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		size_t count = strlen(patterns[i].atoms);

		if (!strncmp(w->atoms, patterns[i].atoms, count) &&
		    pick(w, 3)) {
			put(w, patterns[i].header);
			return count;
		}
	}
	len = 1 + pick(w, min_u64(len, 3));
	header = len == 1 ? 0xf6 : len == 2 ? 0xd8 : 0xf8;
	for (size_t i = 0; i < len; i++)
		header |= (w->atoms[i] == 'E') << i;
	put(w, header);
	return len;
}

void write_flush(struct trace_writer *w)
{
	while (*w->atoms) {
		const char *rest = w->atoms + put_atoms(w);

		memmove(w->atoms, rest, strlen(rest) + 1);
	}
}

void write_atom(struct trace_writer *w, bool taken)
{
	size_t len = strlen(w->atoms);

	w->atoms[len] = taken ? 'E' : 'N';
	w->atoms[len + 1] = '\0';
	if (len + 2 == sizeof(w->atoms))
		write_flush(w);
}

void write_bytes(struct trace_writer *w, const char *bytes, size_t size)
{
	write_flush(w);
	for (size_t i = 0; i < size; i++)
		put(w, bytes[i]);
}

void write_sync(struct trace_writer *w)
{
	write_bytes(w, "\0\0\0\0\0\0\0\0\0\0\0\x80\x01", 13);
	if (pick(w, 2))
		write_bytes(w, "\x00", 1);
	else /* Cycles are counted, with a threshold of 256. */
		write_bytes(w, "\x09\x01\x80\x02", 4);
	memset(w->recent, 0, sizeof(w->recent));
	w->timestamp = 0;
	w->ids_written = false;
}

struct address_headers {
	uint8_t match, low_bits, half, whole; /* 0 if there is no such form */
};

static void put_address(struct trace_writer *w, uint64_t addr,
			struct address_headers headers)
{
	uint64_t changed = addr ^ w->recent[0];
	int match = 0;

	write_flush(w);
	while (match < 3 && w->recent[match] != addr)
		match++;
	if (headers.match && match < 3 && pick(w, 8)) {
		put(w, headers.match + match);
	} else if (headers.low_bits && changed < 1 << 9 && pick(w, 8)) {
		put(w, headers.low_bits);
		put(w, addr >> 2 & 0x7f);
	} else if (headers.low_bits && changed < 1 << 17 && pick(w, 8)) {
		put(w, headers.low_bits);
		put(w, addr >> 2 | 0x80);
		put(w, addr >> 9);
	} else {
		bool whole = changed >> 32 || !pick(w, 8);

		put(w, whole ? headers.whole : headers.half);
		put(w, addr >> 2 & 0x7f);
		put(w, addr >> 9 & 0x7f);
		put_le(w, addr >> 16, whole ? 6 : 2);
	}
	memmove(w->recent + 1, w->recent, 2 * sizeof(*w->recent));
	w->recent[0] = addr;
}

static void put_context(struct trace_writer *w, const struct traced_context *c)
{
	bool vmid = !w->ids_written || c->vmid != w->context.vmid;
	bool id = !w->ids_written || c->id != w->context.id;

	put(w, c->el | 0x30 | vmid << 6 | id << 7);
	if (vmid)
		put_le(w, c->vmid, w->unit.trcidr2 >> 10 & 31);
	if (id)
		put_le(w, c->id, 4);
	w->context = *c;
	w->ids_written = true;
}

void write_address(struct trace_writer *w, uint64_t addr,
		   const struct traced_context *context)
{
	const struct address_headers plain = { 0x90, 0x95, 0x9a, 0x9d };
	int order = pick(w, 3);

	if (!context) {
		put_address(w, addr, plain);
	} else if (order == 0) {
		put_address(w, addr,
			    (struct address_headers){ 0, 0, 0x82, 0x85 });
		put_context(w, context);
	} else if (order == 1) {
		put_address(w, addr, plain);
		put(w, 0x81);
		put_context(w, context);
	} else {
		write_bytes(w, "\x81", 1);
		put_context(w, context);
		put_address(w, addr, plain);
	}
}

void write_source_address(struct trace_writer *w, uint64_t addr)
{
	put_address(w, addr,
		    (struct address_headers){ 0xb0, 0xb4, 0xb6, 0xb8 });
}

void write_exception(struct trace_writer *w, int number, uint64_t addr,
		     bool at_target)
{
	write_bytes(w, "\x06", 1);
	put(w, number << 1 | (at_target ? 0x40 : 0x01));
	write_address(w, addr, NULL);
}

void write_timestamp(struct trace_writer *w, uint64_t ticks)
{
	uint64_t changed = ticks ^ w->timestamp;
	bool cycles = pick(w, 2);
	int shift = 0;

	write_bytes(w, cycles ? "\x03" : "\x02", 1);
	for (; shift < 56 && changed >> (shift + 7); shift += 7)
		put(w, ticks >> shift | 0x80);
	put(w, ticks >> shift & (shift < 56 ? 0x7f : 0xff));
	if (cycles)
		put_number(w, pick(w, 1 << 12));
	w->timestamp = ticks;
}

void write_bystander(struct trace_writer *w)
{
	bool commits = !(w->unit.trcidr0 & IDR0_COMMOPT);
	int kind = pick(w, w->unit.trcdevarch ? 10 : 8);

	write_flush(w);
	if (kind == 0) { /* cycle count, formats 1 to 3 */
		bool unknown = pick(w, 2);

		put(w, 0x0e | unknown);
		if (commits)
			put_number(w, 0);
		if (!unknown)
			put_number(w, pick(w, 1 << 20));
	} else if (kind == 1 && !commits) {
		put(w, 0x0c);
		put(w, 1 + pick(w, 15));
	} else if (kind == 2 && !commits) {
		put(w, 0x10 + pick(w, 4));
	} else if (kind < 6) { /* ignore, or an event */
		put(w, 0x70 + pick(w, 16));
	} else if (kind == 6) { /* the same context */
		put(w, 0x80);
	} else if (kind == 7) { /* timestamp marker, or exception return */
		put(w, w->unit.trcdevarch ? 0x88 : 0x07);
	} else { /* instrumentation */
		write_bytes(w, "\x09\x01", 2);
		put_le(w, pick(w, UINT64_MAX), 8);
	}
}

struct tagged {
	uint8_t id, byte;
};

/* Writes one frame of @data, which ends in padding. Returns the bytes used. */
static size_t put_frame(byte_vec *out, const struct tagged *data, uint8_t *id)
{
	const struct tagged *next = data;
	uint8_t frame[16] = { 0 };

	for (int i = 0; i < 15; i += 2) {
		bool bit = false;

		if (next->id != *id) {
			*id = next->id;
			frame[i] = *id << 1 | 1;
		} else if (i < 14 && next[1].id != *id) {
			/* An odd byte cannot be an ID, so that goes first. */
			*id = next[1].id;
			frame[i] = *id << 1 | 1;
			bit = true;
		} else {
			frame[i] = next->byte & ~1;
			bit = next++->byte & 1;
		}
		frame[15] |= bit << i / 2;
		if (i < 14)
			frame[i + 1] = next++->byte;
	}
	for (int i = 0; i < 16; i++)
		must_push(out, frame[i]);
	return next - data;
}

byte_vec write_frames(const byte_vec *sources, int count, int first_id,
		      uint64_t seed)
{
	size_t done[8] = { 0 }, left = 0, len;
	VEC(struct tagged) data = { 0 };
	byte_vec out = { 0 };
	uint8_t id = 0;

	for (int i = 0; i < count; i++)
		left += sources[i].len;
	while (left) {
		int i = random_below(&seed, count);
		size_t run =
			1 + random_below(&seed, 2 << random_below(&seed, 7));

		for (; run && done[i] < sources[i].len; run--, left--)
			must_push(&data,
				  (struct tagged){ first_id + i,
						   sources[i].at[done[i]++] });
	}
	len = data.len;
	for (int i = 0; i < 16; i++)
		must_push(&data, (struct tagged){ 0 });
	for (size_t at = 0; at < len;)
		at += put_frame(&out, data.at + at, &id);
	vec_free(&data);
	return out;
}
