// SPDX-License-Identifier: GPL-2.0
/*
 * The gate: each transition alone, and then with calls nested at every step.
 */
#include <linux/auxs.h>

#include "nest.h"

#define LIVE	AUXS_GATE_LIVE
#define OWNED	(AUXS_GATE_LIVE | AUXS_GATE_AUX)
#define STOP	AUXS_GATE_STOP
#define RESYNC	AUXS_GATE_RESYNC

enum gate_op { OP_ENTER, OP_ENTER_RESYNC, OP_STOP, OP_START, OP_EXIT };

static const struct gate_transition {
	const char *desc;
	int before;
	enum gate_op op;
	int result;
	int after;
} gate_transitions[] = {
	{ "AUXS-08 start", 0, OP_START, true, OWNED },
	{ "AUXS-09 start when running", LIVE, OP_START, false, LIVE },
	{ "AUXS-09 start when stopping", OWNED | STOP, OP_START, false, OWNED | STOP },
	{ "AUXS-08 enter", LIVE, OP_ENTER, true, OWNED },
	{ "AUXS-08 enter when owned", OWNED, OP_ENTER, false, OWNED },
	{ "AUXS-08 enter when stopping", OWNED | STOP, OP_ENTER, false, OWNED | STOP },
	{ "AUXS-12 enter when stopped", 0, OP_ENTER, false, 0 },
	{ "AUXS-07 resync", LIVE, OP_ENTER_RESYNC, true, OWNED },
	{ "AUXS-07 resync when owned", OWNED, OP_ENTER_RESYNC, false, OWNED | RESYNC },
	{ "AUXS-07 resync twice", OWNED | RESYNC, OP_ENTER_RESYNC, false, OWNED | RESYNC },
	{ "AUXS-12 resync when stopped", 0, OP_ENTER_RESYNC, false, 0 },
	{ "AUXS-09 stop", LIVE, OP_STOP, true, OWNED | STOP },
	{ "AUXS-09 stop when owned", OWNED, OP_STOP, false, OWNED | STOP },
	{ "AUXS-09 stop twice", OWNED | STOP, OP_STOP, false, OWNED | STOP },
	{ "AUXS-09 stop when stopped", 0, OP_STOP, false, 0 },
	{ "AUXS-08 exit", OWNED, OP_EXIT, AUXS_RELEASED, LIVE },
	{ "AUXS-07 exit owing a resync", OWNED | RESYNC, OP_EXIT, AUXS_MUST_RESYNC, OWNED },
	{ "AUXS-09 exit owing a stop", OWNED | STOP, OP_EXIT, AUXS_MUST_STOP, OWNED | STOP },
	{ "AUXS-09 exit owing both", OWNED | STOP | RESYNC, OP_EXIT, AUXS_MUST_STOP,
	  OWNED | STOP | RESYNC },
};

KUNIT_ARRAY_PARAM_DESC(gate_transition, gate_transitions, desc);

static int gate_do(struct auxs_gate *gate, enum gate_op op)
{
	switch (op) {
	case OP_START:
		return auxs_gate_start(gate);
	case OP_STOP:
		return auxs_gate_stop(gate);
	case OP_EXIT:
		return auxs_gate_exit(gate);
	default:
		return auxs_gate_enter(gate, op == OP_ENTER_RESYNC);
	}
}

static void gate_transition_test(struct kunit *test)
{
	const struct gate_transition *t = test->param_value;
	struct auxs_gate gate = { .bits = ATOMIC_INIT(t->before) };

	KUNIT_EXPECT_EQ(test, gate_do(&gate, t->op), t->result);
	KUNIT_EXPECT_EQ(test, atomic_read(&gate.bits), t->after);
}

static struct nest nest;
static enum gate_op outer_op;
static int initial_bits;

static struct gate_state {
	struct auxs_gate gate;
	bool working;		/* an owner is in its critical section */
	bool stale;		/* a resync was asked for since the last one */
	bool must_stop;
	int teardowns;
} state;

static void gate_step(struct auxs_gate *gate)
{
	nest_point(&nest);
}

static void gate_work(bool resync)
{
	nest_check(&nest, 8, !state.working);
	state.working = true;
	if (resync)
		state.stale = false;
	nest_point(&nest);
	state.working = false;
}

/* What every user of the gate does. */
static void gate_call(struct nest *nest, int op)
{
	enum auxs_exit next;

	if (op == OP_ENTER_RESYNC)
		state.stale = true;
	if (op == OP_STOP && (atomic_read(&state.gate.bits) & LIVE))
		state.must_stop = true;

	if (!gate_do(&state.gate, op))
		return;

	gate_work(op == OP_ENTER_RESYNC || op == OP_START);
	while ((next = auxs_gate_exit(&state.gate)) == AUXS_MUST_RESYNC)
		gate_work(true);

	if (next == AUXS_MUST_STOP) {
		gate_work(false);
		state.teardowns++;
		auxs_gate_stopped(&state.gate);
	}
}

static void gate_scenario(struct nest *nest)
{
	bool started = initial_bits || outer_op == OP_START;
	int bits;

	state = (struct gate_state){ .gate = { ATOMIC_INIT(initial_bits), gate_step } };
	gate_call(nest, outer_op);
	bits = atomic_read(&state.gate.bits);

	nest_check(nest, 7, !bits || !state.stale);
	nest_check(nest, 8, !(bits & ~LIVE));
	nest_check(nest, 9, state.teardowns == state.must_stop);
	nest_check(nest, 9, !!bits == (started && !state.must_stop));
}

static int gate_explore(struct kunit_suite *suite)
{
	nest = (struct nest){ .scenario = gate_scenario, .call = gate_call, .nr_ops = OP_START };

	for (initial_bits = 0; initial_bits <= LIVE; initial_bits += LIVE) {
		for (outer_op = 0; outer_op <= (initial_bits ? OP_STOP : OP_START); outer_op++) {
			snprintf(nest.name, sizeof(nest.name), "call %d on %#x",
				 outer_op, initial_bits);
			nest_explore(&nest);
		}
	}

	kunit_info(suite, "%lu interleavings\n", nest.runs);
	return 0;
}

static const struct nest_rule gate_rules[] = {
	{ 7, "AUXS-07 no resync is lost" },
	{ 8, "AUXS-08 one owner, and none at rest" },
	{ 9, "AUXS-09 a stop completes exactly once" },
};

KUNIT_ARRAY_PARAM_DESC(gate_rule, gate_rules, desc);

static void gate_nested_test(struct kunit *test)
{
	nest_expect_rule(test, &nest);
}

static struct kunit_case gate_cases[] = {
	KUNIT_CASE_PARAM(gate_transition_test, gate_transition_gen_params),
	KUNIT_CASE_PARAM(gate_nested_test, gate_rule_gen_params),
	{}
};

static struct kunit_suite gate_suite = {
	.name = "auxs_gate",
	.suite_init = gate_explore,
	.test_cases = gate_cases,
};

kunit_test_suite(gate_suite);
