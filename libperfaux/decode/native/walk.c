// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Follows A64 code straight from its bytes. This copes with everything, such as
 * code that is missing or spans two stretches; fast.c copes with most.
 */
#include "decode/native/native.h"

/* Reports @run, from the flow's place. */
static inline void report(struct flow *flow, struct a64_run run, bool taken)
{
	struct perfaux_element range = {
		.kind = PERFAUX_RANGE,
		.value = flow->pc,
		.size = run.size,
		.detail = run.waypoint ? run.waypoint->type : 0,
		.flags = taken ? run.flags : run.flags & ~PERFAUX_RANGE_F_TAKEN,
	};

	if (run.size)
		flow_range(flow, range,
			   flow->pc + run.size - A64_SIZE + run.offset);
}

static void report_up_to_missing_code(struct flow *flow, struct a64_run run)
{
	report(flow, run, false);
	flow_gap(flow, PERFAUX_GAP_NO_CODE, flow->pc);
}

/* @run should end in a waypoint, within the @size bytes that were scanned. */
static inline void report_up_to_waypoint(struct flow *flow, struct a64_run run,
					 size_t size, bool taken)
{
	if (run.waypoint)
		report(flow, run, taken);
	else if (run.size < size)
		report_up_to_missing_code(flow, run);
	else
		flow_gap(flow, PERFAUX_GAP_UNKNOWN, 0);
}

static void walk_aarch32(struct native *native, enum aarch32_goal goal,
			 uint64_t value)
{
	struct flow *flow = native->backend.flow;

	if (!native->guide && native->fallback &&
	    aarch32_new(&native->guide, flow, &native->unit) == -ENOMEM) {
		flow->error = -ENOMEM;
		return;
	}
	if (native->guide) {
		aarch32_walk(native->guide, goal, value);
		return;
	}
	if (!native->warned)
		note(&flow->log, "the native decoder skips AArch32 code: %s",
		     native->fallback ? "OpenCSD is not available for it" :
					"use the auto or opencsd decoder");
	native->warned = true;
	native->fallback = false;
	flow_gap(flow, PERFAUX_GAP_UNKNOWN, 0);
}

void walk_atom(struct native *native, bool taken)
{
	struct flow *flow = native->backend.flow;
	struct a64_run run;

	if (!flow_resume(flow))
		return;
	if (flow->aarch32) {
		walk_aarch32(native, TO_WAYPOINT, taken);
		return;
	}
	run = code_scan(&flow->code, flow->pc, RANGE_MAX, flow->protocol.wfx);
	report_up_to_waypoint(flow, run, RANGE_MAX, taken);
}

void walk_to_source(struct native *native, uint64_t source)
{
	struct flow *flow = native->backend.flow;
	struct a64_run run;
	size_t size;

	flow_before_source(flow, source);
	if (!flow_resume(flow))
		return;
	if (flow->aarch32) {
		walk_aarch32(native, TO_SOURCE, source);
		return;
	}
	size = source - flow->pc + A64_SIZE;
	run = code_scan_all(&flow->code, flow->pc, size, flow->protocol.wfx);
	report_up_to_waypoint(flow, run, size, true);
}

void walk_to_exception(struct native *native, uint64_t addr)
{
	struct flow *flow = native->backend.flow;
	size_t size = addr - flow->pc;
	struct a64_run run;

	if (flow->aarch32) {
		walk_aarch32(native, TO_EXCEPTION, addr);
		return;
	}
	run = code_scan(&flow->code, flow->pc, size, flow->protocol.wfx);
	if (run.waypoint) /* It would have had an atom. */
		flow_gap(flow, PERFAUX_GAP_UNKNOWN, 0);
	else if (run.size < size)
		report_up_to_missing_code(flow, run);
	else
		report(flow, run, false);
}
