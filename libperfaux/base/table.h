/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A hash table from 64-bit keys to pointers. A zeroed one is empty. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_slot {
	uint64_t key;
	void *value; /* NULL in a free slot */
};

struct table {
	struct table_slot *slots;
	size_t len, cap;
};

void *table_get(const struct table *table, uint64_t key);
/* Adds or replaces. @value is not NULL. Returns 0 or -ENOMEM. */
int table_put(struct table *table, uint64_t key, void *value);
/* Returns the value for @key, after adding @size zeroed bytes if it has none; or NULL. */
void *table_need(struct table *table, uint64_t key, size_t size);
/* Returns the value that was removed, or NULL. */
void *table_remove(struct table *table, uint64_t key);
/* Frees the table, but not the values. */
void table_free(struct table *table);
/* Frees the table, and passes each value to free(). */
void table_free_with_values(struct table *table);

/* A table key for a string. */
uint64_t hash_text(const char *text);

/* NOLINTBEGIN(bugprone-macro-parentheses): @slot is being declared */
#define table_for_each(slot, table)                                \
	for (struct table_slot *slot = (table)->slots;             \
	     slot && slot < (table)->slots + (table)->cap; slot++) \
		if (slot->value)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
