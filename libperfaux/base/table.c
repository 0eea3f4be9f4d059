// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include "base/table.h"

uint64_t hash_text(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

	for (; *text; text++)
		hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
	return hash;
}

static size_t home(const struct table *table, uint64_t key)
{
	return ((key ^ key >> 32) * 0x9e3779b97f4a7c15ULL >> 32) &
	       (table->cap - 1);
}

/* The slot that holds @key, or the free one where it belongs. */
static struct table_slot *probe(const struct table *table, uint64_t key)
{
	size_t i = home(table, key);

	while (table->slots[i].value && table->slots[i].key != key)
		i = (i + 1) & (table->cap - 1);
	return &table->slots[i];
}

void *table_get(const struct table *table, uint64_t key)
{
	return table->cap ? probe(table, key)->value : NULL;
}

static int grow(struct table *table)
{
	struct table grown = { .len = table->len };

	grown.cap = table->cap ? table->cap * 2 : 16;
	grown.slots = calloc(grown.cap, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	table_for_each(slot, table)
		*probe(&grown, slot->key) = *slot;
	free(table->slots);
	*table = grown;
	return 0;
}

int table_put(struct table *table, uint64_t key, void *value)
{
	struct table_slot *slot;

	if (table->len >= table->cap / 2 && grow(table))
		return -ENOMEM;
	slot = probe(table, key);
	table->len += !slot->value;
	*slot = (struct table_slot){ key, value };
	return 0;
}

void *table_need(struct table *table, uint64_t key, size_t size)
{
	void *value = table_get(table, key);

	if (value)
		return value;
	value = calloc(1, size);
	if (value && !table_put(table, key, value))
		return value;
	free(value);
	return NULL;
}

void *table_remove(struct table *table, uint64_t key)
{
	void *value = table_get(table, key);
	size_t mask = table->cap - 1, hole;

	if (!value)
		return NULL;
	/* Move up each later entry whose probe passes through the hole. */
	hole = probe(table, key) - table->slots;
	for (size_t i = (hole + 1) & mask; table->slots[i].value;
	     i = (i + 1) & mask) {
		size_t from = home(table, table->slots[i].key);

		if (((i - from) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].value = NULL;
	table->len--;
	return value;
}

void table_free(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}

void table_free_with_values(struct table *table)
{
	table_for_each(slot, table)
		free(slot->value);
	table_free(table);
}
