/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* One perf record, parsed. It points into memory that its source owns. */
#ifndef RECORDS_RECORD_H
#define RECORDS_RECORD_H

#include "records/env.h"

/* Where a field is in a sample, or would be if it were there. */
struct span {
	uint32_t start, end;
};

struct record_sample {
	uint64_t ip, period;
	const uint64_t *callchain; /* as recorded, with context markers */
	size_t nr_callchain;
	const struct perf_branch *branches;
	size_t nr_branches;
	const uint8_t *aux; /* the window */
	size_t aux_size;
	struct span callchain_span, branches_span, aux_span;
};

enum code_kind {
	CODE_FILE,
	CODE_ANONYMOUS,
	CODE_VDSO,
	CODE_JITTED, /* in a JIT's log, or a file that `perf inject --jit` made of it */
	CODE_PATCHED, /* kernel text that no longer has the bytes of its image */
};

/* PERF_RECORD_MMAP and PERF_RECORD_MMAP2 */
struct record_mmap {
	uint32_t pid, tid;
	uint64_t start, size, offset;
	const char *path;
	/* From a live recording: a path to the very file, which lasts as the source does. */
	const char *stand_in;
	struct build_id build_id;
	enum code_kind kind;
	bool executable, kernel;
};

/* Of user code, by the path and the build ID that its mapping has. */
enum code_kind kind_of_code(const struct record_mmap *mmap);

struct record_comm {
	uint32_t pid, tid;
	const char *name;
	bool exec;
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
struct record_task {
	uint32_t pid, ppid, tid, ptid;
};

/* PERF_RECORD_TEXT_POKE: the kernel has changed its own code. */
struct record_poke {
	uint64_t start, size;
};

/* PERF_RECORD_AUX: the kernel has published this stretch of trace. */
struct record_aux {
	uint64_t offset, size, flags;
};

/* PERF_RECORD_AUXTRACE: the bytes. The record's .cpu or .tid names the buffer. */
struct record_trace {
	uint64_t offset, size;
	const uint8_t *bytes;
};

struct record {
	const struct perf_event_header *header; /* the record as it is stored */
	uint32_t type;
	const struct event *event; /* NULL if it does not say */
	/* From the sample or its trailer; else PERFAUX_NONE, and time 0. */
	uint32_t pid, tid, cpu;
	uint64_t time;
	uint64_t id; /* of its event, if there are several; else 0 */
	union {
		struct record_sample sample;
		struct record_mmap mmap;
		struct record_comm comm;
		struct record_task task;
		struct record_poke poke;
		struct record_aux aux;
		struct record_trace trace;
		uint64_t lost; /* PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES */
	};
};

/*
 * Parses a whole, 8-byte aligned record. Leaves .trace.bytes NULL. -ENOENT for a
 * sample of no known event, and -EBADMSG for a record that is malformed.
 */
int record_parse(struct record *record, const struct env *env,
		 const struct perf_event_header *header,
		 struct perfaux_error *err);

/* Adds a delivered record to .lost or .throttled, if it is one of those. */
void record_account(const struct record *record,
		    struct perfaux_account *account);

/* Whether it says that the sample before it got zeros, since others had its sink. */
static inline bool record_says_sink_was_busy(const struct record *record,
					     const struct env *env)
{
	return record->type == PERF_RECORD_AUX && !record->aux.size &&
	       record->aux.flags & PERF_AUX_FLAG_COLLISION && env->format &&
	       env->format->aux_traits(record->aux.flags).interleaved;
}

/* A start at the end of a throttle has no record of its own, and any may be lost. */
static inline bool record_may_start_tracer(const struct record *record)
{
	return record->type == PERF_RECORD_ITRACE_START ||
	       record->type == PERF_RECORD_UNTHROTTLE ||
	       record->type == PERF_RECORD_LOST;
}

/* A table key for the CPU, or for the thread where no CPU is named. */
static inline uint64_t cpu_or_thread(uint32_t cpu, uint32_t tid)
{
	return cpu == PERFAUX_NONE ? 1ULL << 32 | tid : cpu;
}

/* The most words that a trailer has. */
#define RECORD_TRAILER_MAX 6

/*
 * Writes what the kernel would put at the end of @record, from its .event (with
 * that event's first ID), .pid, .tid, .time and .cpu. Returns the size in bytes.
 */
size_t record_put_trailer(void *to, const struct record *record);

#endif
