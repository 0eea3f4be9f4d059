/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Arrays that grow. A zeroed one is empty. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <stdbool.h>
#include <stdlib.h>

#define VEC(type)                \
	struct {                 \
		type *at;        \
		size_t len, cap; \
	}

/* Returns the array with room for @want items, or as it was on failure. */
void *vec_grow(void *at, size_t *cap, size_t want, size_t item_size);

/* These two return false when memory runs out. */
#define vec_reserve(v, count)                                         \
	({                                                            \
		size_t want_ = (count);                               \
		if (want_ > (v)->cap)                                 \
			(v)->at = vec_grow((v)->at, &(v)->cap, want_, \
					   sizeof(*(v)->at));         \
		want_ <= (v)->cap;                                    \
	})
#define vec_push(v, ...)                 \
	(vec_reserve(v, (v)->len + 1) && \
	 ((v)->at[(v)->len++] = __VA_ARGS__, true))

#define vec_free(v) (free((v)->at), (v)->at = NULL, (v)->len = (v)->cap = 0)

/* NOLINTBEGIN(bugprone-macro-parentheses): @item is being declared */
#define vec_for_each(item, v)                      \
	for (__typeof__(*(v)->at) *item = (v)->at; \
	     item && item < (v)->at + (v)->len; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
