/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Decodes what one AUX record published, into the lanes of its CPUs. */
#ifndef WINDOW_FRAGMENT_H
#define WINDOW_FRAGMENT_H

#include "window/buffer.h"
#include "window/stream.h"
#include "window/waiting.h"

/* How long after a fragment is published a sample in it may still be timed. */
#define FRAGMENT_SLACK_NS 1000000

struct fragment {
	struct buffer *buffer;
	uint64_t offset, end; /* what is left of it */
	uint64_t flags; /* PERF_AUX_FLAG_* */
	uint64_t since, time; /* its trace ran between these */
	uint32_t pid, tid, cpu;
	bool shared; /* among tasks */
};

struct fragment_decoder;

struct fragment_decoder *
fragment_decoder_new(const struct streams_config *config,
		     struct waiting *waiting);
void fragment_decoder_free(struct fragment_decoder *fd);

/*
 * Decodes the next piece of @fragment, and settles the samples that it can.
 * Returns 1 until the fragment is done, then 0; or an error.
 */
int fragment_step(struct fragment_decoder *fd, struct fragment *fragment,
		  struct perfaux_error *err);

#endif
