/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The window in an AUX sample's payload. */
#ifndef WINDOW_PAYLOAD_H
#define WINDOW_PAYLOAD_H

#include "image/tasks.h"
#include "window/code.h"

/* What decoding takes. Each thread has its own. */
struct payload_decoder;

/* Only the session's own thread may pass @log. */
struct payload_decoder *payload_decoder_new(const struct perfaux_opts *opts,
					    const struct logger *log);
void payload_decoder_free(struct payload_decoder *pd);

struct payload {
	const uint8_t *bytes;
	size_t size;
	struct perfaux_unit unit;
	/* To find other tasks' code too, on the session's thread; else NULL. */
	const struct tasks *tasks;
};

bool payload_is_empty(const uint8_t *bytes, size_t size);

/*
 * Decodes all of @payload into @window, neither pinned nor trimmed, which lasts
 * until the next call. If there is nothing to decode, .limit says why.
 */
int payload_decode(struct payload_decoder *pd, const struct payload *payload,
		   const struct anchor *anchor, struct window *window,
		   struct perfaux_error *err);

/* Cuts such a window to @anchor's own. Returns false, with .limit set, if none. */
bool payload_cut(struct window *window, const struct payload *payload,
		 const struct anchor *anchor);

/* For a struct elements that keeps everything. */
int elements_grow(struct elements *elements);

#endif
