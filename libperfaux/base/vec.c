// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdint.h>
#include "base/vec.h"

void *vec_grow(void *at, size_t *cap, size_t want, size_t item_size)
{
	size_t count = *cap > want / 2 ? *cap * 2 : want;
	void *grown;

	if (count < 4)
		count = 4;
	if (count > PTRDIFF_MAX / item_size)
		return at;
	grown = realloc(at, count * item_size);
	if (!grown)
		return at;
	*cap = count;
	return grown;
}
