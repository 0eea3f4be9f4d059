// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Where a window starts and ends. */
#include <string.h>
#include "window/window.h"

const struct cpu_unit *unit_of_cpu(const struct env *env, uint32_t cpu)
{
	if (cpu < env->units.len && env->units.at[cpu].cpu == cpu)
		return &env->units.at[cpu];
	vec_for_each(unit, &env->units) {
		struct perfaux_unit regs = unit->regs;

		if (unit->cpu == cpu)
			return unit;
		regs.trctraceidr = env->units.at[0].regs.trctraceidr;
		if (cpu == PERFAUX_NONE &&
		    memcmp(&regs, &env->units.at[0].regs, sizeof(regs)) != 0)
			return NULL;
	}
	return cpu == PERFAUX_NONE && env->units.len ? env->units.at : NULL;
}

uint32_t context_tid(const struct perfaux_context *context, uint32_t trcconfigr)
{
	if (trcconfigr & TRCCONFIGR_VMIDOPT && context->vmid != PERFAUX_NONE &&
	    (context->vmid || !(trcconfigr & TRCCONFIGR_CID)))
		return context->vmid;
	return trcconfigr & TRCCONFIGR_CID ? context->context_id : PERFAUX_NONE;
}

uint32_t element_tid(const struct perfaux_element *e, uint32_t trcconfigr)
{
	struct perfaux_context context = { .context_id = PERFAUX_NONE,
					   .vmid = PERFAUX_NONE };

	if (e->kind != PERFAUX_CONTEXT)
		return PERFAUX_NONE;
	if (e->flags & PERFAUX_CONTEXT_F_ID)
		context.context_id = e->value;
	if (e->flags & PERFAUX_CONTEXT_F_VMID)
		context.vmid = e->size;
	return context_tid(&context, trcconfigr);
}

bool window_pin(struct window *window, uint64_t ip)
{
	bool kernel_traced = false;
	size_t returned = 0;

	for (size_t i = window->len; i--;) {
		const struct perfaux_element *e = &window->at[i];

		if (e->kind == PERFAUX_EXCEPTION) {
			bool ours = is_interrupt(e) && (!ip || e->value == ip);

			/* A sample in the kernel follows whatever entered it. */
			if (!kernel_traced && !is_kernel(e->value) &&
			    (!ip || is_kernel(ip)))
				ours = true;
			if (returned) {
				returned--;
			} else if (ours) {
				window->len = i;
				window->pc = e->value;
				return true;
			}
		} else if (e->kind == PERFAUX_GAP && !has_pc(e)) {
			return false;
		}
		if (has_pc(e) && !is_kernel(e->value))
			return false;
		kernel_traced |= has_pc(e);
		returned += is_eret(e);
	}
	return false;
}

static void drop_front(struct window *window, size_t count)
{
	window->at += count;
	window->len -= count;
}

static bool switches_kernel_stack(const struct perfaux_element *e)
{
	return e->kind == PERFAUX_RANGE && is_kernel(e->value) &&
	       e->flags & RANGE_F_SP_LOADED;
}

/* Keeps what follows the last point at which the CPU could have changed task. */
static void keep_last_run(struct window *window, const char *why)
{
	window->detached = true;
	for (size_t i = window->len; i--;) {
		const struct perfaux_element *e = &window->at[i];

		if (e->kind == PERFAUX_EXCEPTION || switches_kernel_stack(e) ||
		    is_gap(e, PERFAUX_GAP_TRACE_ON)) {
			/* The first TRACE_ON has nothing before it to lose. */
			if (i > 1)
				window->limit = (struct reason){
					.status = PERFAUX_OTHER_TASK,
					.detail = why
				};
			drop_front(window, i + 1);
			return;
		}
	}
}

/*
 * Keeps what follows the trace unit's last start, which is a sync and a TRACE_ON
 * with no code between. What went before ends in an exception, so the pause would
 * otherwise pass for an interrupt or a signal.
 */
static void keep_last_start(struct window *window)
{
	size_t start = window->len;
	bool came_on = false;

	while (start-- && !(came_on && window->at[start].kind == PERFAUX_SYNC))
		came_on = is_gap(&window->at[start], PERFAUX_GAP_TRACE_ON) ||
			  (came_on && !has_pc(&window->at[start]));
	if (start == SIZE_MAX)
		return;
	for (size_t i = start; i-- && !window->limit.status;) {
		if (has_pc(&window->at[i]))
			window->limit = (struct reason){
				.status = PERFAUX_NO_TRACE,
				.detail = "it may have been off for a while"
			};
	}
	window->detached = true;
	drop_front(window, start);
}

/* The kernel sets the context ID a little before it leaves the old task. */
static void finish_switch(struct window *window)
{
	for (size_t i = 0; i < window->len; i++) {
		const struct perfaux_element *e = &window->at[i];

		if (has_pc(e) && !is_kernel(e->value)) {
			drop_front(window, i);
			return;
		}
		if (switches_kernel_stack(e)) {
			drop_front(window, i + 1);
			return;
		}
	}
	drop_front(window, window->len);
}

/* Trace comes back on inside the handler of the sample before, or the resume. */
static void skip_previous_handler(struct window *window,
				  const struct anchor *anchor)
{
	bool returned = false;

	for (size_t i = 0; i < window->len; i++) {
		const struct perfaux_element *e = &window->at[i];

		if (has_pc(e) && returned) {
			if (anchor->pauses || e->value == anchor->previous_ip)
				drop_front(window, i);
			return;
		}
		if (e->kind == PERFAUX_EXCEPTION ||
		    (has_pc(e) && !is_kernel(e->value)))
			return;
		returned |= is_eret(e);
	}
}

/* PERFAUX_RANGE is 0, and nearly every element is one. */
static bool four_ranges(const struct perfaux_element *e)
{
	return !(e[0].kind | e[1].kind | e[2].kind | e[3].kind);
}

bool window_trim(struct window *window, const struct anchor *anchor,
		 uint32_t trcconfigr, uint32_t first_tid)
{
	uint32_t tid = first_tid;
	const char *doubt = NULL;
	size_t own = SIZE_MAX;

	for (size_t i = window->len; i--;) {
		uint32_t id;

		while (i >= 4 && four_ranges(&window->at[i - 3]))
			i -= 4;
		id = element_tid(&window->at[i], trcconfigr);
		if (id == PERFAUX_NONE)
			continue;
		if (id != anchor->tid) {
			tid = id;
			break;
		}
		own = i;
	}

	if (own != SIZE_MAX) {
		if (tid != PERFAUX_NONE && tid != anchor->tid) {
			drop_front(window, own);
			finish_switch(window);
		}
	} else if (tid == PERFAUX_NONE || anchor->tid == PERFAUX_NONE ||
		   (!tid && anchor->tid)) {
		/* Without CONFIG_PID_IN_CONTEXTIDR every ID is 0. */
		window->anonymous = true;
	} else if (tid != anchor->tid) {
		window->limit = (struct reason){ .status = PERFAUX_OTHER_TASK };
		return false;
	}

	if (window->anonymous && anchor->shared)
		doubt = "no context IDs tell the tasks apart";
	else if (anchor->left_at > anchor->previous_time)
		doubt = "the thread may have run on another CPU meanwhile";
	/* An untraced kernel may have switched tasks since even the last run. */
	if (doubt && is_kernel(anchor->ip) && !is_kernel(window->pc)) {
		window->limit = (struct reason){ .status = PERFAUX_OTHER_TASK,
						 .detail = doubt };
		return false;
	}
	if (doubt)
		keep_last_run(window, doubt);
	else if (anchor->may_restart)
		keep_last_start(window);
	skip_previous_handler(window, anchor);
	return true;
}
