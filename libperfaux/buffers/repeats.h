/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Frames that a stock kernel publishes twice. Its driver stops a shared sink to empty
 * it. If another CPU starts to trace before the first has let go, the sink stays stopped.
 * What is traced then is lost, and the last to stop publishes the old frames again.
 */
#ifndef BUFFERS_REPEATS_H
#define BUFFERS_REPEATS_H

#include "buffers/fragments.h"

/* A zeroed one is empty. */
struct repeats {
	struct table last; /* what each CPU published last */
};

/* Takes each fragment of a shared sink, in order. Returns 1 for a repeat, 0 or -ENOMEM. */
int repeats_check(struct repeats *repeats, const struct env *env,
		  const struct fragment *fragment);
void repeats_free(struct repeats *repeats);

#endif
