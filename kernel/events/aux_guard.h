/* SPDX-License-Identifier: GPL-2.0 */
/*
 * AUXS-06: one AUX callback (snapshot, pause or resume) at a time.
 *
 * The callers run on one CPU and nest, so none of them can wait for another.
 * A nested snapshot is refused. A nested pause or resume is left for the
 * holder of the guard to apply.
 */
#ifndef _KERNEL_EVENTS_AUX_GUARD_H
#define _KERNEL_EVENTS_AUX_GUARD_H

#include <linux/atomic.h>

/* Marks where an NMI matters. The KUnit suite makes nested calls from here. */
#ifndef aux_guard_step
#define aux_guard_step()	do { } while (0)
#endif

enum aux_guard_state {
	AUX_GUARD_FREE,
	AUX_GUARD_HELD,
	AUX_GUARD_PAUSE,	/* held, and the holder owes a pause */
	AUX_GUARD_RESUME,	/* held, and the holder owes a resume */
};

struct aux_guard {
	atomic_t state;
};

typedef void (*aux_guard_apply_f)(void *arg, bool pause);

static inline bool aux_guard_held(struct aux_guard *guard)
{
	return atomic_read(&guard->state) != AUX_GUARD_FREE;
}

static inline bool aux_guard_enter(struct aux_guard *guard)
{
	int old;

	aux_guard_step();
	old = atomic_cmpxchg(&guard->state, AUX_GUARD_FREE, AUX_GUARD_HELD);
	aux_guard_step();

	return old == AUX_GUARD_FREE;
}

/* AUXS-07: the guard becomes free only in a step that finds nothing owed. */
static __always_inline void aux_guard_exit(struct aux_guard *guard,
					   aux_guard_apply_f apply, void *arg)
{
	int owed;

	for (;;) {
		aux_guard_step();
		if (atomic_cmpxchg(&guard->state, AUX_GUARD_HELD,
				   AUX_GUARD_FREE) == AUX_GUARD_HELD)
			return;

		aux_guard_step();
		owed = atomic_xchg(&guard->state, AUX_GUARD_HELD);
		aux_guard_step();
		apply(arg, owed == AUX_GUARD_PAUSE);
	}
}

/* Pause or resume now, or when the holder exits. The last request wins. */
static __always_inline void aux_guard_request(struct aux_guard *guard, bool pause,
					      aux_guard_apply_f apply, void *arg)
{
	if (!aux_guard_enter(guard)) {
		/* The holder is below us on the stack and cannot exit yet. */
		atomic_set(&guard->state, pause ? AUX_GUARD_PAUSE : AUX_GUARD_RESUME);
		return;
	}

	apply(arg, pause);
	aux_guard_exit(guard, apply, arg);
}

#endif /* _KERNEL_EVENTS_AUX_GUARD_H */
