/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A claim: what an AUX record, and the records before it, say of some bytes of a
 * trace buffer. Above all it bounds when they were written, since trace may have no
 * clock of its own.
 */
#ifndef BUFFERS_CLAIMS_H
#define BUFFERS_CLAIMS_H

#include "buffers/sinks.h"

struct claim {
	uint64_t offset, end;
	uint64_t claimed_through; /* bytes in it and in those queued before it */
	struct aux_traits traits;
	bool overwritten; /* the buffer is a ring, which is copied now and then */
	uint32_t pid, tid, cpu; /* who published it, and where */
	uint64_t until; /* and when; UINT64_MAX if that is unknown */
	/* The trace is no older than this, if the buffer is the CPU's or the thread's. */
	uint64_t since_on_cpu, since_in_thread;
	uint64_t thread_started_at; /* last; a shared sink may have dropped older trace */
	struct emptying emptying; /* if it is of a shared sink, and names a CPU */
	bool followed; /* its publisher has started again since, or taken a sample */
	bool ends_at_pause; /* the sample at .until published it, by pausing */
	bool one_task; /* the records show that only the publisher ran */
	bool joined; /* it stands for several */
};

/* Zero it, then set .env and .sinks.env. */
struct claims {
	const struct env *env;
	struct table tracers; /* by cpu_or_thread() */
	bool per_cpu; /* the buffers are known to be, so threads need no tracer */
	bool shows_switches; /* every change of task on a traced CPU has a record */
	uint64_t first_start; /* of any tracer, or 0 */
	uint32_t first_cpu;
	bool several_cpus; /* have traced */
	struct sinks sinks;
};

/* Takes any record. Returns 1 if it makes a @claim, else 0, or -ENOMEM. */
int claims_update(struct claims *claims, const struct record *record,
		  struct claim *claim);
void claims_free(struct claims *claims);

#endif
