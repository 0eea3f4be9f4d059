// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* throw BUDGET: exceptions that pass destructors and handlers of other types. */
#include <cstdlib>

#include "hard.h"

namespace
{
struct cleanup {
	~cleanup()
	{
		work(2);
	}
};

unsigned int nesting;

void catcher();

void throw_or_go_deeper()
{
	cleanup on_the_way;

	work(10);
	if (nesting < 3 && pick(2))
		catcher();
	if (pick(2))
		throw 1;
	if (pick(2))
		throw 'c';
}

/* Every level is this same code, so that addresses do not tell them apart. */
NOINLINE void catcher()
{
	unsigned int level = nesting++;

	try {
		descend(pick(6), throw_or_go_deeper);
	} catch (int) {
		work(5);
		if (!pick(4))
			throw;
	}
	nesting = level;
	budget -= 20;
	work(10);
	NOT_A_TAIL_CALL();
}
} // namespace

int main(int argc, char **argv)
{
	budget = argc > 1 ? strtol(argv[1], nullptr, 10) : 0;
	while (budget > 0) {
		try {
			descend(pick(4), catcher);
		} catch (...) {
			nesting = 0;
			budget -= 30;
		}
	}
}
