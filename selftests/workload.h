/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code that the tests trace. Each step takes a random branch, so that the
 * trace never repeats. On arm64 it also calls the next rung of a ladder of
 * empty functions, so that a decoder can tell whether a step is missing.
 */
#ifndef PERF_AUX_WORKLOAD_H
#define PERF_AUX_WORKLOAD_H

#include <sys/types.h>

#include "harness.h"

#define RUNGS 4096

void work(unsigned long steps);
void work_for(__u64 ns);

/* Far less trace in the same time, which keeps its checking cheap. */
void stroll_for(__u64 ns);

/* A process that strolls on @cpu until it is dismissed. */
pid_t hire_worker(int cpu);
void dismiss_worker(pid_t pid);

/* Takes one page fault, at which a PROBE event samples. */
void probe(void);

/* The rung that @address lies in, or -1. */
int rung_at(__u64 address);
/* The rung of the latest step. */
int last_rung(void);

#endif
