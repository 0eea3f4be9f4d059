/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * struct perfaux: a source of records, and the queue of samples that they have
 * become. intake.c fills the queue, and deliver.c empties it in order.
 */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "records/source.h"
#include "session/account.h"
#include "session/pool.h"
#include "window/lane.h"
#include "window/scope.h"
#include "window/stream.h"

struct perfaux {
	struct perfaux_opts opts; /* with defaults, and our own strings */
	struct logger log;
	int owner; /* our PID; another means that the host has forked */
	struct source *source;
	/* Until the caller hears so: one that samples itself always has more. */
	bool idle;
	bool ended; /* the source has no more, or has failed */
	struct perfaux_error failure; /* .code is 0 until something fails */
	bool broken; /* it was not the source, so the queue is of no use */
	bool started;

	struct image_store *images;
	struct tasks tasks;
	struct scope scope;
	uint64_t sequence; /* stands in for time in a recording without it */

	struct worker worker;
	struct pool *pool;
	struct streams *streams;
	struct callchain carried[NR_LANES];

	struct job_queue queue;
	struct job_queue ahead; /* finished jobs that need not wait their turn */
	struct job *current; /* what the caller is looking at */
	struct job_queue spare;
	size_t held; /* bytes of history in the jobs that are in use */

	bool keep_records; /* for the injector */
	perfaux_element_fn *elements; /* for perfaux_decode_file() */

	struct losses losses;
	struct perfaux_account account;
	struct perfaux_location location;
};

/* Checks a caller's options, and fills in the defaults. */
int session_opts(struct perfaux_opts *opts, const struct perfaux_opts *theirs,
		 struct perfaux_error *err);

/* Seconds on the monotonic clock. */
double session_now(void);

/* NULL when memory runs out. */
struct job *session_job(struct perfaux *pa);
void session_recycle(struct perfaux *pa, struct job *job);
/* Counts the history that @job holds now. */
void session_weigh(struct perfaux *pa, struct job *job);

enum perfaux_mode session_mode(struct perfaux *pa);

/* Learns from a record, and queues what is to be delivered of it. */
int session_intake(struct perfaux *pa, struct record *record,
		   struct perfaux_error *err);

/* Makes .current the next job. Returns as perfaux_next() does. */
int session_advance(struct perfaux *pa, struct perfaux_error *err);

#endif
