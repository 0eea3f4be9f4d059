/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Code for trace that is decoded after the fact, when its process may have mapped
 * other things. Context IDs say whose code, and timestamps say as of when.
 */
#ifndef WINDOW_DATED_CODE_H
#define WINDOW_DATED_CODE_H

#include "image/tasks.h"
#include "window/code.h"

struct moment {
	uint32_t pid, tid;
	uint64_t time; /* at or before the trace in question */
	bool exact; /* the thread has not entered the kernel since */
};

/* The address space that ran then, or NULL if that is in doubt. */
struct space *dated_space(const struct tasks *tasks,
			  const struct moment *moment);

/* Like code_lookup(). Where there is none, @why says why. */
int dated_code_lookup(struct code_finder *finder, const struct tasks *tasks,
		      const struct moment *moment,
		      const struct perfaux_context *context, uint64_t addr,
		      struct perfaux_code *code, struct reason *why);

#endif
