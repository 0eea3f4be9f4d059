// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "hard.h"

long budget;

static __thread volatile unsigned int sink;

unsigned int pick(unsigned int limit)
{
	static __thread unsigned int state = 1;

	state = state * 1664525 + 1013904223;
	return (state >> 8) % limit;
}

/* Most of the instructions are no branches, as in most programs. */
static NOINLINE void leaf(void)
{
	for (unsigned int i = 2 + pick(6); i; i--) {
		sink = sink * 31 + i;
		sink = sink * 17 + 3;
		if (sink & 8)
			sink = sink / 3 + 1;
	}
}

static NOINLINE void twig(void)
{
	leaf();
	if (pick(2))
		leaf();
	NOT_A_TAIL_CALL();
}

static NOINLINE void bough(void)
{
	static void (*const parts[])(void) = { leaf, twig };

	twig();
	parts[pick(2)]();
	NOT_A_TAIL_CALL();
}

void work(int units)
{
	__atomic_sub_fetch(&budget, units, __ATOMIC_RELAXED);
	for (int i = 0; i < 3 * units; i++)
		bough();
}

static NOINLINE void descend_left(unsigned int depth, void (*fn)(void))
{
	descend(depth, fn);
	sink++;
}

static NOINLINE void descend_right(unsigned int depth, void (*fn)(void))
{
	descend(depth, fn);
	sink--;
}

NOINLINE void descend(unsigned int depth, void (*fn)(void))
{
	if (depth < 2)
		fn();
	else if (pick(2))
		descend_left(depth - 2, fn);
	else
		descend_right(depth - 2, fn);
	NOT_A_TAIL_CALL();
}
