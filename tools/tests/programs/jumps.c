// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Control that leaves frames behind, or changes stacks. */
#include <err.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "hard.h"

#define NESTING 5
#define COROUTINES 3
/* The oracle tells stacks apart by the distance between them. */
#define STACK_SIZE (2 << 20)

static jmp_buf catchers[NESTING];
static unsigned int nr_catchers;

static void set_catcher(void);

static void jump_or_go_deeper(void)
{
	work(1);
	if (nr_catchers < NESTING && pick(3))
		set_catcher();
	if (pick(2))
		_longjmp(catchers[pick(nr_catchers)], 1);
	work(1);
}

/* Every level is this same code, so that addresses do not tell them apart. */
static NOINLINE void set_catcher(void)
{
	unsigned int level = nr_catchers;

	if (!_setjmp(catchers[level])) {
		nr_catchers = level + 1;
		descend(pick(8), jump_or_go_deeper);
	}
	nr_catchers = level;
	work(2);
	NOT_A_TAIL_CALL();
}

void run_longjmp(void)
{
	descend(pick(6), set_catcher);
}

static ucontext_t contexts[1 + COROUTINES];
static unsigned int current;

/* Every coroutine yields from here, so each resumes where the last one left. */
static NOINLINE void yield(void)
{
	unsigned int from = current;

	work(2 + (int)pick(4));
	current = pick(1 + COROUTINES);
	if (current != from && swapcontext(&contexts[from], &contexts[current]))
		err(1, "swapcontext");
	work(2);
	NOT_A_TAIL_CALL();
}

static void coroutine(void)
{
	for (;;)
		descend(pick(10), yield);
}

static void make_coroutine(ucontext_t *context)
{
	void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (stack == MAP_FAILED || getcontext(context))
		err(1, "coroutine");
	context->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	makecontext(context, coroutine, 0);
}

void run_contexts(void)
{
	for (int i = 1; i <= COROUTINES; i++)
		if (!contexts[i].uc_stack.ss_sp)
			make_coroutine(&contexts[i]);
	descend(pick(10), yield);
}
