/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Trace that lies in AUX buffers, apart from the samples: continuous trace, and
 * pause and resume.
 *
 * Each AUX record publishes a fragment. Fragments are decoded afresh, one at a
 * time and a piece at a time, once their bytes and their samples have come.
 */
#ifndef WINDOW_STREAM_H
#define WINDOW_STREAM_H

#include "image/tasks.h"
#include "window/window.h"

struct streams;

/* A window from a stream, or the lack of one. */
struct stream_window {
	/* A sample that was waiting, or else a stand-in that lasts for the call. */
	struct anchor *anchor;
	bool synthetic;
	struct window *window; /* NULL if there is none */
	struct reason why; /* there is none */
	uint32_t lane; /* below NR_LANES, or PERFAUX_NONE */
	bool follows; /* it starts where that lane's last window ended */
};

struct streams_config {
	const struct env *env;
	const struct tasks *tasks;
	const struct perfaux_opts *opts;
	/* Either or both. They return 0 or a negative errno. */
	int (*window)(void *arg, const struct stream_window *window);
	perfaux_element_fn *elements;
	/* Hears of each address that had no code. */
	int (*no_code)(void *arg, const struct reason *reason);
	void *arg;
};

struct streams *streams_new(const struct streams_config *config);
void streams_free(struct streams *streams);

/* Takes any record. */
int streams_update(struct streams *streams, const struct record *record,
		   struct perfaux_error *err);

/* The window callback will have @anchor exactly once. */
void streams_wait(struct streams *streams, struct anchor *anchor);

/*
 * Once streams_step() has no work: settles the @oldest sample that waits, or one
 * that is before it in line, as having no trace.
 */
int streams_give_up(struct streams *streams, const struct anchor *oldest);

enum streams_input {
	STREAMS_FLOWING,
	STREAMS_IDLE, /* no record is on its way for now */
	STREAMS_ENDED,
};

/* Does a bounded piece of work. Returns 1, 0 if there is none, or an error. */
int streams_step(struct streams *streams, enum streams_input input,
		 struct perfaux_error *err);

#endif
