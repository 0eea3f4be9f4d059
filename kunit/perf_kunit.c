// SPDX-License-Identifier: GPL-2.0
/*
 * What the perf core guarantees for an AUX sample whatever the driver does,
 * checked with real events and a real ring buffer.
 *
 * Kernel events can be neither grouped nor mapped, so the test links them and
 * attaches the ring buffer itself.
 */
#include <kunit/test.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "../../../kernel/events/internal.h"

#define DATA_PAGES	(SZ_256K / PAGE_SIZE)
#define STALE		0x5c
#define TRACE		0x7e
#define SIZE		256

struct fixture {
	struct pmu pmu;
	struct perf_event *leader, *sampler, *pauser, *resumer;
	struct perf_buffer *rb;
	unsigned long tail;

	/* What the driver does. */
	long write_delta, return_delta;
	struct perf_event *nested[2];
	struct perf_buffer *copy_across_end_of;

	/* What it saw: S, P or R on entry to a callback and '.' on exit. */
	char log[16];
};

static struct fixture *to_fixture(struct perf_event *event)
{
	return container_of(event->pmu, struct fixture, pmu);
}

static void overflow(struct perf_event *event)
{
	struct perf_sample_data data;
	struct pt_regs regs = {};

	perf_sample_data_init(&data, 0, 1);
	/* Keep the throttle out of it. */
	event->hw.interrupts = 0;
	perf_event_overflow(event, &data, &regs);
}

/* Stands in for NMIs that land in the callback. */
static void test_pmu_callback(struct fixture *f, const char *name)
{
	struct perf_event *nested[] = { f->nested[0], f->nested[1] };

	memset(f->nested, 0, sizeof(f->nested));
	strlcat(f->log, name, sizeof(f->log));
	for (int i = 0; i < ARRAY_SIZE(nested) && nested[i]; i++)
		overflow(nested[i]);
	strlcat(f->log, ".", sizeof(f->log));
}

static long test_pmu_snapshot(struct perf_event *event, struct perf_output_handle *handle,
			      unsigned long size)
{
	struct fixture *f = to_fixture(event);
	u8 byte = TRACE;

	test_pmu_callback(f, "S");
	if (f->copy_across_end_of) {
		struct perf_output_handle aux = { .rb = f->copy_across_end_of };
		unsigned long from = perf_aux_size(aux.rb) - size / 2;

		return perf_output_copy_aux(&aux, handle, from, from + size);
	}

	for (long i = 0; i < (long)size + f->write_delta; i++)
		perf_output_put(handle, byte);

	return size + f->return_delta;
}

static void test_pmu_start(struct perf_event *event, int flags)
{
	if (flags & PERF_EF_RESUME)
		test_pmu_callback(to_fixture(event), "R");
}

static void test_pmu_stop(struct perf_event *event, int flags)
{
	if (flags & PERF_EF_PAUSE)
		test_pmu_callback(to_fixture(event), "P");
}

static int test_pmu_event_init(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? 0 : -ENOENT;
}

static int test_pmu_add(struct perf_event *event, int flags)
{
	return 0;
}

static void test_pmu_read(struct perf_event *event)
{
}

static void *test_pmu_setup_aux(struct perf_event *event, void **pages, int nr_pages,
				bool overwrite)
{
	return pages;
}

static void test_pmu_free_aux(void *aux)
{
}

static void unregister_pmu(void *pmu)
{
	perf_pmu_unregister(pmu);
}

static void release_event(void *data)
{
	struct perf_event *event = data;

	event->aux_event = NULL;
	WRITE_ONCE(event->rb, NULL);
	perf_event_release_kernel(event);
}

static void release_rb(void *data)
{
	struct perf_buffer *rb = data;

	if (rb_has_aux(rb))
		rb_free_aux(rb);
	ring_buffer_put(rb);
}

static struct perf_event *create_event(struct kunit *test, struct perf_event_attr *attr)
{
	struct fixture *f = test->priv;
	struct perf_event *event;

	attr->size = sizeof(*attr);
	event = perf_event_create_kernel_counter(attr, cpumask_first(cpu_online_mask),
						 NULL, NULL, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_event, event), 0);
	event->aux_event = f->leader;

	return event;
}

static int fixture_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	struct perf_event_attr leader = {};
	struct perf_event_attr sibling = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
	};

	KUNIT_ASSERT_NOT_NULL(test, f);
	test->priv = f;

	f->pmu = (struct pmu){
		.task_ctx_nr	= perf_sw_context,
		.event_init	= test_pmu_event_init,
		.add		= test_pmu_add,
		.del		= test_pmu_stop,
		.start		= test_pmu_start,
		.stop		= test_pmu_stop,
		.read		= test_pmu_read,
		.setup_aux	= test_pmu_setup_aux,
		.free_aux	= test_pmu_free_aux,
		.snapshot_aux	= test_pmu_snapshot,
	};
	KUNIT_ASSERT_EQ(test, perf_pmu_register(&f->pmu, "auxs_kunit", -1), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, unregister_pmu, &f->pmu), 0);

	f->rb = rb_alloc(DATA_PAGES, 0, -1, RING_BUFFER_WRITABLE);
	KUNIT_ASSERT_NOT_NULL(test, f->rb);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_rb, f->rb), 0);
	for (int i = 0; i < f->rb->nr_pages; i++)
		memset(f->rb->data_pages[i], STALE, PAGE_SIZE << page_order(f->rb));

	leader.type = f->pmu.type;
	f->leader = create_event(test, &leader);
	f->pauser = create_event(test, &sibling);
	f->pauser->attr.aux_pause = 1;
	f->resumer = create_event(test, &sibling);
	f->resumer->attr.aux_resume = 1;

	sibling.sample_type = PERF_SAMPLE_AUX;
	sibling.aux_sample_size = SIZE;
	f->sampler = create_event(test, &sibling);

	WRITE_ONCE(f->leader->rb, f->rb);
	WRITE_ONCE(f->sampler->rb, f->rb);
	return 0;
}

static void map_aux(struct kunit *test, unsigned long size)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_EQ(test, rb_alloc_aux(f->rb, f->leader, 0, size / PAGE_SIZE, 0, 0), 0);
}

static void overflow_ipi(void *event)
{
	overflow(event);
}

static void fire(struct perf_event *event)
{
	smp_call_function_single(event->cpu, overflow_ipi, event, 1);
}

static void ring_read(struct fixture *f, void *to, unsigned long len)
{
	unsigned long chunk = PAGE_SIZE << page_order(f->rb);

	for (u8 *p = to; len; len--, f->tail++)
		*p++ = ((u8 *)f->rb->data_pages[f->tail / chunk])[f->tail % chunk];
}

/* The next record is a sample whose payload is @size times @byte. */
static void expect_sample(struct kunit *test, u64 size, u8 byte)
{
	struct fixture *f = test->priv;
	struct perf_event_header header;
	u8 *payload = kunit_kmalloc(test, size + 1, GFP_KERNEL);
	u64 got;

	KUNIT_ASSERT_NOT_NULL(test, payload);
	KUNIT_ASSERT_LT(test, f->tail, f->rb->user_page->data_head);
	ring_read(f, &header, sizeof(header));
	ring_read(f, &got, sizeof(got));
	KUNIT_ASSERT_EQ(test, header.type, PERF_RECORD_SAMPLE);
	KUNIT_ASSERT_EQ(test, got, size);
	KUNIT_ASSERT_EQ(test, header.size, sizeof(header) + sizeof(got) + size);

	ring_read(f, payload, size);
	KUNIT_EXPECT_NULL(test, memchr_inv(payload, byte, size));
}

static const struct size_case {
	const char *desc;
	u32 wanted;
	unsigned long aux_size;
	u64 granted;
} size_cases[] = {
	{ "AUXS-01 as asked", 8192, SZ_64K, 8192 },
	{ "AUXS-01 rounded down", 31, SZ_64K, 24 },
	{ "AUXS-01 rounded down to nothing", 7, SZ_64K, 0 },
	{ "AUXS-01 no AUX area", 8192, 0, 0 },
	{ "AUXS-01 limited by the AUX area", U32_MAX, PAGE_SIZE, MIN(PAGE_SIZE, 65512) },
	{ "AUXS-01 limited by the record", U32_MAX, SZ_128K, 65512 },
};

KUNIT_ARRAY_PARAM_DESC(size, size_cases, desc);

static void size_test(struct kunit *test)
{
	const struct size_case *param = test->param_value;
	struct fixture *f = test->priv;

	if (param->aux_size)
		map_aux(test, param->aux_size);
	f->sampler->attr.aux_sample_size = param->wanted;
	fire(f->sampler);

	expect_sample(test, param->granted, TRACE);
	KUNIT_EXPECT_STREQ(test, f->log, param->granted ? "S." : "");
}

KUNIT_DEFINE_ACTION_WRAPPER(release_pages_array, vfree, const void *);

/* AUXS-03: only the pages at the two ends of this 4 GiB buffer exist. */
static void huge_buffer_test(struct kunit *test)
{
	struct perf_buffer *huge = kunit_kzalloc(test, sizeof(*huge), GFP_KERNEL);
	u8 *pages = kunit_kmalloc(test, 2 * PAGE_SIZE, GFP_KERNEL);
	const int nr_pages = SZ_4G >> PAGE_SHIFT;
	struct fixture *f = test->priv;

	if (!IS_ENABLED(CONFIG_64BIT))
		kunit_skip(test, "needs a 64-bit kernel");

	KUNIT_ASSERT_NOT_NULL(test, huge);
	KUNIT_ASSERT_NOT_NULL(test, pages);
	huge->aux_pages = vcalloc(nr_pages + 1, sizeof(void *));
	KUNIT_ASSERT_NOT_NULL(test, huge->aux_pages);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_pages_array,
							huge->aux_pages), 0);
	huge->aux_nr_pages = nr_pages;
	huge->aux_pages[0] = memset(pages, TRACE, PAGE_SIZE);
	huge->aux_pages[nr_pages - 1] = pages;
	/* What a copy that does not wrap would find. */
	huge->aux_pages[nr_pages] = memset(pages + PAGE_SIZE, STALE, PAGE_SIZE);

	map_aux(test, PAGE_SIZE);
	f->copy_across_end_of = huge;
	fire(f->sampler);

	expect_sample(test, SIZE, TRACE);
}

/* Take a sample, and return how many warnings that would have printed. */
static long overflow_quietly(void *data)
{
	struct kunit *test = data;
	struct kunit_suppressed_warning *w = kunit_start_suppress_warning(test);
	struct fixture *f = test->priv;
	int warnings;

	scoped_guard(irqsave)
		overflow(f->sampler);

	warnings = kunit_suppressed_warning_count(w);
	kunit_end_suppress_warning(test, w);
	return warnings;
}

/* AUXS-01: an NMI can come after the leader has been scheduled out. */
static void inactive_leader_test(struct kunit *test)
{
	struct fixture *f = test->priv;

	map_aux(test, PAGE_SIZE);
	perf_event_disable(f->leader);
	KUNIT_EXPECT_EQ(test, work_on_cpu(f->sampler->cpu, overflow_quietly, test), 0);

	expect_sample(test, 0, 0);
	KUNIT_EXPECT_STREQ(test, f->log, "");
}

/* AUXS-02 */
static void bad_driver_test(struct kunit *test)
{
	static const struct {
		long write_delta, return_delta;
	} bugs[] = {
		{ -SIZE, -SIZE },		/* gives up, as Intel PT can */
		{ -SIZE, -SIZE - EFAULT },	/* fails */
		{ -SIZE / 2, -SIZE / 2 },	/* stops half way */
		{ -1, -1 },
		{ -SIZE, 0 },			/* claims what it did not write */
		{ 0, 8 },
		{ 8, 8 },			/* runs into the next record */
		{ 8, 0 },
	};
	struct fixture *f = test->priv;
	long warnings = 0;

	map_aux(test, PAGE_SIZE);
	for (int i = 0; i < ARRAY_SIZE(bugs); i++) {
		f->write_delta = bugs[i].write_delta;
		f->return_delta = bugs[i].return_delta;
		warnings += work_on_cpu(f->sampler->cpu, overflow_quietly, test);
		expect_sample(test, SIZE, 0);
	}

	f->write_delta = 0;
	f->return_delta = 0;
	fire(f->sampler);
	expect_sample(test, SIZE, TRACE);

	KUNIT_EXPECT_LE(test, warnings, 1);
	if (!warnings && test->status == KUNIT_SUCCESS)
		kunit_skip(test, "no warning; it is given only once per boot");
}

static void output_after_unmap(struct perf_event *event, struct perf_sample_data *data,
			       struct pt_regs *regs)
{
	struct perf_event *leader = event->aux_event;

	guard(rcu)();
	perf_prepare_sample(data, event, regs);
	WRITE_ONCE(leader->rb, NULL);
	perf_event_output_forward(event, data, regs);
}

/* AUXS-02: user space can cause this, so it must not warn. */
static void unmap_test(struct kunit *test)
{
	struct fixture *f = test->priv;

	map_aux(test, PAGE_SIZE);
	f->sampler->overflow_handler = output_after_unmap;
	fire(f->sampler);

	expect_sample(test, SIZE, 0);
	KUNIT_EXPECT_STREQ(test, f->log, "");
}

static const struct nest_case {
	const char *desc;
	bool paused;
	const char *calls;	/* the first, and those nested in it */
	const char *log;
	bool paused_after;
} nest_cases[] = {
	{ "AUXS-06 snapshot in snapshot", false, "SS", "S.", false },
	{ "AUXS-06 snapshot in pause", false, "PS", "P.", true },
	{ "AUXS-06 snapshot in resume", true, "RS", "R.", false },
	{ "AUXS-07 pause in snapshot", false, "SP", "S.P.", true },
	{ "AUXS-07 resume in snapshot", true, "SR", "S.R.", false },
	{ "AUXS-07 resume in pause", false, "PR", "P.R.", false },
	{ "AUXS-07 pause in resume", true, "RP", "R.P.", true },
	{ "AUXS-07 pause, then resume, in snapshot", false, "SPR", "S.", false },
	{ "AUXS-07 resume, then pause, in snapshot", false, "SRP", "S.P.", true },
};

KUNIT_ARRAY_PARAM_DESC(nest, nest_cases, desc);

static struct perf_event *event_for(struct fixture *f, char call)
{
	return call == 'S' ? f->sampler : call == 'P' ? f->pauser : f->resumer;
}

static void nest_test(struct kunit *test)
{
	const struct nest_case *param = test->param_value;
	struct fixture *f = test->priv;

	map_aux(test, PAGE_SIZE);
	f->leader->hw.aux_paused = param->paused;
	for (int i = 1; param->calls[i]; i++)
		f->nested[i - 1] = event_for(f, param->calls[i]);
	fire(event_for(f, param->calls[0]));

	KUNIT_EXPECT_STREQ(test, f->log, param->log);
	KUNIT_EXPECT_EQ(test, f->leader->hw.aux_paused, param->paused_after);
	if (param->calls[0] == 'S')
		expect_sample(test, SIZE, TRACE);
	if (param->calls[1] == 'S')
		expect_sample(test, 0, 0);
}

static struct kunit_case perf_cases[] = {
	KUNIT_CASE_PARAM(size_test, size_gen_params),
	KUNIT_CASE(huge_buffer_test),
	KUNIT_CASE(inactive_leader_test),
	KUNIT_CASE(bad_driver_test),
	KUNIT_CASE(unmap_test),
	KUNIT_CASE_PARAM(nest_test, nest_gen_params),
	{}
};

static struct kunit_suite perf_suite = {
	.name = "auxs_perf",
	.init = fixture_init,
	.test_cases = perf_cases,
};

kunit_test_suite(perf_suite);

MODULE_IMPORT_NS("EXPORTED_FOR_KUNIT_TESTING");
MODULE_DESCRIPTION("KUnit tests for AUX sampling in the perf core");
MODULE_LICENSE("GPL");
