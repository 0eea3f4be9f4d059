/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Which pauses end a run: the trace since a resume. Every sample of a pausing event is a
 * pause, even while the trace is off, and no record says whether it was. With no clock that
 * decides whose each run is, so we work it out from the pauses and resumes before.
 */
#ifndef WINDOW_PAUSES_H
#define WINDOW_PAUSES_H

#include "window/scope.h"

/* Those of one CPU, or of one thread if samples name no CPU. Zero it at first. */
struct pause_state {
	bool resumed, paused; /* as far as recorded samples show */
	/* The time, address and thread of the last that did either. */
	uint64_t toggled_at, toggled_ip;
	uint32_t toggled_by;
	uint64_t nr_losses; /* the scope's, at the last pause */
	uint64_t last_pause_ip, last_pause_at; /* as in struct anchor */
};

/* Takes any sample, and fills in what @anchor says of pauses. Set its .started_at first. */
void pauses_follow(struct scope *scope, struct pause_state *state,
		   struct anchor *anchor, const struct record *record);

#endif
