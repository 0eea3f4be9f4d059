/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each race adds CYCLES events to an open session, and varies their period
 * until enough NMIs have landed in one place. Too few is a failure.
 */
#ifndef PERF_AUX_RACE_H
#define PERF_AUX_RACE_H

#include "place.h"

#define ENOUGH_ONE_SHOTS 25

struct race {
	struct session s;
	enum place place;
	/* The session gets to that place about once in this many ns. */
	__u64 cycle;
	/* Runs for the given time; stroll_for() unless set. */
	void (*workload)(__u64 ns);
	/* The workload starts the leader again after a throttle. */
	bool restarts_itself;
	/* Judges a sample that landed, and says whether it was turned away. */
	bool (*refused)(const struct sample *sample);
	/* For race_aim(): the latest period with which an NMI landed. */
	__u64 landed_at;
};

__u64 race_aim(struct race *race, __u64 low, __u64 high);

/* The NMI takes a sample. */
void race_snapshot(struct race *race);

/* The NMI throttles the group. */
void race_throttle(struct race *race);

/* The NMI pauses or resumes. The session needs a CLOCK event that samples. */
void race_request(struct race *race, bool pause);

/* Sets up a race for each test of a nested call to choose from. */
void race_against_snapshots(struct race *race);
void race_against_pauses(struct race *race);

/* Fails unless the session, resumed if need be, still gives trace. */
void expect_alive(struct session *s);

#endif
