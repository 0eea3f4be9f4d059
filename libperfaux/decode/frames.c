// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * A frame's odd bytes are data. An even byte with bit 0 set is a new source ID;
 * otherwise it is data whose bit 0 is in the frame's last byte. For an ID, that
 * bit says that the next byte still belongs to the old source.
 */
#include "decode/bytes.h"
#include "decode/frames.h"

#define FRAME_DATA (FRAME_SIZE - 1)
#define FRAME_SYNC 0x7fffffffU /* may stand between frames */
#define ID_BITS 0x0001000100010001ULL

/* SSE2 on x86-64, Advanced SIMD on arm64, and plain code elsewhere. */
typedef uint8_t frame_vector __attribute__((vector_size(FRAME_SIZE)));

static void flush(struct frames *f)
{
	if (f->streams[f->id] && f->nr_data)
		stream_feed(f->streams[f->id], f->data, f->nr_data);
	f->nr_data = 0;
}

static void switch_source(struct frames *f, uint8_t id)
{
	if (id != f->id)
		flush(f);
	f->id = id;
}

static void unpack_data(uint8_t *data, const uint8_t *frame)
{
	const frame_vector bit = { 1,  0, 2,  0, 4,  0, 8,   0,
				   16, 0, 32, 0, 64, 0, 128, 0 };
	frame_vector bytes;

	memcpy(&bytes, frame, sizeof(bytes));
	bytes |= (frame_vector)((bit & frame[FRAME_DATA]) != 0) & 1;
	memcpy(data, &bytes, sizeof(bytes));
}

static void unpack_mixed(struct frames *f, const uint8_t *frame)
{
	for (int i = 0; i < FRAME_DATA; i += 2) {
		uint8_t bit = frame[FRAME_DATA] >> i / 2 & 1;
		bool is_id = frame[i] & 1;

		if (!is_id)
			f->data[f->nr_data++] = frame[i] | bit;
		else if (!bit)
			switch_source(f, frame[i] >> 1);
		if (i + 1 < FRAME_DATA)
			f->data[f->nr_data++] = frame[i + 1];
		if (is_id && bit)
			switch_source(f, frame[i] >> 1);
	}
}

/* Linux writes a whole frame of syncs where its buffer has lost trace. */
static size_t unpack_sync(struct frames *f, const uint8_t *frame)
{
	for (int i = 4; i < FRAME_SIZE; i += 4)
		if (load_le32(frame + i) != FRAME_SYNC)
			return 4;
	switch_source(f, 0);
	for (int id = 0; id < NR_TRACE_IDS; id++)
		if (f->streams[id])
			stream_lose(f->streams[id]);
	return FRAME_SIZE;
}

/* Returns the bytes used. */
static inline size_t unpack(struct frames *f, const uint8_t *frame)
{
	if (f->nr_data > sizeof(f->data) - FRAME_SIZE)
		flush(f);
	if (!((load_le64(frame) | load_le64(frame + 8)) & ID_BITS)) {
		unpack_data(f->data + f->nr_data, frame);
		f->nr_data += FRAME_DATA;
	} else if (load_le32(frame) == FRAME_SYNC) {
		return unpack_sync(f, frame);
	} else {
		unpack_mixed(f, frame);
	}
	return FRAME_SIZE;
}

void frames_feed(struct frames *f, const uint8_t *trace, size_t size)
{
	const uint8_t *end = trace + size;

	while (trace < end) {
		size_t more, used;

		while (!f->nr_held && end - trace >= FRAME_SIZE)
			trace += unpack(f, trace);

		more = min_u64(end - trace, FRAME_SIZE - f->nr_held);
		memcpy(f->held + f->nr_held, trace, more);
		f->nr_held += more;
		trace += more;
		if (f->nr_held == FRAME_SIZE) {
			used = unpack(f, f->held);
			f->nr_held -= used;
			memmove(f->held, f->held + used, f->nr_held);
		}
	}
	flush(f);
}

void frames_reset(struct frames *f)
{
	f->id = 0;
	f->nr_held = 0;
}
