// SPDX-License-Identifier: GPL-2.0
/* The ETR's modes that take no AUX samples. Any kernel passes those named mode_*. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "etr.h"
#include "frames.h"
#include "race.h"
#include "session.h"
#include "suites.h"
#include "system.h"
#include "workload.h"

#define STEPS 1000
#define RUNS 4
#define RACES 200

/* Only an overflow of the trace unit excuses a missing step. */
static void expect_steps(const __u8 *frames, size_t len, unsigned int steps)
{
	struct ete_summary sum = frames_check(frames, len);

	expect(!sum.gaps, "steps are missing or repeated in %u places",
	       sum.gaps);
	expect(sum.steps == steps || (sum.overflows && sum.steps > steps / 2),
	       "the trace has %u of %u steps", sum.steps, steps);
	expect(sum.rung == last_rung() || sum.later_rungs_lost,
	       "the last step is missing");
}

static void trace_some_runs(struct session *s)
{
	need_only_etrs();
	session_open(s);
	for (int i = 0; i < RUNS; i++) {
		session_start(s);
		work(STEPS);
		session_stop(s);
	}
	session_drain(s);
	expect(!s->seen.truncated, "the trace was truncated");
	expect_steps(s->aux, session_head(s), RUNS * STEPS);
	session_close(s);
}

static void mode_continuous(void)
{
	struct session s = { .writable = true };

	trace_some_runs(&s);
}

static void mode_snapshot(void)
{
	struct session s = {};

	trace_some_runs(&s);
}

/* With no step, little trace and no context switch. */
static void linger_for(__u64 ns)
{
	for (__u64 end = now() + ns; now() < end;)
		asm volatile(".rept 1000\nnop\n.endr");
}

/* No step is taken while the event is paused, so the trace has them all. */
static void mode_pause_and_resume(void)
{
	struct event pauser = { .source = PROBE, .pause = true };
	struct event resumer = { .source = CLOCK, .resume = true };
	struct session s = { .writable = true };

	need_only_etrs();
	resumer.period = 4 * beat();
	session_open(&s);
	session_add(&s, &pauser);
	session_add(&s, &resumer);
	session_start(&s);
	for (int i = 0; i < RUNS; i++) {
		__u64 head;

		/* The first read may fault, and so pause. */
		session_head(&s);
		linger_for(2 * resumer.period);
		work(STEPS);
		head = session_head(&s);
		probe();
		expect(session_head(&s) != head, "pause %d published nothing",
		       i);
	}
	session_stop(&s);
	expect_steps(s.aux, session_head(&s), RUNS * STEPS);
	session_close(&s);
}

static void mode_sysfs(void)
{
	static __u8 frames[MIB];
	size_t len = 0;
	ssize_t got;
	int fd;

	need_only_etrs();
	expect(trace_by_sysfs(nth_cpu(0), true), "cannot start tracing: %m");
	work(STEPS);
	expect(trace_by_sysfs(nth_cpu(0), false), "cannot stop tracing: %m");

	fd = open("/dev/tmc_etr0", O_RDONLY | O_CLOEXEC);
	expect(fd >= 0, "/dev/tmc_etr0: %m");
	while ((got = read(fd, frames + len, sizeof(frames) - len)) > 0)
		len += got;
	close(fd);
	expect_steps(frames, len, STEPS);
}

/* The barrier tells a decoder that trace is missing before it. */
static void overflow_begins_with_a_barrier(void)
{
	struct session s = { .whole_cpu = true, .cpu = nth_cpu(0) };

	need_only_etrs();
	calibrate_work();
	s.writable = true;
	s.aux_size = 64 * KIB;
	session_open(&s);
	session_start(&s);
	work_bytes(2 * s.aux_size);
	session_stop(&s);
	session_drain(&s);
	expect(s.seen.truncated, "the loss was not reported");
	expect(is_framed(s.aux, session_head(&s)), "there is no barrier");
	session_close(&s);
}

/* What a sysfs session has left can be read while perf has the ETR. */
static void event_stops_under_a_reader(void)
{
	struct session s = {};
	int fd;

	need_only_etrs();
	expect(trace_by_sysfs(nth_cpu(0), true), "cannot start tracing: %m");
	expect(trace_by_sysfs(nth_cpu(0), false), "cannot stop tracing: %m");
	fd = open("/dev/tmc_etr0", O_RDONLY | O_CLOEXEC);
	expect(fd >= 0, "/dev/tmc_etr0: %m");

	session_open(&s);
	session_stroll(&s, USEC);
	expect_etr_is_off();
	session_close(&s);
	close(fd);
}

/* Returns once the other process has come here as often. */
static void meet(atomic_uint *arrivals)
{
	unsigned int both = (atomic_fetch_add(arrivals, 1) | 1) + 1;

	while (atomic_load(arrivals) < both)
		;
}

static void stop_with_the_other(struct session *s, atomic_uint *arrivals,
				unsigned int steps)
{
	session_start(s);
	meet(arrivals);
	work(steps);
	session_stop(s);
	meet(arrivals);
}

/* It takes CPUs that really run at once. One stops a little later in each round. */
static void last_two_cpus_stop_at_once(void)
{
	atomic_uint *arrivals = mmap(NULL, page_size(), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct session s[2];
	int lost = 0;
	pid_t other;

	need_only_etrs();
	expect(arrivals != MAP_FAILED, "mmap: %m");
	for (int i = 0; i < 2; i++) {
		s[i] = (struct session){ .whole_cpu = true, .cpu = nth_cpu(i) };
		session_open(&s[i]);
	}
	other = fork();
	expect(other >= 0, "fork: %m");
	if (!other) {
		pin(0, s[1].cpu);
		for (int i = 0; i < RACES; i++)
			stop_with_the_other(&s[1], arrivals, 1 + i);
		_exit(0);
	}
	for (int i = 0; i < RACES; i++) {
		__u64 head = session_head(&s[0]) + session_head(&s[1]);

		stop_with_the_other(&s[0], arrivals, RACES / 2);
		lost += head == session_head(&s[0]) + session_head(&s[1]);
	}
	waitpid(other, NULL, 0);
	expect(!lost, "in %d of %d rounds neither CPU published the trace",
	       lost, RACES);
	session_close(&s[0]);
	session_close(&s[1]);
}

const struct test etr_mode_tests[] = {
	TEST(mode_continuous, "no samples"),
	TEST(mode_snapshot, "no samples"),
	TEST(mode_pause_and_resume, "AUXS-07"),
	TEST(mode_sysfs, "no samples"),
	TEST(overflow_begins_with_a_barrier, "no samples"),
	TEST(event_stops_under_a_reader, "no samples"),
	TEST(last_two_cpus_stop_at_once, "no samples"),
	{}
};
