/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a scenario once for every way of interrupting it up to twice.
 *
 * The scenario, and the code under test, call nest_point() wherever an NMI
 * could matter. The second call can land inside the first, or after it.
 */
#ifndef _AUXS_TESTS_NEST_H
#define _AUXS_TESTS_NEST_H

#include <kunit/test.h>

#define NEST_CALLS	2
#define NEST_RULES	19

/**
 * struct nest - one exploration
 * @scenario: runs from a fixed initial state, and must be deterministic
 * @call: makes nested call number @op
 * @nr_ops: how many kinds of nested call there are
 * @name: describes the scenario in a failure message
 * @depth: how many nested calls are in progress
 * @max_depth: the highest @depth seen
 * @runs: how often a scenario has run
 * @plan: where to make which call in this run
 * @planned: entries in @plan
 * @made: entries of @plan that have been used
 * @point: points passed in this run
 * @rules: for each AUXS-nn, how often it was checked and how it first failed
 */
struct nest {
	void (*scenario)(struct nest *nest);
	void (*call)(struct nest *nest, int op);
	int nr_ops;
	char name[64];
	int depth;
	int max_depth;
	unsigned long runs;
	struct {
		int point;
		int op;
	} plan[NEST_CALLS];
	int planned;
	int made;
	int point;
	struct {
		unsigned long checks;
		char failure[256];
	} rules[NEST_RULES];
};

/* A test case's parameter: one rule's share of an exploration. */
struct nest_rule {
	int rule;
	const char *desc;
};

void nest_explore(struct nest *nest);
void nest_point(struct nest *nest);
void nest_fail(struct nest *nest, int rule, const char *what);
void nest_expect_rule(struct kunit *test, const struct nest *nest);

static inline void __nest_check(struct nest *nest, int rule, bool ok, const char *what)
{
	nest->rules[rule].checks++;
	if (!ok)
		nest_fail(nest, rule, what);
}

#define nest_check(nest, rule, cond) __nest_check(nest, rule, cond, #cond)

#endif /* _AUXS_TESTS_NEST_H */
