// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Calls that all return, one way or another. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "hard.h"

static void some_work(void)
{
	work(1 + (int)pick(4));
	NOT_A_TAIL_CALL();
}

void run_chain(void)
{
	descend(pick(12), some_work);
	NOT_A_TAIL_CALL();
}

/* Every frame has the same return address. */
static NOINLINE void recurse(unsigned int depth)
{
	if (depth)
		recurse(depth - 1);
	if (depth % 64 == 0)
		work(1);
	NOT_A_TAIL_CALL();
}

/* At times deeper than any callchain may be. */
void run_recursion(void)
{
	recurse(pick(4) ? pick(100) : pick(1500));
	descend(pick(200), some_work);
}

static void ping(unsigned int n);

static NOINLINE void pong(unsigned int n)
{
	static void (*const next[])(unsigned int) = { ping, pong };

	if (n % 8 == 0)
		work(1);
	if (n)
		next[pick(2)](n - 1);
}

static NOINLINE void ping(unsigned int n)
{
	switch (pick(8)) {
	case 0:
		pong(n / 2);
		NOT_A_TAIL_CALL();
		break;
	case 1:
		work(1);
		break;
	default:
		pong(n);
	}
}

static void volley(void)
{
	ping(pick(40));
}

void run_tail_calls(void)
{
	descend(pick(8), volley);
}

/* It moves SP by a register, and is still on the same stack. */
static NOINLINE void with_array(unsigned int size)
{
	volatile unsigned int array[size];

	for (unsigned int i = 0; i < size; i++)
		array[i] = i * i;
	if (array[size - 1] % 4)
		some_work();
	NOT_A_TAIL_CALL();
}

static void with_alloca(void)
{
	with_array(1 + pick(400));
	budget--;
}

void run_alloca(void)
{
	descend(pick(8), with_alloca);
}

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Through the PLT into libc and the vDSO, and back into this program. */
void run_plt(void)
{
	char words[8][12];
	struct timespec now;

	for (int i = 0; i < 8; i++)
		snprintf(words[i], sizeof(*words), "%x", pick(100000));
	qsort(words, 8, sizeof(*words), compare);
	clock_gettime(CLOCK_MONOTONIC, &now);
	work(1);
	budget -= 8;
}
