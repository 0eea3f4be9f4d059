// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Reading rings, with this file in the kernel's place, for the rare cases. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <cmocka.h>
#undef fail
#include "live/merge.h"
#include "live/upkeep.h"

#define DATA_SIZE 512
#define AUX_SIZE 64
#define PAUSE_ID 1
#define RESUME_ID 2

struct fake_ring {
	struct ring ring;
	struct perf_event_mmap_page page;
	uint64_t data[DATA_SIZE / 8];
	uint8_t aux[AUX_SIZE];
};

static struct fake_ring fakes[2];
static struct ring *rings[] = { &fakes[0].ring, &fakes[1].ring };
static struct merge merge;
static struct env env;
static struct record record;

static int make_rings(void **state)
{
	struct perf_attr attr = { .size = sizeof(attr),
				  .sample_type = RING_SAMPLE_TYPE,
				  .sample_id_all = 1 };

	(void)state;
	memset(fakes, 0, sizeof(fakes));
	env = (struct env){ 0 };
	for (uint32_t i = 0; i < 2; i++) {
		attr.aux_resume = i;
		env_add_id(&env, env_add_event(&env, &attr, sizeof(attr), "e"),
			   PAUSE_ID + i);
		fakes[i].ring = (struct ring){
			.cpu = i,
			.page = &fakes[i].page,
			.data = (uint8_t *)fakes[i].data,
			.data_size = DATA_SIZE,
			.aux = fakes[i].aux,
			.aux_size = AUX_SIZE,
			.drains_aux = true,
		};
	}
	merge = (struct merge){ .rings = rings, .nr_rings = 2, .env = &env };
	return 0;
}

static int free_rings(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < 2; i++)
		table_free(&fakes[i].ring.resumed);
	merge_free(&merge);
	env_free(&env);
	return 0;
}

static void put(int cpu, const void *bytes, size_t size)
{
	struct fake_ring *fake = &fakes[cpu];

	assert_true(fake->page.data_head + size - fake->page.data_tail <=
		    DATA_SIZE);
	for (size_t i = 0; i < size; i += 8, fake->page.data_head += 8)
		memcpy(&fake->data[fake->page.data_head % DATA_SIZE / 8],
		       (const char *)bytes + i, 8);
}

static void put_sample(int cpu, uint64_t time, uint64_t id, uint32_t tid)
{
	struct ring_sample sample = {
		.header = { PERF_RECORD_SAMPLE, 0, sizeof(sample) },
		.id = id,
		.tid = tid,
		.time = time,
		.period = ~time,
	};

	put(cpu, &sample, sizeof(sample));
}

static void put_aux(int cpu, uint64_t time, uint64_t offset, uint64_t size)
{
	struct {
		struct perf_event_header header;
		uint64_t offset, size, flags;
		struct ring_trailer trailer;
	} aux = { { PERF_RECORD_AUX, 0, sizeof(aux) },
		  offset,
		  size,
		  0,
		  { .time = time, .id = PAUSE_ID } };

	put(cpu, &aux, sizeof(aux));
}

static void expect(uint32_t type, uint64_t time)
{
	assert_int_equal(merge_next(&merge, &record, NULL), 1);
	assert_int_equal(record.type, type);
	assert_int_equal(record.time, time);
	if (type == PERF_RECORD_SAMPLE)
		assert_int_equal(record.sample.period, ~time);
}

static void expect_trace(int cpu, uint64_t offset, uint64_t size)
{
	expect(PERF_RECORD_AUXTRACE, 0);
	assert_int_equal(record.cpu, cpu);
	assert_int_equal(record.trace.offset, offset);
	assert_int_equal(record.trace.size, size);
	assert_ptr_equal(record.trace.bytes,
			 fakes[cpu].aux + offset % AUX_SIZE);
	/* The kernel may not reuse it yet. */
	assert_int_equal(fakes[cpu].page.aux_tail, offset);
}

static void expect_end(void)
{
	assert_int_equal(merge_next(&merge, &record, NULL), 0);
}

static void records_come_in_time_order_across_every_wrap(void **state)
{
	(void)state;
	for (uint64_t time = 0; time < 1000; time += 10) {
		put_sample(0, time + 1, PAUSE_ID, 1);
		put_sample(0, time + 4, PAUSE_ID, 1);
		put_sample(1, time + 2, PAUSE_ID, 1);
		put_aux(1, time + 3, 0, 0);
		put_aux(0, time + 5, 0, 0);
		assert_int_equal(merge_begin(&merge, NULL), 1);
		expect(PERF_RECORD_SAMPLE, time + 1);
		expect(PERF_RECORD_SAMPLE, time + 2);
		expect(PERF_RECORD_AUX, time + 3);
		expect(PERF_RECORD_SAMPLE, time + 4);
		expect(PERF_RECORD_AUX, time + 5);
		expect_end();
		assert_int_equal(fakes[0].page.data_tail,
				 fakes[0].page.data_head);
	}
	assert_int_equal(merge_begin(&merge, NULL), 0);
}

static void a_batch_leaves_what_comes_later(void **state)
{
	(void)state;
	put_sample(0, 1, PAUSE_ID, 1);
	assert_int_equal(merge_begin(&merge, NULL), 1);
	expect(PERF_RECORD_SAMPLE, 1);
	assert_int_equal(fakes[0].page.data_tail, 0);
	put_sample(0, 2, PAUSE_ID, 1);
	expect_end();
	assert_int_equal(merge_begin(&merge, NULL), 1);
	expect(PERF_RECORD_SAMPLE, 2);
}

static void trace_comes_before_its_record(void **state)
{
	(void)state;
	/* The record is there, and the head has yet to move. */
	put_aux(1, 1, 0, 50);
	merge_begin(&merge, NULL);
	expect_trace(1, 0, 50);
	expect(PERF_RECORD_AUX, 1);
	expect_end();

	/* Padding, then a stretch that wraps. */
	put_aux(1, 2, 56, 20);
	fakes[1].page.aux_head = 76;
	merge_begin(&merge, NULL);
	expect_trace(1, 50, 14);
	expect_trace(1, 64, 12);
	expect(PERF_RECORD_AUX, 2);
	expect_end();

	/* Its record was lost. */
	fakes[1].page.aux_head = 100;
	assert_int_equal(merge_begin(&merge, NULL), 1);
	expect_trace(1, 76, 24);
	expect_end();
	assert_int_equal(fakes[1].page.aux_tail, 100);
}

static void a_record_of_no_size_is_an_error(void **state)
{
	(void)state;
	fakes[0].page.data_head = 64;
	merge_begin(&merge, NULL);
	assert_int_equal(merge_next(&merge, &record, NULL), -EIO);
}

static bool is_kept(bool cpu_wide, int cpu, uint64_t id, uint32_t tid)
{
	struct upkeep upkeep = { .pauses = true, .cpu_wide = cpu_wide };
	bool kept;

	put_sample(cpu, 1, id, tid);
	merge_begin(&merge, NULL);
	expect(PERF_RECORD_SAMPLE, 1);
	kept = upkeep_record(&upkeep, merge.ring, &record);
	expect_end();
	return kept;
}

static void only_the_first_pause_after_a_resume_is_kept(void **state)
{
	(void)state;
	assert_false(is_kept(false, 0, PAUSE_ID, 7));
	assert_false(is_kept(false, 0, RESUME_ID, 7));
	assert_false(is_kept(false, 0, PAUSE_ID, 8));
	assert_false(is_kept(false, 1, PAUSE_ID, 7));
	assert_true(is_kept(false, 0, PAUSE_ID, 7));
	assert_false(is_kept(false, 0, PAUSE_ID, 7));

	/* Any number of threads can be between the two. */
	for (uint32_t tid = 100; tid < 200; tid++)
		assert_false(is_kept(false, 0, RESUME_ID, tid));
	assert_true(is_kept(false, 0, PAUSE_ID, 198));
	assert_true(is_kept(false, 0, PAUSE_ID, 100));

	/* A CPU's own tracer is paused by whoever runs next. */
	assert_false(is_kept(true, 1, RESUME_ID, 7));
	assert_true(is_kept(true, 1, PAUSE_ID, 8));
}

static void a_new_thread_has_no_resume_of_an_old_one(void **state)
{
	const struct events events = { .rings = { rings, 2 } };
	struct upkeep upkeep = { .events = &events, .pauses = true };
	const struct record exit = { .type = PERF_RECORD_EXIT, .task.tid = 7 };

	(void)state;
	assert_false(is_kept(false, 0, RESUME_ID, 7));
	assert_int_equal(upkeep_record(&upkeep, rings[1], &exit), 1);
	assert_false(is_kept(false, 0, PAUSE_ID, 7));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_rings, free_rings)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(records_come_in_time_order_across_every_wrap),
		TEST(a_batch_leaves_what_comes_later),
		TEST(trace_comes_before_its_record),
		TEST(a_record_of_no_size_is_an_error),
		TEST(only_the_first_pause_after_a_resume_is_kept),
		TEST(a_new_thread_has_no_resume_of_an_old_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
