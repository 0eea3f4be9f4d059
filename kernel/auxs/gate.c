// SPDX-License-Identifier: GPL-2.0
/*
 * AUXS-08: whoever touches the hardware or the context owns AUXS_GATE_AUX.
 *
 * A caller that finds an owner has interrupted it, and so cannot wait for it.
 * It leaves STOP or RESYNC for the owner to act on, or goes without.
 *
 *             start              exit
 *   (empty) --------> LIVE|AUX --------> LIVE
 *      ^                 |     <--------  |
 *      |                 | stop  enter    | stop
 *      |    stopped      v                |
 *      +---------- LIVE|AUX|STOP <--------+
 */
#include <kunit/visibility.h>
#include <linux/auxs.h>
#include <linux/export.h>

static void gate_step(struct auxs_gate *gate)
{
#if IS_ENABLED(CONFIG_AUXS_KUNIT_TEST)
	if (gate->step)
		gate->step(gate);
#endif
}

static int gate_read(struct auxs_gate *gate)
{
	gate_step(gate);
	return atomic_read(&gate->bits);
}

static bool gate_try_change(struct auxs_gate *gate, int *old, int new)
{
	bool changed;

	gate_step(gate);
	changed = atomic_try_cmpxchg(&gate->bits, old, new);
	gate_step(gate);

	return changed;
}

bool auxs_gate_live(struct auxs_gate *gate)
{
	return gate_read(gate) & AUXS_GATE_LIVE;
}
EXPORT_SYMBOL_IF_KUNIT(auxs_gate_live);

/* Become the first owner. Fails if the gate is already live. */
bool auxs_gate_start(struct auxs_gate *gate)
{
	int old = 0;

	return gate_try_change(gate, &old, AUXS_GATE_LIVE | AUXS_GATE_AUX);
}
EXPORT_SYMBOL_IF_KUNIT(auxs_gate_start);

/*
 * Become the owner of a live gate.
 *
 * AUXS-07: with @resync, a caller that is refused makes the owner look at the
 * pause state again before it leaves.
 */
bool auxs_gate_enter(struct auxs_gate *gate, bool resync)
{
	int old = gate_read(gate), new;

	do {
		if (old == AUXS_GATE_LIVE)
			new = old | AUXS_GATE_AUX;
		else if (resync && (old & AUXS_GATE_AUX))
			new = old | AUXS_GATE_RESYNC;
		else
			return false;
	} while (!gate_try_change(gate, &old, new));

	return old == AUXS_GATE_LIVE;
}
EXPORT_SYMBOL_IF_KUNIT(auxs_gate_enter);

/*
 * Give up ownership, or keep it and learn what is still to be done.
 *
 * AUXS-09: testing STOP and clearing AUX are one step. A stop that came between
 * the two would be left to an owner that has already looked.
 */
enum auxs_exit auxs_gate_exit(struct auxs_gate *gate)
{
	int old = gate_read(gate), new;

	do {
		if (old & AUXS_GATE_STOP)
			return AUXS_MUST_STOP;
		if (old & AUXS_GATE_RESYNC)
			new = old & ~AUXS_GATE_RESYNC;
		else
			new = old & ~AUXS_GATE_AUX;
	} while (!gate_try_change(gate, &old, new));

	return old & AUXS_GATE_RESYNC ? AUXS_MUST_RESYNC : AUXS_RELEASED;
}
EXPORT_SYMBOL_IF_KUNIT(auxs_gate_exit);

/*
 * Ask for a stop. Returns true if that made the caller the owner.
 *
 * AUXS-09: otherwise the stop is deferred to the owner, or there is nothing to
 * stop.
 */
bool auxs_gate_stop(struct auxs_gate *gate)
{
	int old = gate_read(gate);

	do {
		if (!(old & AUXS_GATE_LIVE))
			return false;
	} while (!gate_try_change(gate, &old, old | AUXS_GATE_STOP | AUXS_GATE_AUX));

	return !(old & AUXS_GATE_AUX);
}
EXPORT_SYMBOL_IF_KUNIT(auxs_gate_stop);

/* The owner has torn down. Whatever was asked for meanwhile is moot. */
void auxs_gate_stopped(struct auxs_gate *gate)
{
	gate_step(gate);
	atomic_set_release(&gate->bits, 0);
	gate_step(gate);
}
EXPORT_SYMBOL_IF_KUNIT(auxs_gate_stopped);
