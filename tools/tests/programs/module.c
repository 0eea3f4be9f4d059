// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Built with two values of STEPS: libraries of one size with other branches. */
#include <stdlib.h>
#include <string.h>

#ifndef STEPS
#define STEPS 3
#endif

static volatile long sink;

static __attribute__((noinline)) void step(const char *text)
{
#pragma GCC unroll 8
	for (int i = 0; i < STEPS; i++)
		if (sink++ % (i + 2))
			sink += strtol(text, NULL, 10) + (long)strlen(text);
}

void module_run(void (*callback)(void));

void module_run(void (*callback)(void))
{
	for (int i = 0; i < 120 / STEPS; i++) {
		step("12345");
		if (i % 8 == 0)
			callback();
	}
}
