/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * An address space: which image lay where, at one moment. A space that is shared
 * never changes, so any thread may read one. Only the session's counts references.
 */
#ifndef IMAGE_SPACE_H
#define IMAGE_SPACE_H

#include "image/image.h"

struct mapping {
	uint64_t start, end; /* what later mappings have left of it */
	uint64_t map_start, map_offset; /* as it was made */
	struct image *image;
	/* When, and by which thread, it took the place of other code; else 0. */
	uint64_t since;
	uint32_t tid;
};

struct space {
	unsigned int refs;
	uint64_t born; /* the time of the exec that made it; else 0 */
	uint64_t changed; /* the latest of that and its mappings' .since */
	/* What it was until code was last replaced, if that is being kept. */
	struct space *older;
	uint64_t older_until;
	VEC(struct mapping) maps; /* in address order */
};

/* All of these take NULL as the empty space. */
struct space *space_get(struct space *space);
void space_put(struct space *space);
const struct mapping *space_find(const struct space *space, uint64_t addr);

/* The space as it was at @time, or NULL if that is no longer known. */
struct space *space_at(struct space *space, uint64_t time);

/* These two replace the caller's reference. They return 0 or -ENOMEM. */
int space_map(struct space **space, const struct record_mmap *mmap,
	      struct image *image, uint64_t time, bool keep_older);
int space_exec(struct space **space, uint64_t time, bool keep_older);

#endif
