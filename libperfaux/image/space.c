// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>
#include "image/space.h"

/* How many older spaces are kept, and how many mappings in all of them. */
#define MAX_OLDER 1024
#define MAX_OLDER_MAPS (1 << 20)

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

		vec_free(&space->maps);
		free(space);
		space = older;
	}
}

/* The index of the first mapping that ends after @addr. */
static size_t first_after(const struct space *space, uint64_t addr)
{
	size_t low = 0, high = space->maps.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->maps.at[middle].end > addr)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const struct mapping *space_find(const struct space *space, uint64_t addr)
{
	size_t i = space ? first_after(space, addr) : 0;

	if (!space || i == space->maps.len || space->maps.at[i].start > addr)
		return NULL;
	return &space->maps.at[i];
}

struct space *space_at(struct space *space, uint64_t time)
{
	while (space && space->older_until > time)
		space = space->older;
	return space;
}

/* A copy for the caller alone, with room for a mapping that splits another. */
static struct space *copy_of(const struct space *old)
{
	size_t count = old ? old->maps.len : 0;
	struct mapping *maps = calloc(count + 2, sizeof(*maps));
	struct space *space = calloc(1, sizeof(*space));

	if (!space || !maps) {
		free(space);
		free(maps);
		return NULL;
	}
	space->maps.at = maps;
	space->maps.cap = count + 2;
	space->refs = 1;
	if (!old)
		return space;
	space->born = old->born;
	space->changed = old->changed;
	space->older = space_get(old->older);
	space->older_until = old->older_until;
	space->maps.len = count;
	for (size_t i = 0; i < count; i++)
		space->maps.at[i] = old->maps.at[i];
	return space;
}

static void set_older(struct space *space, struct space *older, uint64_t until)
{
	size_t nr_maps = 0;

	space_put(space->older);
	space->older = space_get(older);
	space->older_until = until;
	for (int i = 0; older && i < MAX_OLDER; i++) {
		nr_maps += older->maps.len;
		if (nr_maps > MAX_OLDER_MAPS)
			break;
		older = older->older;
	}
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
	for (size_t i = first_after(space, map->start);
	     i < space->maps.len && space->maps.at[i].start < map->end; i++) {
		const struct mapping *old = &space->maps.at[i];

		if (!same_code(old, map))
			return true;
		if (old->since > map->since) {
			map->since = old->since;
			map->tid = old->tid;
		}
	}
	return false;
}

static void insert(struct space *space, const struct mapping *map)
{
	struct mapping *maps = space->maps.at, pieces[3];
	size_t first = first_after(space, map->start), last = first, count = 0;

	while (last < space->maps.len && maps[last].start < map->end)
		last++;
	if (last > first && maps[first].start < map->start) {
		pieces[count] = maps[first];
		pieces[count++].end = map->start;
	}
	pieces[count++] = *map;
	if (last > first && maps[last - 1].end > map->end) {
		pieces[count] = maps[last - 1];
		pieces[count++].start = map->end;
	}
	memmove(maps + first + count, maps + last,
		(space->maps.len - last) * sizeof(*maps));
	memcpy(maps + first, pieces, count * sizeof(*maps));
	space->maps.len += count - (last - first);
}

int space_map(struct space **space, const struct record_mmap *mmap,
	      struct image *image, uint64_t time, bool keep_older)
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
	if (!old || old->refs > 1 || (replacing && keep_older)) {
		struct space *copy = copy_of(old);

		if (!copy)
			return -ENOMEM;
		if (replacing && keep_older)
			set_older(copy, old, time);
		space_put(old);
		*space = copy;
	} else if (!vec_reserve(&old->maps, old->maps.len + 2)) {
		return -ENOMEM;
	}
	insert(*space, &map);
	(*space)->changed = max_u64((*space)->changed, map.since);
	return 0;
}

int space_exec(struct space **space, uint64_t time, bool keep_older)
{
	struct space *fresh = copy_of(NULL);

	if (!fresh)
		return -ENOMEM;
	fresh->born = fresh->changed = time;
	set_older(fresh, keep_older ? *space : NULL, time);
	space_put(*space);
	*space = fresh;
	return 0;
}
