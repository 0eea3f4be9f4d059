/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * An address space: which image lay where, at one moment. A space that is shared
 * never changes, so any thread may read one. Only the session's counts references.
 */
#ifndef IMAGE_SPACE_H
#define IMAGE_SPACE_H

#include "image/maps.h"

struct space {
	unsigned int refs, nr_changes;
	uint64_t born; /* the time of the exec that made it; else 0 */
	uint64_t changed; /* the latest of that and its mappings' .since */
	/* What it was until code was last replaced, if that is being kept. */
	struct space *older;
	uint64_t older_until;
	struct maps maps;
};

/* All of these take NULL as the empty space. */
struct space *space_get(struct space *space);
void space_put(struct space *space);
const struct mapping *space_find(const struct space *space, uint64_t addr);

/* The space as it was at @time, or NULL if that is no longer known. */
struct space *space_at(struct space *space, uint64_t time);

/* What the spaces of a recording have in common. */
struct spaces {
	bool keep_older;
	size_t *nr_mappings; /* counts those in memory */
};

/* These two replace the caller's reference. They return 0 or -ENOMEM. */
int space_map(struct space **space, const struct record_mmap *mmap,
	      struct image *image, uint64_t time, struct spaces all);
int space_exec(struct space **space, uint64_t time, struct spaces all);

#endif
