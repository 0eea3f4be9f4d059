/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * What the records prove about a sink that CPUs share. A CPU holds the sink from a little
 * after the record of its tracer's start until that tracer stops, which leaves no record.
 * Only a CPU that holds it alone empties it, when it stops or pauses: the driver stops the
 * sink, copies the bytes and then writes the AUX record. Trace is lost with no record
 * in three ways:
 *
 *	drop	The last two CPUs stop at once, and each leaves the sink to the other.
 *	join	A CPU starts while another empties it. A stock driver lets it run on.
 *	stall	The same, but the other is leaving and had nothing to publish. A stock
 *		driver then leaves the sink stopped until some CPU pauses alone.
 *
 * A sample whose trace was lost could take another interrupt at the same address, so we
 * work out the times between which none was.
 */
#ifndef BUFFERS_SINKS_H
#define BUFFERS_SINKS_H

#include "records/record.h"

/* How long after a fragment is published a sample in it may still be timed. */
#define FRAGMENT_SLACK_NS 1000000
/* Stopping a sink and copying a few bytes takes less. */
#define EMPTYING_NS 10000000

/* What is known of the bytes that one emptying published. */
struct emptying {
	uint64_t sure_since; /* they have the trace of every sample from this time on, */
	uint64_t others_until; /* but of other CPUs than the publisher only up to this */
	bool may_have_stalled; /* which .sure_since leaves out of account */
	uint64_t only_run_since; /* if not 0, all the publisher's trace is from after this */
	uint64_t started_at; /* the publisher's last start, or 0 */
	uint64_t other_started_at; /* the last start on another of its CPUs, or 0 */
};

/* The CPU of the last start, its time, and that of the last on any other CPU; or 0. */
struct starts {
	uint32_t cpu;
	uint64_t last, other;
};

/* Zero it, then set .env. */
struct sinks {
	const struct env *env;
	bool has_pauses, cpu_wide; /* of the recording's events */

	struct table sinks; /* by ID; all that are not known count as one */
	struct table holders; /* by CPU */
	struct starts unplaced; /* of CPUs whose sink was not known then */
	uint64_t unsure_until; /* for every sink */
};

/* Takes any record. For one that empties a sink it fills in @out. Returns 0 or -ENOMEM. */
int sinks_update(struct sinks *sinks, const struct record *record,
		 struct emptying *out);
void sinks_free(struct sinks *sinks);

/*
 * The time from which the bytes surely have the trace of every sample on the publisher's CPU,
 * or else on any other, if @nr_cpus wrote them.
 */
uint64_t emptying_sure_since(const struct emptying *emptying, size_t nr_cpus,
			     bool of_publisher);

#endif
