// SPDX-License-Identifier: GPL-2.0
/* AUX samples from an ETR: its frames, its other users, its lock and faults. */
#include <fcntl.h>
#include <sched.h>

#include "etr.h"
#include "frames.h"
#include "race.h"
#include "suites.h"
#include "system.h"
#include "workload.h"

/* HINT instructions, which are NOPs on hardware, as in fault_tests.c. */
#define MEMORY_ERROR "0x70"
#define SLOW_FLUSH "0x76"
/* A source that no driver has enabled sends the ETR a few bytes. */
#define STRANGER "0x77"

#ifdef __aarch64__
#define request(hint) ({ asm volatile("hint " hint); })
#else
#define request(hint) ((void)(hint))
#endif

/* The driver's buffer is this large, unless the AUX buffer is larger. */
#define ETR_BUFFER MIB
#define HW_ID_TRACE_ID 0xff
#define ENOUGH_COLLISIONS 20

static bool has_sink(const char *name)
{
	__u64 id;

	return read_number(&id, PMU_DIR "cs_etm/sinks/%s", name);
}

static void need_one_etr(void)
{
	need_only_etrs();
	if (has_sink("tmc_etr1"))
		skip("the CPUs may not share an ETR");
}

static void open_probing(struct session *s, __u32 aux_size)
{
	static struct event sampler;

	calibrate_work();
	sampler = (struct event){ .source = PROBE, .aux_size = aux_size };
	session_open(s);
	session_add(s, &sampler);
}

static void work_and_probe(void)
{
	work(200);
	probe();
}

static struct sample one_sample(struct session *s)
{
	session_start(s);
	work_and_probe();
	session_stop(s);
	return session_take(s);
}

/*
 * Stop the session and judge its samples. @pattern has a letter for each: T for
 * trace, and C for zeros that are followed by the record of a collision.
 */
static void expect_samples(struct session *s, const char *pattern)
{
	unsigned long collisions = s->seen.collisions;
	struct sample sample = {};

	session_stop(s);
	for (int i = 0; session_next(s, &sample) || pattern[i]; i++) {
		expect(pattern[i] && sample.size, "no sample %d was due", i);
		expect(s->seen.collisions == collisions,
		       "the wrong record comes before sample %d", i);
		expect(!!sample.len == (pattern[i] == 'T'),
		       "sample %d of %s has %zu bytes", i, pattern, sample.len);
		if (sample.len)
			expect_leads_up_to(&sample);
		collisions += pattern[i] == 'C';
		sample.size = 0;
	}
	expect(s->seen.collisions == collisions, "the last record is wrong");
	expect(!s->seen.truncated, "the session failed");
}

static void payload_names_its_source(void)
{
	struct session s = {};

	need_only_etrs();
	open_probing(&s, 4 * KIB);
	for (int i = 0; i < 2; i++) {
		struct sample sample;

		pin(0, nth_cpu(i));
		sample = one_sample(&s);
		expect(sample.trace_id, "the payload is not frames");
		expect(sample.trace_id == (s.hw_id & HW_ID_TRACE_ID),
		       "the payload says %u, and the HW_ID record %#llx",
		       sample.trace_id, s.hw_id);
		expect_leads_up_to(&sample);
	}
	session_close(&s);
}

static void payload_is_whole_frames(void)
{
	need_only_etrs();
	for (__u32 size = 8; size <= 5 * FRAME_SIZE; size += 8) {
		size_t zeros = size % FRAME_SIZE;
		struct session s = {};
		struct sample sample;

		open_probing(&s, size);
		sample = one_sample(&s);
		if (size < SMALLEST_FRAMED_PAYLOAD)
			zeros = size;
		expect(sample.trace == sample.payload + zeros,
		       "a payload of %u bytes begins with %td zeros", size,
		       sample.trace - sample.payload);
		session_close(&s);
	}
}

/* The runs differ by half a window, so some window has the wrap in it. */
static void window_spans_the_sinks_wrap(void)
{
	const size_t size = 60 * KIB;
	/* A task's event would start the ETR afresh at each context switch. */
	struct session s = { .whole_cpu = true, .cpu = nth_cpu(0) };

	need_only_etrs();
	open_probing(&s, size);
	for (size_t bytes = ETR_BUFFER - size; bytes <= ETR_BUFFER + 2 * size;
	     bytes += size / 2) {
		struct sample sample;

		session_start(&s);
		work_bytes(bytes);
		probe();
		session_stop(&s);
		sample = session_take(&s);
		expect(is_full(&sample) && sample.ete.first_sync < size / 4,
		       "after %zu bytes the window has %zu", bytes, sample.len);
		expect_leads_up_to(&sample);
	}
	session_close(&s);
}

/* The other CPU's trace is in the ETR even after it has left. */
static void shared_with_another_cpu(void)
{
	struct session s = { .whole_cpu = true, .cpu = nth_cpu(0) };
	struct session other = { .whole_cpu = true, .cpu = nth_cpu(1) };
	pid_t worker;

	need_one_etr();
	open_probing(&s, 4 * KIB);
	session_open(&other);

	/* It is idle at first, and then busy. */
	for (int round = 0; round < 2; round++) {
		worker = round ? hire_worker(other.cpu) : 0;
		/* After a fork, the first write to a page is a fault. */
		session_start(&s);
		work_and_probe();
		session_stop(&s);
		session_drain(&s);

		session_start(&s);
		work_and_probe();
		session_start(&other);
		work_and_probe();
		work_and_probe();
		session_stop(&other);
		work_and_probe();
		work_and_probe();

		session_start(&other);
		session_stop(&other);
		work_and_probe();
		work_and_probe();
		expect_samples(&s, "TCCCTCT");
	}
	dismiss_worker(worker);
	session_close(&other);
	session_close(&s);
}

/* Leaves @s open. A thread can have only one cs_etm event at a time. */
static void expect_to_be_kept_out(struct session *s)
{
	struct session unsampled = {};

	session_open(&unsampled);
	session_stroll(&unsampled, USEC);
	session_drain(&unsampled);
	expect(unsampled.seen.truncated && !session_head(&unsampled),
	       "an event without samplers was not refused");
	session_close(&unsampled);

	open_probing(s, 4 * KIB);
	/* After a fork, the first write to a page is a fault. */
	one_sample(s);
	session_drain(s);

	session_start(s);
	work_and_probe();
	work_and_probe();
	expect_samples(s, "CC");
}

/* Both events have one owner, but each has a buffer of its own. */
static void shared_with_another_thread(void)
{
	struct session s = {}, other = { .aux_size = ETR_BUFFER };
	struct sched_param param = { .sched_priority = 1 };

	need_one_etr();
	calibrate_work();
	other.pid = hire_worker(nth_cpu(1));
	/* Each time it was preempted, it would give up the ETR. */
	expect(!sched_setscheduler(other.pid, SCHED_FIFO, &param),
	       "no real-time priority: %m");
	session_open(&other);
	session_start(&other);
	sleep_for(100 * USEC);

	expect_to_be_kept_out(&s);

	session_stop(&other);
	expect(!frames_check(other.aux, session_head(&other)).gaps,
	       "the other thread's trace was disturbed");
	dismiss_worker(other.pid);
	session_close(&other);
	expect_alive(&s);
	session_close(&s);
}

static void shared_with_sysfs(void)
{
	struct session s = {};

	need_one_etr();
	calibrate_work();
	expect(trace_by_sysfs(nth_cpu(1), true), "cannot start tracing: %m");
	expect_to_be_kept_out(&s);
	expect(trace_by_sysfs(nth_cpu(1), false), "cannot stop tracing: %m");

	/* Reading frees the buffer of sysfs. */
	close(open("/dev/tmc_etr0", O_RDONLY | O_CLOEXEC));
	expect_alive(&s);
	session_close(&s);
}

static void per_cpu_sinks_sample_at_once(void)
{
	struct event samplers[2];
	struct session s[2];

	need_only_etrs();
	if (!has_sink("tmc_etr1"))
		skip("the CPUs share an ETR");
	beat();
	for (int i = 0; i < 2; i++) {
		s[i] = (struct session){ .on_cpu = true, .cpu = nth_cpu(i) };
		s[i].pid = hire_worker(s[i].cpu);
		s[i].data_size = 2 * MIB;
		samplers[i] =
			(struct event){ .source = CLOCK, .aux_size = KIB };
		samplers[i].period = 20 * beat();
		session_open(&s[i]);
		session_add(&s[i], &samplers[i]);
		session_start(&s[i]);
	}
	sleep_for(400 * samplers[0].period);
	for (int i = 0; i < 2; i++)
		dismiss_worker(s[i].pid);
	for (int i = 0; i < 2; i++) {
		expect(session_drain(&s[i]) >= 10 && !s[i].seen.collisions,
		       "on CPU %d, %lu samples had trace and %lu collided",
		       s[i].cpu, s[i].seen.with_trace, s[i].seen.collisions);
		session_close(&s[i]);
	}
}

static void expect_format(int cpu, __u64 sink, bool framed)
{
	struct session s = { .on_cpu = true, .cpu = cpu, .config2 = sink };
	struct event sampler = { .source = PROBE, .aux_size = 4 * KIB };
	struct sample sample;

	pin(0, cpu);
	session_open(&s);
	session_add(&s, &sampler);
	sample = one_sample(&s);
	expect(sample.ete.steps && !!sample.trace_id == framed,
	       "CPU %d gave %u steps, with trace ID %u", cpu, sample.ete.steps,
	       sample.trace_id);
	expect_leads_up_to(&sample);
	session_close(&s);
}

static void mixed_sinks_keep_their_formats(void)
{
	__u64 etr;

	if (!has_sink("trbe0") || has_sink("trbe1"))
		skip("needs a TRBE on CPU 0 and none on CPU 1");
	expect(read_number(&etr, PMU_DIR "cs_etm/sinks/tmc_etr0"), "no ETR");
	expect_format(0, 0, false);
	expect_format(1, 0, true);
	expect_format(0, etr, true);
	expect_format(0, 0, false);
}

/* With no trace from sysfs to read, this only takes and drops the ETR's lock. */
static void take_the_lock_for(struct session *s, __u64 ns)
{
	__u64 end = now() + ns;

	session_start(s);
	do {
		work(16);
		expect(open("/dev/tmc_etr0", O_RDONLY | O_CLOEXEC) < 0,
		       "the ETR has trace from sysfs");
	} while (now() < end);
	session_stop(s);
	session_drain(s);
}

/* Nobody else uses the ETR, so a collision is an NMI that found it locked. */
static void nmi_snapshot_under_the_lock(void)
{
	struct event nmi = { .source = CYCLES, .aux_size = 512 };
	struct session s = {};

	need_only_etrs();
	need_nmi();
	session_open(&s);
	session_add(&s, &nmi);
	for (int round = 0; s.seen.collisions < ENOUGH_COLLISIONS; round++) {
		expect(round < 500, "only %lu NMIs found the lock held",
		       s.seen.collisions);
		event_set_period(&nmi, pick(2 * beat(), 3 * beat()));
		take_the_lock_for(&s, 200 * beat());
	}
	note("%lu of %lu NMIs found the lock held", s.seen.collisions,
	     s.seen.samples);
	expect(s.seen.with_trace && !s.seen.truncated, "the session failed");
	expect_alive(&s);
	session_close(&s);
}

/* Lockdep reports the first of these that waits, even if it need not. */
static void nmi_pause_and_throttle_do_not_wait(void)
{
	struct event pauser = { .source = CYCLES, .pause = true };
	struct event resumer = { .source = CYCLES, .resume = true };
	struct session s = {};

	need_only_etrs();
	need_nmi();
	session_open(&s);
	session_add(&s, &pauser);
	session_add(&s, &resumer);
	throttle_after(20);
	for (int round = 0; s.seen.throttles < 10; round++) {
		expect(round < 500, "the group was not throttled");
		event_set_period(&pauser, pick(2 * beat(), 3 * beat()));
		event_set_period(&resumer, pick(2 * beat(), 3 * beat()));
		take_the_lock_for(&s, 100 * beat());
		expect_etr_is_off();
	}
	expect(session_head(&s) && !s.seen.truncated, "the session failed");
	expect_alive(&s);
	session_close(&s);
}

static void start_with_faults(struct session *s)
{
	need_only_etrs();
	if (!getenv("TRBE_FAULT_HINT"))
		skip("needs an emulator that injects faults");
	open_probing(s, 4 * KIB);
	session_start(s);
}

/* As a replicator would bring it, from a source that has another sink. */
static void fault_trace_of_a_stranger(void)
{
	struct session s = { .whole_cpu = true, .cpu = nth_cpu(0) };

	start_with_faults(&s);
	work_and_probe();
	request(STRANGER);
	work_and_probe();
	work_and_probe();
	expect_samples(&s, "TCT");
	session_close(&s);
}

static void expect_failure_and_recovery(struct session *s)
{
	work_and_probe();
	sleep_for(2 * MSEC);
	expect(!session_is_running(s), "the event runs on after a fault");
	expect(!session_take(s).len, "a sample had trace after a fault");
	session_drain(s);
	expect(s->seen.truncated == 1, "the fault was reported %lu times",
	       s->seen.truncated);
	expect_alive(s);
	session_close(s);
}

/* Of a whole CPU, or a switch of task might meet the fault before a sample does. */
static void fault_memory_error(void)
{
	struct session s = { .whole_cpu = true, .cpu = nth_cpu(0) };

	start_with_faults(&s);
	work(1000);
	request(MEMORY_ERROR);
	expect_failure_and_recovery(&s);
}

static void fault_flush_times_out(void)
{
	struct session s = { .whole_cpu = true, .cpu = nth_cpu(0) };

	start_with_faults(&s);
	expect_kernel_errors("coresight tmc_etr*: timeout while waiting *");
	work(1000);
	request(SLOW_FLUSH);
	expect_failure_and_recovery(&s);
}

const struct test etr_sample_tests[] = {
	TEST(payload_names_its_source, "AUXS-05 AUXS-21"),
	TEST(payload_is_whole_frames, "AUXS-03 AUXS-21"),
	TEST(window_spans_the_sinks_wrap, "AUXS-03"),
	TEST(shared_with_another_cpu, "AUXS-20"),
	TEST(shared_with_another_thread, "AUXS-20"),
	TEST(shared_with_sysfs, "AUXS-20"),
	TEST(per_cpu_sinks_sample_at_once, "AUXS-20"),
	TEST(mixed_sinks_keep_their_formats, "AUXS-21"),
	TEST(nmi_snapshot_under_the_lock, "AUXS-19 AUXS-20"),
	TEST(nmi_pause_and_throttle_do_not_wait, "AUXS-19"),
	TEST(fault_trace_of_a_stranger, "AUXS-20"),
	TEST(fault_memory_error, "AUXS-17"),
	TEST(fault_flush_times_out, "AUXS-17"),
	{}
};
