// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "image/space.h"

#define MAX_OLDER 1024

struct space *space_get(struct space *space)
{
	if (space)
		space->refs++;
	return space;
}

void space_put(struct space *space)
{
	while (space && !--space->refs) {
		struct space *older = space->older;

		maps_free(&space->maps);
		free(space);
		space = older;
	}
}

const struct mapping *space_find(const struct space *space, uint64_t addr)
{
	const struct mapping *map = space ? maps_after(&space->maps, addr) :
					    NULL;

	return map && map->start <= addr ? map : NULL;
}

struct space *space_at(struct space *space, uint64_t time)
{
	while (space && space->older_until > time)
		space = space->older;
	return space;
}

/* A copy for the caller alone. */
static struct space *copy_of(const struct space *old, struct spaces all)
{
	struct space *space = calloc(1, sizeof(*space));

	if (!space)
		return NULL;
	space->maps.nr_held = all.nr_mappings;
	if (old) {
		*space = *old;
		space->maps = maps_copy(&old->maps);
		space_get(old->older);
	}
	space->refs = 1;
	return space;
}

static void set_older(struct space *space, struct space *older, uint64_t until)
{
	space_put(space->older);
	space->older = space_get(older);
	space->older_until = until;
	/* Finding the end of the list takes long, so it is cut only now and then. */
	if (++space->nr_changes % (MAX_OLDER / 16))
		return;
	for (int i = 0; older && i < MAX_OLDER; i++)
		older = older->older;
	if (older) {
		space_put(older->older);
		older->older = NULL;
	}
}

static bool same_code(const struct mapping *a, const struct mapping *b)
{
	return a->image == b->image &&
	       a->map_start - a->map_offset == b->map_start - b->map_offset;
}

/* Whether @map covers other code. It inherits the age of any that it repeats. */
static bool replaces(const struct space *space, struct mapping *map)
{
	if (!space)
		return false;
	for (const struct mapping *old = maps_after(&space->maps, map->start);
	     old && old->start < map->end;
	     old = maps_after(&space->maps, old->end)) {
		if (!same_code(old, map))
			return true;
		if (old->since > map->since) {
			map->since = old->since;
			map->tid = old->tid;
		}
	}
	return false;
}

int space_map(struct space **space, const struct record_mmap *mmap,
	      struct image *image, uint64_t time, struct spaces all)
{
	struct mapping map = {
		.start = mmap->start,
		.end = mmap->start + min_u64(mmap->size, ~mmap->start),
		.map_start = mmap->start,
		.map_offset = mmap->offset,
		.image = image,
	};
	struct space *old = *space;
	bool replacing;

	if (map.start == map.end)
		return 0;
	replacing = replaces(old, &map);
	if (replacing) {
		map.since = time;
		map.tid = mmap->tid;
	}
	if (!old || old->refs > 1 || (replacing && all.keep_older)) {
		struct space *copy = copy_of(old, all);

		if (!copy)
			return -ENOMEM;
		if (replacing && all.keep_older)
			set_older(copy, old, time);
		space_put(old);
		*space = copy;
	}
	if (replacing && !all.keep_older)
		set_older(*space, NULL, time);
	(*space)->changed = max_u64((*space)->changed, map.since);
	return maps_put(&(*space)->maps, &map);
}

int space_exec(struct space **space, uint64_t time, struct spaces all)
{
	struct space *fresh = copy_of(NULL, all);

	if (!fresh)
		return -ENOMEM;
	fresh->born = fresh->changed = time;
	fresh->nr_changes = *space ? (*space)->nr_changes : 0;
	set_older(fresh, all.keep_older ? *space : NULL, time);
	space_put(*space);
	*space = fresh;
	return 0;
}
