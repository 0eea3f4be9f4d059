// SPDX-License-Identifier: GPL-2.0
/*
 * What runs in the VM while the plugin watches. It is built on the selftests,
 * so every payload is checked and any kernel warning is a failure.
 */
#include "race.h"
#include "system.h"
#include "workload.h"

#define PERIODS 400
#define NMIS_PER_PERIOD 200
#define COST_SAMPLES 201

/*
 * One NMI takes a sample. In turn, two slower ones pause and resume, so that
 * NMIs also land in the code that runs only because one landed before.
 */
static void sweep(struct session *s, __u64 cycle, void (*workload)(__u64 ns))
{
	static struct event nmis[] = {
		{ .source = CYCLES, .aux_size = 256 },
		{ .source = CYCLES, .pause = true },
		{ .source = CYCLES, .resume = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(nmis); i++)
		session_add(s, &nmis[i]);
	for (int i = 0; i < PERIODS; i++) {
		__u64 period = cycle + cycle * i / PERIODS;

		event_set_period(&nmis[0], period);
		event_set_period(&nmis[1], 11 * period + 101);
		event_set_period(&nmis[2], 3 * period + 53);
		session_start(s);
		workload(NMIS_PER_PERIOD * period);
		session_stop(s);
		session_drain(s);
	}
	note("%lu samples, %lu with trace", s->seen.samples,
	     s->seen.with_trace);
	expect_alive(s);
	expect(!s->seen.truncated, "the trace was truncated");
	session_close(s);
}

static void operations(void)
{
	struct event timers[] = {
		{ .source = CLOCK, .period = 10007, .aux_size = 256 },
		{ .source = CLOCK, .period = 14009, .pause = true },
		{ .source = CLOCK, .period = 12011, .resume = true },
	};
	struct session s = { .aux_size = 2 * page_size(), .data_size = MIB };

	/* Too rare a wakeup would run, and yet be missed by every NMI. */
	s.wakeup = KIB;
	need_cycles();
	session_open(&s);
	for (size_t i = 0; i < ARRAY_SIZE(timers); i++)
		session_add(&s, &timers[i]);
	sweep(&s, 10 * USEC, stroll_for);
}

/* Each snapshot starts a new page, so the NMIs must be slower than a fill. */
static void handler(void)
{
	struct session s = { .aux_size = 2 * page_size(), .data_size = MIB };
	__u64 fill = time_for_bytes(page_size());

	s.wakeup = 64;
	need_cycles();
	session_open(&s);
	sweep(&s, fill - fill / 4, work_for);
}

/* Under -icount shift=0, a nanosecond is an instruction. */
static __u64 least_probe_time(size_t buffer, __u32 payload)
{
	struct event sampler = { .source = PROBE, .aux_size = payload };
	struct session s = { .aux_size = buffer, .data_size = 2 * MIB };
	__u64 least = ~0ULL;

	calibrate_work();
	session_open(&s);
	session_add(&s, &sampler);
	session_start(&s);
	for (int i = 0; i < COST_SAMPLES; i++) {
		__u64 time;

		work_bytes(pick(12 * KIB, 20 * KIB));
		time = now();
		probe();
		time = now() - time;
		least = time < least ? time : least;
	}
	session_stop(&s);

	for (int i = 0; i < COST_SAMPLES; i++) {
		struct sample sample = session_take(&s);

		expect(sample.size == payload && is_full(&sample),
		       "sample %d has %zu bytes of trace", i, sample.len);
	}
	session_close(&s);
	return least;
}

static void cost(size_t buffer)
{
	__u64 with = least_probe_time(buffer, 8 * KIB);

	note("by the guest's clock: %llu", with - least_probe_time(buffer, 0));
}

static void cost_64k(void)
{
	cost(64 * KIB);
}

static void cost_64m(void)
{
	cost(64 * MIB);
}

static const struct test tests[] = {
	TEST(operations, "AUXS-06 AUXS-07 AUXS-08"),
	TEST(handler, "AUXS-07 AUXS-08 AUXS-14"),
	TEST(cost_64k, "AUXS-03"),
	TEST(cost_64m, "AUXS-03"),
	{},
};

int main(int argc, char **argv)
{
	const char *why;

	harness_options(argc, argv, "");
	why = pmu_select("cs_etm");
	if (why)
		ksft_exit_fail_msg("cs_etm: %s\n", why);
	harness_plan(harness_count(tests));
	harness_run("sweep", tests);
	harness_finish();
}
