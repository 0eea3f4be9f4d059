// SPDX-License-Identifier: GPL-2.0
/*
 * Which bytes of the AUX ring go into a sample.
 */
#include <kunit/visibility.h>
#include <linux/auxs.h>
#include <linux/export.h>
#include <linux/minmax.h>

/**
 * auxs_window_restart() - forget the history
 * @win: the window
 * @head: position at which new history will begin
 *
 * Call this wherever trace was lost in a way that a decoder could not see.
 */
void auxs_window_restart(struct auxs_window *win, unsigned long head)
{
	win->head = head;
	win->valid = 0;
}
EXPORT_SYMBOL_GPL(auxs_window_restart);

/**
 * auxs_window_advance() - account for new data
 * @win: the window
 * @bytes: how far the head has moved, which may be more than one lap
 */
void auxs_window_advance(struct auxs_window *win, unsigned long bytes)
{
	win->head += bytes;
	win->valid += min(bytes, win->size - win->valid);
}
EXPORT_SYMBOL_GPL(auxs_window_advance);

/* Plan a payload of @size bytes, and use up the history. */
struct auxs_plan auxs_window_take(struct auxs_window *win, unsigned long size)
{
	struct auxs_plan plan;

	/* AUXS-03: zeros go first. At the end they could complete a packet. */
	plan.len = min(size, win->valid);
	plan.zeros = size - plan.len;
	plan.from = (win->head - plan.len) & (win->size - 1);

	/* AUXS-04: no byte is returned twice, so profiles can add windows up. */
	win->valid = 0;

	return plan;
}
EXPORT_SYMBOL_IF_KUNIT(auxs_window_take);
