/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Threads that decode payloads. The session's own thread is one of them. */
#ifndef SESSION_POOL_H
#define SESSION_POOL_H

#include "session/job.h"

struct pool;

/*
 * Starts @opts->threads - 1 threads, which take no signals, or as many as the
 * system allows. NULL when memory runs out.
 */
struct pool *pool_new(const struct perfaux_opts *opts,
		      const struct logger *log);
/* Abandons the jobs that have not been started. */
void pool_free(struct pool *pool);

void pool_add(struct pool *pool, struct job *job);
/* Decodes other jobs with @worker until @job is done. Sets @job->error. */
void pool_wait(struct pool *pool, struct job *job, struct worker *worker);

#endif
