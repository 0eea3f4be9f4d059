/* SPDX-License-Identifier: GPL-2.0 */
/*
 * AUXS-16: where TRBE writes in a snapshot (overwrite mode) buffer.
 *
 * This is arithmetic only, so that it can be tested on any architecture and
 * for any page size.
 */
#ifndef _CORESIGHT_TRBE_GEOMETRY_H
#define _CORESIGHT_TRBE_GEOMETRY_H

#include <linux/align.h>
#include <linux/errno.h>
#include <linux/types.h>

/*
 * Minimum amount of meaningful trace will contain:
 * A-Sync, Trace Info, Trace On, Address, Atom.
 * This is about 44bytes of ETE trace. To be on
 * the safer side, we assume 64bytes is the minimum
 * space required for a meaningful session, before
 * we hit a "WRAP" event.
 */
#define TRBE_TRACE_MIN_BUF_SIZE		64

/*
 * Safe limit for the number of bytes that may be overwritten
 * when ARM64_WORKAROUND_TRBE_OVERWRITE_FILL_MODE is triggered.
 */
#define TRBE_WORKAROUND_OVERWRITE_FILL_MODE_SKIP_BYTES	256

/**
 * struct trbe_geometry - a buffer, and the TRBE that writes to it
 * @size:		Size of the buffer: a power of two, two pages or more.
 * @page_size:		Alignment of the base and limit pointers.
 * @align:		Alignment of the write pointer.
 * @overwrite_in_fill:	Fill mode may overwrite the first bytes at the base.
 * @write_out_of_range:	TRBE may write to the page at the limit.
 */
struct trbe_geometry {
	unsigned long size;
	unsigned long page_size;
	unsigned long align;
	bool overwrite_in_fill;
	bool write_out_of_range;
};

/**
 * struct trbe_run - how to enable TRBE; pointers are offsets in the buffer
 * @pad:	Bytes to pad at the head first. They do not wrap.
 * @base:	The base pointer.
 * @write:	The write pointer.
 * @limit:	The limit pointer.
 * @circular:	Use Circular Buffer mode rather than Fill mode.
 */
struct trbe_run {
	unsigned long pad;
	unsigned long base;
	unsigned long write;
	unsigned long limit;
	bool circular;
};

/* trbe_apply_work_around_before_enable() explains the two workarounds. */
static inline struct trbe_run trbe_snapshot_run(const struct trbe_geometry *geo,
						unsigned long head)
{
	struct trbe_run run = { .limit = geo->size };
	unsigned long start;
	bool skip;

	/*
	 * The page at the limit takes the stray writes. A circular run could
	 * not wrap at the end of the buffer then, so this needs Fill mode.
	 */
	if (geo->write_out_of_range)
		run.limit -= geo->page_size;
	run.circular = !geo->write_out_of_range;
	skip = geo->overwrite_in_fill && !run.circular;

	head &= geo->size - 1;
	start = ALIGN(head, skip ? geo->page_size : geo->align);

	/* Padding to the end also wipes whatever strayed past the limit. */
	if (start + TRBE_TRACE_MIN_BUF_SIZE > run.limit)
		start = geo->size;

	run.pad = start - head;
	run.write = start & (geo->size - 1);
	if (skip) {
		run.base = run.write;
		run.write += TRBE_WORKAROUND_OVERWRITE_FILL_MODE_SKIP_BYTES;
	}

	return run;
}

/*
 * How far the head moves for a circular run from offset @start to offset
 * @write. The result never overstates the amount of trace.
 *
 * TRBE does not count laps, so a run that wrapped and ended before its start
 * may be short, or may have filled the buffer. @mark_changed tells them apart:
 * it says that the u64 just before @start is not what it was before the run.
 */
static inline long trbe_circular_advance(unsigned long size, unsigned long start,
					 unsigned long write, bool wrapped,
					 bool mark_changed)
{
	unsigned long laps = wrapped;

	if (write >= size || (!wrapped && write < start))
		return -ERANGE;

	if (wrapped && mark_changed && write + sizeof(u64) <= start)
		laps++;

	return laps * size + write - start;
}

#endif /* _CORESIGHT_TRBE_GEOMETRY_H */
