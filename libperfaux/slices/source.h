/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A source: the bytes that one CPU wrote to a fragment of continuous trace, with all
 * that decoding them needs. Once it is made it never changes.
 */
#ifndef SLICES_SOURCE_H
#define SLICES_SOURCE_H

#include "image/roster.h"
#include "slices/tenures.h"

/* A sample shows which thread was running. */
struct sighting {
	uint64_t time;
	uint32_t tid;
};

struct trace_source {
	struct unit_bytes trace; /* its .unit is .unit */
	struct trace_unit unit;
	uint32_t cpu;
	struct time_conv clock; /* not .valid if timestamps tell us nothing */
	const char *
		no_clock; /* then why a sample cannot be placed, and the remedy */

	uint64_t since, until; /* the trace ran between these times */
	/* A shared sink may have lost the trace of a sample that is not between these. */
	uint64_t sure_since, sure_until;
	uint32_t pid, tid; /* who was running when it was published */
	bool shared; /* other tasks may have run too */
	bool cpu_wide; /* the idle task among them */
	bool shared_sink; /* so more of this CPU's trace may be published later */
	bool ends_at_pause; /* its last run is that of the sample at .until */
	bool lost_start,
		lost_end; /* trace is missing just before it, or after */
	bool may_restart; /* trace may have been off within it, while threads ran */
	bool untimed; /* the times only give the order of each thread's records */
	bool misses_mappings; /* some were not recorded, or their records are lost */

	struct tenures tenures; /* if the records tell whose trace it is */
	struct roster *roster;
	struct space *kernel;
	/* Without task IDs in a shared buffer, only a sample says whose code ran. */
	bool only_samples_wanted;
	VEC(struct sighting) sightings; /* oldest first */
};

/* The thread that ran under the task ID @tid, which may be PERFAUX_NONE. */
static inline uint32_t source_tid(const struct trace_source *source,
				  uint32_t tid)
{
	/* Without CONFIG_PID_IN_CONTEXTIDR every ID is 0. */
	return tid == PERFAUX_NONE || (!tid && !source->cpu_wide) ?
		       source->tid :
		       tid;
}

/* Whether trace with no task ID might be of a process other than the publisher's. */
static inline bool source_has_strangers(const struct trace_source *source)
{
	return source->shared &&
	       (roster_nr_processes(source->roster) > 1 ||
		(source->tid != PERFAUX_NONE &&
		 roster_find(source->roster, source->tid, source->until).pid ==
			 PERFAUX_NONE));
}

/* Why trace of @unit that has no task IDs cannot be given to one task. */
struct reason reason_for_missing_ids(const struct trace_unit *unit);

/*
 * An element of our own, only ever in a source's: the user code from here on is that
 * of the address space at .value, which is a version of process .size's.
 */
#define ELEMENT_SPACE 0x80

#endif
