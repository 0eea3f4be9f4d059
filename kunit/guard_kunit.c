// SPDX-License-Identifier: GPL-2.0
/*
 * The perf core's guard, with calls nested at every step and in every callback.
 */
#include "nest.h"

static struct nest nest;

#define aux_guard_step()	nest_point(&nest)
#include "../../../kernel/events/aux_guard.h"

enum guard_op { OP_SNAPSHOT, OP_PAUSE, OP_RESUME, NR_OPS };

static enum guard_op outer_op;
static bool initially_paused;

static struct guard_state {
	struct aux_guard guard;
	bool in_driver;
	bool paused;
	int nr_requests;
	/* Requests that overlap may take effect in either order. */
	struct guard_request {
		bool pause;
		bool ordered;		/* later requests must win over it */
		bool overridden;
	} requests[1 + NEST_CALLS];
} state;

static void guard_driver(void)
{
	nest_check(&nest, 6, !state.in_driver);
	nest_check(&nest, 6, aux_guard_held(&state.guard));
	state.in_driver = true;
	nest_point(&nest);
	state.in_driver = false;
}

static void guard_apply(void *arg, bool pause)
{
	struct guard_request *request = arg;

	if (request)
		request->ordered = true;
	state.paused = pause;
	guard_driver();
}

static void guard_call(struct nest *nest, int op)
{
	struct guard_request *request;
	bool held = aux_guard_held(&state.guard);

	if (op == OP_SNAPSHOT) {
		bool entered = aux_guard_enter(&state.guard);

		/* The core relies on this to reserve no room for it. */
		nest_check(nest, 6, entered == !held);
		if (entered) {
			guard_driver();
			aux_guard_exit(&state.guard, guard_apply, NULL);
		}
		return;
	}

	for (int i = 0; i < state.nr_requests; i++)
		state.requests[i].overridden |= state.requests[i].ordered;

	request = &state.requests[state.nr_requests++];
	request->pause = op == OP_PAUSE;
	aux_guard_request(&state.guard, request->pause, guard_apply, request);
	request->ordered = true;
}

static bool guard_last_request_won(void)
{
	for (int i = 0; i < state.nr_requests; i++) {
		if (!state.requests[i].overridden && state.requests[i].pause == state.paused)
			return true;
	}

	return !state.nr_requests && state.paused == initially_paused;
}

static void guard_scenario(struct nest *nest)
{
	state = (struct guard_state){ .paused = initially_paused };
	guard_call(nest, outer_op);

	nest_check(nest, 6, !aux_guard_held(&state.guard));
	nest_check(nest, 7, guard_last_request_won());
}

static int guard_explore(struct kunit_suite *suite)
{
	nest = (struct nest){ .scenario = guard_scenario, .call = guard_call, .nr_ops = NR_OPS };

	for (int paused = 0; paused <= 1; paused++) {
		for (outer_op = 0; outer_op < NR_OPS; outer_op++) {
			initially_paused = paused;
			snprintf(nest.name, sizeof(nest.name), "call %d, paused %d",
				 outer_op, paused);
			nest_explore(&nest);
		}
	}

	kunit_info(suite, "%lu interleavings\n", nest.runs);
	return 0;
}

static const struct nest_rule guard_rules[] = {
	{ 6, "AUXS-06 one callback at a time" },
	{ 7, "AUXS-07 the last pause or resume takes effect" },
};

KUNIT_ARRAY_PARAM_DESC(guard_rule, guard_rules, desc);

static void guard_nested_test(struct kunit *test)
{
	nest_expect_rule(test, &nest);
}

static struct kunit_case guard_cases[] = {
	KUNIT_CASE_PARAM(guard_nested_test, guard_rule_gen_params),
	{}
};

static struct kunit_suite guard_suite = {
	.name = "auxs_guard",
	.suite_init = guard_explore,
	.test_cases = guard_cases,
};

kunit_test_suite(guard_suite);
