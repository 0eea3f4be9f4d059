/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A known amount of work, with calls and branches in it. */
#ifndef WORK_H
#define WORK_H

#include <sched.h>
#include <stdlib.h>

/* Just over 100 instructions. */
__attribute__((noinline)) static void work_leaf(void)
{
#ifdef __aarch64__
	__asm__ volatile("mov x9, #16\n"
			 "1: nop\n nop\n nop\n nop\n"
			 "subs x9, x9, #1\n"
			 "b.ne 1b"
			 :
			 :
			 : "x9", "cc");
#endif
}

/* Within a twentieth of so many million instructions. */
__attribute__((noinline, unused)) static void work(int millions)
{
	for (volatile long i = 0; i < millions * 9400L; i++)
		work_leaf();
}

static inline void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		abort();
}

#endif
