// SPDX-License-Identifier: GPL-2.0
/*
 * AUXS-16: the TRBE driver's buffer geometry, for every page size and every
 * combination of the two errata that affect it.
 */
#include <kunit/test.h>
#include <linux/sizes.h>

#include "../../../drivers/hwtracing/coresight/coresight-trbe-geometry.h"

static const struct trbe_case {
	const char *desc;
	unsigned long page_size;
	bool overwrite_in_fill;
	bool write_out_of_range;
} trbe_cases[] = {
	{ "AUXS-16 4K, no errata", SZ_4K, false, false },
	{ "AUXS-16 4K, overwrite in Fill mode", SZ_4K, true, false },
	{ "AUXS-16 4K, write out of range", SZ_4K, false, true },
	{ "AUXS-16 4K, both errata", SZ_4K, true, true },
	{ "AUXS-16 16K, no errata", SZ_16K, false, false },
	{ "AUXS-16 16K, overwrite in Fill mode", SZ_16K, true, false },
	{ "AUXS-16 16K, write out of range", SZ_16K, false, true },
	{ "AUXS-16 16K, both errata", SZ_16K, true, true },
	{ "AUXS-16 64K, no errata", SZ_64K, false, false },
	{ "AUXS-16 64K, overwrite in Fill mode", SZ_64K, true, false },
	{ "AUXS-16 64K, write out of range", SZ_64K, false, true },
	{ "AUXS-16 64K, both errata", SZ_64K, true, true },
};

KUNIT_ARRAY_PARAM_DESC(trbe, trbe_cases, desc);

#define TRBE_ASSERT(cond)							\
	KUNIT_ASSERT_TRUE_MSG(test, cond, "size %#lx, align %lu, head %#lx",	\
			      geo->size, geo->align, head)

static void trbe_check_run(struct kunit *test, const struct trbe_geometry *geo,
			   unsigned long head)
{
	struct trbe_run run = trbe_snapshot_run(geo, head);
	bool skip = geo->overwrite_in_fill && geo->write_out_of_range;
	unsigned long align = skip ? geo->page_size : geo->align;
	unsigned long offset = head % geo->size;
	unsigned long start = (head + run.pad) % geo->size;
	unsigned long next = roundup(offset, align);

	/* What the architecture asks. */
	TRBE_ASSERT(run.base % geo->page_size == 0);
	TRBE_ASSERT(run.limit % geo->page_size == 0);
	TRBE_ASSERT(run.write % (skip ? min(geo->align, 256UL) : geo->align) == 0);
	TRBE_ASSERT(run.base <= run.write && run.write + 64 <= run.limit);

	/* Every byte from the head to the run is padded, and no more. */
	TRBE_ASSERT(offset + run.pad <= geo->size);
	TRBE_ASSERT(offset + run.pad == (next + 64 <= run.limit ? next : geo->size));

	/* Stray writes land in the buffer, and not on this run's trace. */
	TRBE_ASSERT(run.circular == !geo->write_out_of_range);
	TRBE_ASSERT(run.limit == geo->size - (run.circular ? 0 : geo->page_size));
	TRBE_ASSERT(run.base == (skip ? start : 0));
	TRBE_ASSERT(run.write == start + (skip ? 256 : 0));
}

static void trbe_check_heads(struct kunit *test, const struct trbe_geometry *geo)
{
	/* Every head near a page boundary and some between, in two laps. */
	for (unsigned long page = 0; page < geo->size; page += geo->page_size) {
		for (unsigned long i = 0; i < geo->page_size; i += i < 130 ? 1 : 509) {
			trbe_check_run(test, geo, page + i);
			trbe_check_run(test, geo, ~(page + i));
		}
	}
}

static void trbe_run_test(struct kunit *test)
{
	const struct trbe_case *param = test->param_value;
	struct trbe_geometry geo = {
		.page_size = param->page_size,
		.overwrite_in_fill = param->overwrite_in_fill,
		.write_out_of_range = param->write_out_of_range,
	};

	for (geo.size = 2 * geo.page_size; geo.size <= 8 * geo.page_size; geo.size *= 2)
		for (geo.align = 1; geo.align <= SZ_2K; geo.align *= 2)
			trbe_check_heads(test, &geo);
}

/* AUXS-16: against a write pointer that is stepped as the hardware steps it. */
static void trbe_circular_test(struct kunit *test)
{
	const long size = 32;

	for (long start = 0; start < size; start++) {
		bool wrapped = false, changed = false;
		long write = start;

		for (long written = 0; written < 4 * size; written++) {
			long sure = trbe_circular_advance(size, start, write, wrapped, changed);
			long unsure = trbe_circular_advance(size, start, write, wrapped, false);

			/* All the new trace is found, short of the mark itself. */
			KUNIT_ASSERT_GE(test, sure, min(written, size - 7));
			KUNIT_ASSERT_LE(test, sure, written);
			KUNIT_ASSERT_EQ(test, (start + sure) % size, write);

			/* New trace can leave the mark as it was. */
			KUNIT_ASSERT_GE(test, unsure, 0);
			KUNIT_ASSERT_LE(test, unsure, written);
			KUNIT_ASSERT_EQ(test, (start + unsure) % size, write);

			changed |= write < start && write >= start - 8;
			write = (write + 1) % size;
			wrapped |= !write;
		}
	}

	KUNIT_EXPECT_LT(test, trbe_circular_advance(size, 8, 7, false, false), 0);
	KUNIT_EXPECT_LT(test, trbe_circular_advance(size, 8, size, true, false), 0);
}

static struct kunit_case trbe_test_cases[] = {
	KUNIT_CASE_PARAM(trbe_run_test, trbe_gen_params),
	KUNIT_CASE(trbe_circular_test),
	{}
};

static struct kunit_suite trbe_suite = {
	.name = "auxs_trbe_geometry",
	.test_cases = trbe_test_cases,
};

kunit_test_suite(trbe_suite);
