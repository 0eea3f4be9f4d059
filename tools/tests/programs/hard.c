// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* hard CASE BUDGET: control flow that is easy to reconstruct wrongly. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "hard.h"

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "chain", run_chain },
	{ "recursion", run_recursion },
	{ "tail-calls", run_tail_calls },
	{ "plt", run_plt },
	{ "longjmp", run_longjmp },
	{ "contexts", run_contexts },
	{ "signals", run_signals },
	{ "syscalls", run_syscalls },
	{ "faults", run_faults },
	{ "threads", run_threads },
	{ "fork", run_fork },
	{ "exec", run_exec },
	{ "migration", run_migration },
	{ "dlopen", run_dlopen },
	{ "jit", run_jit },
	{ "alloca", run_alloca },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < sizeof(cases) / sizeof(*cases);
	     i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		budget = strtol(argv[2], NULL, 10);
		while (budget > 0)
			cases[i].run();
		return 0;
	}
	errx(2, "usage: hard CASE BUDGET");
}
