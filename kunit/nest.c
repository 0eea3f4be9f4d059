// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/seq_buf.h>

#include "nest.h"

void nest_point(struct nest *nest)
{
	int point = nest->point++;

	if (nest->made == nest->planned || nest->plan[nest->made].point != point)
		return;

	nest->depth++;
	nest->max_depth = max(nest->max_depth, nest->depth);
	nest->call(nest, nest->plan[nest->made++].op);
	nest->depth--;
}

/* Run the first @planned calls of the plan, and then every extension of it. */
static void nest_explore_from(struct nest *nest, int planned)
{
	int first = planned ? nest->plan[planned - 1].point + 1 : 0;
	int points;

	nest->planned = planned;
	nest->made = 0;
	nest->point = 0;
	nest->runs++;
	nest->scenario(nest);
	if (planned == NEST_CALLS)
		return;

	points = nest->point;
	for (int point = first; point < points; point++) {
		for (int op = 0; op < nest->nr_ops; op++) {
			nest->plan[planned].point = point;
			nest->plan[planned].op = op;
			nest_explore_from(nest, planned + 1);
		}
	}
	cond_resched();
}

void nest_explore(struct nest *nest)
{
	nest_explore_from(nest, 0);
}

void nest_fail(struct nest *nest, int rule, const char *what)
{
	struct seq_buf buf;

	if (nest->rules[rule].failure[0])
		return;

	seq_buf_init(&buf, nest->rules[rule].failure, sizeof(nest->rules[rule].failure));
	seq_buf_printf(&buf, "expected %s; %s", what, nest->name);
	for (int i = 0; i < nest->made; i++)
		seq_buf_printf(&buf, ", nested call %d at point %d",
			       nest->plan[i].op, nest->plan[i].point);
	seq_buf_str(&buf);
}

/* The body of a test case whose parameter is a struct nest_rule. */
void nest_expect_rule(struct kunit *test, const struct nest *nest)
{
	const struct nest_rule *param = test->param_value;
	const char *failure = nest->rules[param->rule].failure;

	KUNIT_EXPECT_EQ(test, nest->max_depth, NEST_CALLS);
	KUNIT_EXPECT_GT(test, nest->rules[param->rule].checks, 0);
	if (failure[0])
		KUNIT_FAIL(test, "%s", failure);
}

MODULE_IMPORT_NS("EXPORTED_FOR_KUNIT_TESTING");
MODULE_DESCRIPTION("KUnit tests for AUX sampling");
MODULE_LICENSE("GPL");
