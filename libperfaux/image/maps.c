// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A treap, ordered by .start. A node with several references never changes. */
#include "image/maps.h"

struct map_node {
	struct map_node *left, *right;
	uint32_t refs, priority;
	struct mapping map;
};

static struct map_node *node_get(struct map_node *node)
{
	if (node)
		node->refs++;
	return node;
}

static void node_put(struct maps *maps, struct map_node *node)
{
	while (node && !--node->refs) {
		struct map_node *right = node->right;

		node_put(maps, node->left);
		free(node);
		--*maps->nr_held;
		node = right;
	}
}

/* The priority depends on our own addresses, so no recording can choose it. */
static struct map_node *node_new(struct maps *maps, const struct mapping *map)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;
	struct map_node *node = malloc(sizeof(*node));
	uint64_t hash = ((uintptr_t)node * golden ^ map->start) * golden;

	if (!node)
		return NULL;
	hash = (hash ^ hash >> 32) * golden;
	*node = (struct map_node){ .refs = 1,
				   .priority = hash >> 32,
				   .map = *map };
	++*maps->nr_held;
	return node;
}

struct maps maps_copy(const struct maps *maps)
{
	return (struct maps){ node_get(maps->root), maps->nr_held };
}

void maps_free(struct maps *maps)
{
	node_put(maps, maps->root);
	maps->root = NULL;
}

const struct mapping *maps_after(const struct maps *maps, uint64_t addr)
{
	const struct mapping *found = NULL;

	for (const struct map_node *node = maps->root; node;) {
		if (node->map.end <= addr) {
			node = node->right;
			continue;
		}
		found = &node->map;
		if (found->start <= addr)
			break;
		node = node->left;
	}
	return found;
}

/*
 * Replaces each shared node on the way to @addr with a copy. *@below is then the
 * last mapping that starts below @addr, or NULL.
 */
static int own_path(struct maps *maps, uint64_t addr, struct mapping **below)
{
	*below = NULL;
	for (struct map_node **link = &maps->root, *node; (node = *link);) {
		if (node->refs > 1) {
			struct map_node *shared = node;

			node = node_new(maps, &shared->map);
			if (!node)
				return -ENOMEM;
			node->left = node_get(shared->left);
			node->right = node_get(shared->right);
			node->priority = shared->priority;
			shared->refs--;
			*link = node;
		}
		if (node->map.start < addr)
			*below = &node->map;
		link = node->map.start < addr ? &node->right : &node->left;
	}
	return 0;
}

/* Changes only the nodes on the way to @addr. */
static void split(struct map_node *node, uint64_t addr, struct map_node **below,
		  struct map_node **rest)
{
	while (node) {
		if (node->map.start < addr) {
			*below = node;
			below = &node->right;
			node = node->right;
		} else {
			*rest = node;
			rest = &node->left;
			node = node->left;
		}
	}
	*below = *rest = NULL;
}

/* Changes only the nodes along the two edges that meet. */
static struct map_node *join(struct map_node *low, struct map_node *high)
{
	struct map_node *root, **link = &root;

	while (low && high) {
		if (low->priority > high->priority) {
			*link = low;
			link = &low->right;
			low = low->right;
		} else {
			*link = high;
			link = &high->left;
			high = high->left;
		}
	}
	*link = low ?: high;
	return root;
}

/*
 * Most mappings cover nothing, and then one descent is enough: it passes both
 * neighbours. Changes nothing if it meets an overlap or a shared node.
 */
static bool put_in_gap(struct maps *maps, struct map_node *node)
{
	struct map_node **link = &maps->root, **place = NULL;
	const struct mapping *map = &node->map;

	for (struct map_node *at; (at = *link);) {
		if (at->refs > 1 ||
		    (at->map.start < map->end && map->start < at->map.end))
			return false;
		if (!place && at->priority < node->priority)
			place = link;
		link = at->map.start < map->start ? &at->right : &at->left;
	}
	place = place ?: link;
	split(*place, map->start, &node->left, &node->right);
	*place = node;
	return true;
}

static int put_over(struct maps *maps, struct map_node *node)
{
	struct map_node *tail = NULL, *low, *covered, *high;
	const struct mapping *map = &node->map;
	struct mapping *before, *last;

	if (own_path(maps, map->start, &before) ||
	    own_path(maps, map->end, &last))
		return -ENOMEM;
	if (last && last->end > map->end) {
		tail = node_new(maps, last);
		if (!tail)
			return -ENOMEM;
		tail->map.start = map->end;
	}
	if (before)
		before->end = min_u64(before->end, map->start);
	split(maps->root, map->start, &low, &high);
	split(high, map->end, &covered, &high);
	maps->root = join(join(low, node), join(tail, high));
	node_put(maps, covered);
	return 0;
}

int maps_put(struct maps *maps, const struct mapping *map)
{
	struct map_node *node = node_new(maps, map);

	if (node && (put_in_gap(maps, node) || !put_over(maps, node)))
		return 0;
	node_put(maps, node);
	return -ENOMEM;
}
