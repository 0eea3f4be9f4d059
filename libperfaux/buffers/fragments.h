/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Puts together the trace that lies in AUX buffers, apart from the samples. Its bytes
 * come in AUXTRACE records, and the kernel's AUX records say what they are; either may
 * come first. A fragment is an unbroken run of the bytes that one AUX record
 * published. Trace was off between two fragments, so each is decoded afresh.
 */
#ifndef BUFFERS_FRAGMENTS_H
#define BUFFERS_FRAGMENTS_H

#include "buffers/claims.h"

struct fragment {
	uint8_t *bytes; /* the caller frees them */
	size_t size;
	struct aux_traits traits;
	uint32_t buffer_tid; /* whose buffer it is in; PERFAUX_NONE for a CPU's */
	bool per_cpu;
	uint32_t pid, tid, cpu; /* who published it, and where */
	uint64_t since, until; /* its trace ran between these times */
	/* These three are as in struct claim. */
	uint64_t thread_started_at;
	struct emptying emptying;
	bool ends_at_pause;
	bool one_task; /* the records show that only the publisher ran */
	bool joined; /* it may hold what several AUX records published */
};

struct buffer;

/* Fills in all but the bytes. */
void fragment_describe(struct fragment *fragment, const struct buffer *buffer,
		       const struct claim *claim);

enum input_state {
	INPUT_FLOWING,
	INPUT_IDLE, /* no record is on its way for now */
	INPUT_ENDED,
};

struct fragments;

/* Bytes that go into no fragment are added to @dropped. NULL when memory runs out. */
struct fragments *fragments_new(const struct env *env,
				struct byte_account *dropped);
void fragments_free(struct fragments *fragments);

/* Takes any record. */
int fragments_update(struct fragments *fragments, const struct record *record,
		     struct perfaux_error *err);

/*
 * Returns 1 with the next fragment, once its bytes and the samples in it have come;
 * 0 if there is none yet; or -ENOMEM.
 */
int fragments_next(struct fragments *fragments, enum input_state input,
		   struct fragment *fragment);

/* At the end: tells @log, once, of trace that never reached the recording. */
void fragments_note_losses(struct fragments *fragments,
			   const struct logger *log);

#endif
