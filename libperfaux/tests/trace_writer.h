/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Writes ETE and ETMv4 packets, choosing at random among the valid forms. */
#ifndef TESTS_TRACE_WRITER_H
#define TESTS_TRACE_WRITER_H

#include "decoding.h"

struct traced_context {
	uint32_t id, vmid;
	uint8_t el;
};

struct trace_writer {
	byte_vec bytes;
	struct perfaux_unit unit;
	uint64_t seed;
	char atoms[40]; /* not yet written, as E and N */
	uint64_t recent[3], timestamp;
	struct traced_context context;
	bool ids_written; /* since the last sync */
};

void write_atom(struct trace_writer *w, bool taken);
void write_flush(struct trace_writer *w);
void write_bytes(struct trace_writer *w, const char *bytes, size_t size);
void write_sync(struct trace_writer *w);
/* @context may be NULL. */
void write_address(struct trace_writer *w, uint64_t addr,
		   const struct traced_context *context);
void write_source_address(struct trace_writer *w, uint64_t addr);
void write_exception(struct trace_writer *w, int number, uint64_t addr,
		     bool at_target);
void write_timestamp(struct trace_writer *w, uint64_t ticks);
/* A cycle count, an event or the like. */
void write_bystander(struct trace_writer *w);

/* Interleaves the sources in CoreSight frames. The first has ID @first_id. */
byte_vec write_frames(const byte_vec *sources, int count, int first_id,
		      uint64_t seed);

#endif
