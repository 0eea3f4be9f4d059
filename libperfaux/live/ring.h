/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* One ring that the kernel fills, with its trace buffer if it has one. */
#ifndef LIVE_RING_H
#define LIVE_RING_H

#include <string.h>
#include "records/env.h"

/* Every event has these, so these fields are at fixed places in all records. */
#define RING_SAMPLE_TYPE                                             \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
	 PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

struct ring_sample {
	struct perf_event_header header;
	uint64_t id, ip;
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
	uint64_t period;
};

struct ring_trailer {
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
	uint64_t id;
};

/* It takes the place of the device and the inode. */
static inline void ring_mmap2_set_id(struct mmap2_start *record,
				     const struct build_id *id)
{
	record->map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	memset(record->reserved, 0, sizeof(record->reserved));
	record->id_size = id->size;
	memcpy(record->id, id->bytes, sizeof(record->id));
}

struct ring_lost {
	struct perf_event_header header;
	uint64_t id, lost;
	struct ring_trailer trailer;
};

/* PERF_FORMAT_LOST, from Linux 6.0 */
#define READ_FORMAT_LOST (1U << 4)

#define RING_MAX_RECORD 65536

struct ring {
	int fd; /* of the event that was mapped; not ours to close */
	uint32_t index;
	uint32_t cpu, tid; /* either may be PERFAUX_NONE */

	struct perf_event_mmap_page *page;
	const uint8_t *data, *aux;
	uint64_t page_size, data_size, aux_size;
	bool drains_aux; /* or else the kernel overwrites it */
	/* As in struct machine_cpu. For a thread's ring, any but 0 if it may meet one. */
	uint32_t shared_sink;

	/* How far we have read. ring_release() tells the kernel. */
	uint64_t tail, aux_tail;
	/* For merge.c: how far a batch must go, and how far it may. */
	uint64_t due, aux_due, head;

	/* A flight recorder's is written backwards, over its oldest records. */
	bool keeps_newest;
	bool moves_tail; /* its trace buffer is not overwritten: see flight_buffer.h */
	uint64_t tended_at; /* ring_written() then */
	/* ring_written() before and after its tracers last went off. */
	uint64_t frozen_at, stopped_at;
	uint64_t all_off_at; /* ring_written() in the last capture, when all were off */
	/* A tracer may have gone off with no record: since they last came on; before this. */
	bool stopped_silently;
	uint64_t unsure_until;

	/* For upkeep.c. */
	struct table
		resumed; /* the threads whose tracers are between a resume and a pause */
	uint64_t waiting_ticks;
	uint8_t revivals;
	uint8_t nr_published; /* times since the last tick, up to 2 */
};

/* These two return 0 or -errno. Set .keeps_newest first. */
int ring_map(struct ring *ring, int fd, uint64_t page_size, uint64_t size);
int ring_map_aux(struct ring *ring, uint64_t size, bool drain);
void ring_unmap(struct ring *ring);

/* How far the kernel has written. A ring that .keeps_newest has nothing to read. */
uint64_t ring_head(const struct ring *ring);
uint64_t ring_aux_head(const struct ring *ring);

/* For a ring that .keeps_newest: the bytes so far, and the last record's time or 0. */
uint64_t ring_written(const struct ring *ring);
uint64_t ring_newest_time(const struct ring *ring);

/* Whether its records since .tended_at, which moves on, tell of a tracer that failed. */
bool ring_shows_failure(struct ring *ring);
/* Whether a tracer has started since .stopped_at, and may have changed what we read. */
bool ring_shows_start(const struct ring *ring);

/* Copies @size bytes from @offset on, out of a ring or buffer of @area_size. */
void ring_copy_out(void *to, const uint8_t *area, uint64_t area_size,
		   uint64_t offset, uint64_t size);

/* The time of the record at .tail. */
uint64_t ring_time(const struct ring *ring);

/*
 * The record at .tail, copied to @scratch if it wraps, which has room for
 * RING_MAX_RECORD bytes. NULL if it does not end by .head.
 */
const struct perf_event_header *ring_record(const struct ring *ring,
					    void *scratch);

/* Lets the kernel reuse what has been read. */
void ring_release(struct ring *ring);

/* False if the kernel does not say how its clock follows the counter. */
bool ring_time_conv(const struct ring *ring,
		    struct perf_record_time_conv *conv);

#endif
