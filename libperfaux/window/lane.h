/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * One CPU's part of one unbroken stretch of continuous trace, cut into a window
 * for each sample that falls in it.
 */
#ifndef WINDOW_LANE_H
#define WINDOW_LANE_H

#include "window/window.h"

struct lane;

struct lane_ops {
	/* @window is NULL if @anchor has none, and then @why is set. */
	int (*sample)(struct lane *lane, struct anchor *anchor,
		      struct window *window, const struct reason *why);
	/* Trace of one thread that leads to no sample. @tid may be unknown. */
	int (*unclaimed)(struct lane *lane, struct window *window,
			 uint32_t tid);
};

struct lane {
	const struct lane_ops *ops;
	void *arg;
	uint32_t index; /* below NR_LANES, and unique among those in use */
	uint32_t cpu;
	uint32_t trcconfigr;
	const struct time_conv *clock; /* NULL if timestamps tell us nothing */
	uint32_t published_by; /* the TID in the AUX record */
	uint64_t published_at;
	uint64_t since; /* what no window has taken ran after this time */
	bool shared_sink; /* so more of this CPU's trace may be published later */
	bool truncated; /* trace stopped some time before it was published */
	struct anchor *waiting; /* oldest first */

	/* For the callbacks. */
	bool follows; /* this window starts where the lane's last one ended */
	uint64_t time; /* of the last timestamp before the window's end */

	VEC(struct perfaux_element) elements;
	size_t head; /* the first that no window has taken */
	size_t scanned; /* no timestamp before it is later than .waiting */
	uint64_t scanned_time; /* the last of those; 0 if there is none */
	uint32_t tid; /* who ran at .head */
	struct anchor *passed, **passed_tail; /* to be sought in other trace */
};

#define NR_LANES 128 /* one for each trace ID */

/* Readies a lane whose fields down to .waiting are set. */
void lane_start(struct lane *lane);
/* Cuts windows from what has been added to .elements. */
int lane_advance(struct lane *lane);
/* There is no more. Leaves in .waiting the samples that are still unsettled. */
int lane_finish(struct lane *lane);

#endif
