/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What running events need from their reader, going by the records they write. */
#ifndef LIVE_UPKEEP_H
#define LIVE_UPKEEP_H

#include "live/hotplug.h"
#include "records/record.h"

#define UPKEEP_TICK_MS 200

/* Set all but the last three. */
struct upkeep {
	const struct events *events;
	struct hotplug *hotplug;
	const struct env *env;
	const struct logger *log;
	struct perfaux_account *account;
	bool pauses; /* the mode is pause and resume */
	bool cpu_wide;
	bool throttle_sticks; /* see plan_fears_throttling() */
	bool flushes; /* someone is waiting to decode the trace */
	bool empties_sinks; /* some are shared, and all their trace is wanted */
	bool told_of_throttle, told_of_truncation, told_of_busy_sink;
};

/* Takes each record of @ring. Returns 1 if it is to be delivered, else 0, or -ENOMEM. */
int upkeep_record(struct upkeep *upkeep, struct ring *ring,
		  const struct record *record);

/* Call it before each batch, with the ticks that have passed since the last. */
int upkeep_before_batch(struct upkeep *upkeep, uint64_t ticks,
			struct perfaux_error *err);
int upkeep_after_batch(struct upkeep *upkeep, struct perfaux_error *err);

#endif
