/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Joins a sample's callchain to its window. */
#ifndef PROFILE_CALLERS_H
#define PROFILE_CALLERS_H

#include <sys/types.h>
#include "window.h"

/*
 * Fills in window->stack, and adds to window->callers those beyond the window
 * that are certain. The window ends at index @leaf of the callchain; with -1 it
 * does not lead there.
 */
void callers_join(struct window *window, struct places *places,
		  const struct perfaux_sample *sample, ssize_t leaf);

#endif
