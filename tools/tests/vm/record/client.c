// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * A program that embeds the library and records itself, in the mode that the
 * kernel gives it. The guest runs one instruction and one cycle a nanosecond, so
 * the work done says how many samples to expect.
 *
 *   client MODE CYCLES PATTERN
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include "client.h"
#include "work.h"

const struct perfaux_opts undecoded = {
	.size = sizeof(undecoded),
	.flags = PERFAUX_F_NO_CALLCHAIN | PERFAUX_F_NO_BRANCHES,
	.buildid_dir = "/dev/null",
};
static uint32_t expected_mode;
int nr_cycles;

struct tally {
	bool unlocated; /* symbols are loaded at first use, and take memory */
	int samples, with_history, in_work, of_caller, of_others;
};

struct perfaux *start(const struct perfaux_record_opts *record,
		      const struct perfaux_opts *opts)
{
	struct perfaux_error err;
	struct perfaux *pa = perfaux_record(record, opts, &err);

	if (!pa)
		fail_msg("%s", err.message);
	return pa;
}

/* Reads until there is no more for now, or at all. */
static int take(struct perfaux *pa, struct tally *tally)
{
	const struct perfaux_sample *sample;
	struct perfaux_error err;
	int ret;

	while ((ret = perfaux_next(pa, &sample, &err)) > 0) {
		const struct perfaux_location *at =
			tally->unlocated ? NULL :
					   perfaux_locate(pa, sample->ip);

		tally->samples++;
		tally->with_history += sample->nr_branches > 0;
		tally->in_work += at && at->symbol &&
				  strstr(at->symbol, "work");
		tally->of_caller += (int)sample->tid == gettid();
		tally->of_others += (int)sample->pid != getpid();
	}
	if (ret && ret != -EAGAIN)
		fail_msg("%s", err.message);
	return ret;
}

static struct perfaux_account finish(struct perfaux *pa, struct tally *tally)
{
	struct perfaux_account account;

	assert_int_equal(perfaux_stop(pa, NULL), 0);
	assert_int_equal(take(pa, tally), 0);
	account = *perfaux_account(pa);
	assert_int_equal(perfaux_close(pa, NULL), 0);
	return account;
}

static void assert_about(int count, int millions)
{
	int expected = millions * PER_MILLION;

	assert_in_range(count, expected * 9 / 10 - 2, expected * 11 / 10 + 2);
}

static void *work_when_told(void *barrier)
{
	if (barrier)
		pthread_barrier_wait(barrier);
	work(5);
	return NULL;
}

/* Five million each in the caller, an old thread, a new one and a child. */
static struct tally record_family(uint32_t target, uint32_t flags)
{
	struct tally tally = { 0 };
	pthread_barrier_t barrier;
	pthread_t old, young;
	struct perfaux *pa;
	int child;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&old, NULL, work_when_told, &barrier);
	pa = start(RECORD(.target = target, .flags = flags, .period = PERIOD),
		   NULL);
	pthread_create(&young, NULL, work_when_told, NULL);
	child = fork();
	work_when_told(child ? &barrier : NULL);
	if (!child)
		_exit(0);
	pthread_join(old, NULL);
	pthread_join(young, NULL);
	waitpid(child, NULL, 0);

	assert_int_equal(finish(pa, &tally).mode, expected_mode);
	assert_about(tally.of_caller, 5);
	assert_int_equal(tally.of_others, 0);
	assert_true(tally.with_history >= tally.samples * 9 / 10);
	return tally;
}

static void the_calling_thread_alone(void **state)
{
	(void)state;
	assert_about(record_family(PERFAUX_TARGET_THREAD, 0).in_work, 5);
}

static void all_threads_but_no_child(void **state)
{
	(void)state;
	assert_about(record_family(PERFAUX_TARGET_PROCESS, 0).in_work, 15);
}

static void per_thread_follows_no_new_thread(void **state)
{
	(void)state;
	assert_about(record_family(PERFAUX_TARGET_PROCESS,
				   PERFAUX_RECORD_F_PER_THREAD)
			     .in_work,
		     10);
}

static void *load_library(void *barrier)
{
	pthread_barrier_wait(barrier);
	return dlopen("libresolv.so.2", RTLD_NOW);
}

static void code_that_another_thread_loads_is_known(void **state)
{
	const struct perfaux_location *at = NULL;
	const struct perfaux_sample *sample;
	pthread_barrier_t barrier;
	struct perfaux *pa;
	pthread_t thread;
	void *library;

	(void)state;
	assert_null(dlopen("libresolv.so.2", RTLD_NOW | RTLD_NOLOAD));
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, load_library, &barrier);
	pa = start(RECORD(.period = PERIOD), &undecoded);
	pthread_barrier_wait(&barrier);
	pthread_join(thread, &library);
	assert_non_null(library);
	work(1);
	perfaux_stop(pa, NULL);
	while (!at && perfaux_next(pa, &sample, NULL) > 0)
		at = perfaux_locate(pa, (uintptr_t)dlsym(library, "ns_get16"));
	assert_true(at && strstr(at->path, "libresolv"));
	perfaux_close(pa, NULL);
}

static bool misuse_in_child(struct perfaux *pa, void *ring)
{
	const struct perfaux_sample *sample;
	char *own = mmap(ring, 1, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* The ring is not inherited, so its place may hold something else. */
	return own == ring && perfaux_stop(pa, NULL) < 0 &&
	       perfaux_next(pa, &sample, NULL) < 0 &&
	       !perfaux_close(pa, NULL) && !*own;
}

/* How many lines of a file hold @words, and the number at the last one's start. */
int grep(const char *path, const char *words, int base, long *number)
{
	FILE *file = fopen(path, "re");
	char line[512];
	int count = 0;

	assert_non_null(file);
	while (fgets(line, sizeof(line), file)) {
		if (!strstr(line, words))
			continue;
		count++;
		if (number)
			*number =
				strtol(line + (base == 10 ? strlen(words) : 0),
				       NULL, base);
	}
	fclose(file);
	return count;
}

static void a_child_closes_without_harm(void **state)
{
	struct perfaux *pa = start(
		RECORD(.period = PERIOD, .output = "fork.data"), &undecoded);
	struct tally live = { 0 }, saved = { 0 };
	struct stat before, after;
	long ring = 0;
	int status;

	(void)state;
	grep("/proc/self/maps", "perf_event", 16, &ring);
	work(3);
	take(pa, &live);
	work(2);
	assert_int_equal(stat("fork.data", &before), 0);
	if (!fork())
		_exit(!misuse_in_child(pa, (void *)ring));
	wait(&status);
	assert_int_equal(status, 0);
	assert_int_equal(stat("fork.data", &after), 0);
	assert_int_equal(after.st_size, before.st_size);

	/* These are never read, but closing must save them. */
	work(5);
	assert_int_equal(perfaux_close(pa, NULL), 0);
	pa = perfaux_open("fork.data", &undecoded, NULL);
	assert_non_null(pa);
	assert_int_equal(take(pa, &saved), 0);
	assert_about(saved.in_work, 10);
	perfaux_close(pa, NULL);
	unlink("fork.data");
}

static double now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec + ts.tv_nsec / 1e9;
}

static void *work_and_spin(void *done)
{
	work(3);
	/* It stays on its CPU, so only a flush can publish its trace. */
	while (!__atomic_load_n((bool *)done, __ATOMIC_RELAXED))
		__asm__ volatile(
			".rept 400; nop; .endr"); /* quick to emulate */
	return NULL;
}

/* Too few to fill anything, so only the library's timer can wake the loop. */
static void a_lone_sample_reaches_a_poll_loop(void **state)
{
	struct perfaux *pa = start(RECORD(.period = 2000003), NULL);
	struct pollfd fd = { .fd = perfaux_fd(pa), .events = POLLIN };
	struct tally tally = { 0 };
	double began;
	int wakeups = 0;

	(void)state;
	work(3);
	for (began = now(); !tally.in_work && now() < began + 1; wakeups++) {
		assert_int_equal(poll(&fd, 1, 1000), 1);
		assert_int_equal(take(pa, &tally), -EAGAIN);
	}
	assert_int_equal(tally.in_work, 1);
	assert_true(tally.with_history >= 1);
	assert_in_range(wakeups, 1, 10);
	perfaux_close(pa, NULL);
}

static void a_busy_thread_gives_history_within_a_second(void **state)
{
	struct perfaux *pa = start(RECORD(.target = PERFAUX_TARGET_PROCESS,
					  .period = 2000003),
				   NULL);
	struct pollfd fd = { .fd = perfaux_fd(pa), .events = POLLIN };
	struct tally tally = { 0 };
	double began = now();
	pthread_attr_t attr;
	bool done = false;
	pthread_t thread;
	cpu_set_t other = { 0 };

	(void)state;
	CPU_SET(1, &other);
	pthread_attr_init(&attr);
	pthread_attr_setaffinity_np(&attr, sizeof(other), &other);
	pthread_create(&thread, &attr, work_and_spin, &done);
	while (!tally.in_work && now() < began + 1 && poll(&fd, 1, 1000) == 1)
		take(pa, &tally);
	__atomic_store_n(&done, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	assert_true(tally.in_work && tally.with_history);
	perfaux_close(pa, NULL);
}

size_t heap_in_use(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static void a_slow_reader_loses_samples_and_no_memory(void **state)
{
	bool sampling = expected_mode == PERFAUX_MODE_AUX_SAMPLE;
	struct perfaux *pa =
		start(RECORD(.mode = expected_mode, .period = PERIOD,
			     .data_pages = sampling ? 8 : 1),
		      &undecoded);
	struct tally tally = { .unlocated = true };
	struct perfaux_account account;
	size_t heap = 0;

	(void)state;
	for (int i = 0; i < 4; i++) {
		work(8);
		take(pa, &tally);
		if (!i)
			heap = heap_in_use();
	}
	assert_in_range(heap_in_use(), 0, heap + 4096);
	/* No record follows these, to tell of their loss. */
	work(8);
	account = finish(pa, &tally);
	assert_in_range(tally.samples, 5, 40 * PER_MILLION * 3 / 4);
	if (sampling)
		assert_in_range(tally.samples + account.lost,
				40 * PER_MILLION * 95 / 100, 50 * PER_MILLION);
	else
		assert_true(tally.samples + account.lost >= 40 * PER_MILLION);
}

static void a_full_trace_buffer_is_survived(void **state)
{
	struct perfaux *pa = start(RECORD(.mode = PERFAUX_MODE_PAUSE_RESUME,
					  .period = PERIOD, .aux_pages = 8),
				   &undecoded);
	struct tally before = { 0 }, after = { 0 };

	(void)state;
	work(10);
	take(pa, &before);
	assert_in_range(before.in_work, 1, 10 * PER_MILLION / 2);
	work(10);
	assert_true(finish(pa, &after).lost >= 1);
	assert_true(after.in_work >= 1);
}

/* Each sample costs its reader more than a period, and so makes new ones. */
static void a_reader_does_not_chase_its_own_samples(void **state)
{
	struct perfaux *pa = start(RECORD(.period = PERIOD), NULL);
	const struct perfaux_sample *sample;
	int count = 0, ret;

	(void)state;
	work(2);
	usleep(1000);
	while ((ret = perfaux_next(pa, &sample, NULL)) > 0 && count++ < 50)
		work(1);
	assert_int_equal(ret, -EAGAIN);
	assert_in_range(count, 1, 2 * PER_MILLION + 2);
	perfaux_close(pa, NULL);
}

/* Gives the open descriptors, and counts those that an exec would keep. */
int count_descriptors(int *inherited)
{
	DIR *dir = opendir("/proc/self/fd");
	struct dirent *entry;
	int count = 0;

	assert_non_null(dir);
	for (*inherited = 0; (entry = readdir(dir)); count++) {
		if (*entry->d_name != '.')
			*inherited += !fcntl(strtol(entry->d_name, NULL, 10),
					     F_GETFD);
	}
	closedir(dir);
	return count;
}

static void it_takes_no_signal_thread_or_inherited_descriptor(void **state)
{
	static const char *const argv[] = { "sleep", "100", NULL };
	static const char *const fields[] = { "SigBlk:", "SigIgn:", "SigCgt:",
					      "Threads:" };
	long before[4] = { 0 }, during = 0;
	int inherited, still, pid, status;
	struct perfaux *pa;

	(void)state;
	for (int i = 0; i < 4; i++)
		grep("/proc/self/status", fields[i], 10, &before[i]);
	count_descriptors(&inherited);
	pa = start(RECORD(.target = PERFAUX_TARGET_COMMAND, .argv = argv,
			  .output = "guest.data"),
		   &undecoded);
	for (int i = 0; i < 4; i++) {
		grep("/proc/self/status", fields[i], 10, &during);
		assert_int_equal(during, before[i]);
	}
	count_descriptors(&still);
	assert_int_equal(still, inherited);

	pid = perfaux_account(pa)->command_pid;
	assert_int_equal(perfaux_close(pa, NULL), 0);
	assert_int_equal(kill(pid, SIGUSR1), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(WTERMSIG(status), SIGUSR1);
	unlink("guest.data");
}

static void closing_leaves_the_command_to_the_caller(void **state)
{
	static const char *const argv[] = { "sh", "-c", "exit 7", NULL };
	struct perfaux *pa = start(RECORD(.target = PERFAUX_TARGET_COMMAND,
					  .argv = argv, .output = "ended.data"),
				   &undecoded);
	int pid = perfaux_account(pa)->command_pid, status;
	siginfo_t info;

	(void)state;
	assert_int_equal(waitid(P_PID, pid, &info, WEXITED | WNOWAIT), 0);
	assert_int_equal(perfaux_close(pa, NULL), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(WEXITSTATUS(status), 7);
	unlink("ended.data");
}

static void a_second_recording_of_a_thread_is_refused(void **state)
{
	struct perfaux *pa = start(NULL, NULL);
	struct perfaux_error err;

	(void)state;
	assert_null(perfaux_record(NULL, NULL, &err));
	assert_int_equal(err.code, -EBUSY);
	assert_non_null(strstr(err.message, "traced already"));
	perfaux_close(pa, NULL);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_calling_thread_alone),
		cmocka_unit_test(all_threads_but_no_child),
		cmocka_unit_test(per_thread_follows_no_new_thread),
		cmocka_unit_test(code_that_another_thread_loads_is_known),
		cmocka_unit_test(a_child_closes_without_harm),
		cmocka_unit_test(a_lone_sample_reaches_a_poll_loop),
		cmocka_unit_test(a_busy_thread_gives_history_within_a_second),
		cmocka_unit_test(a_slow_reader_loses_samples_and_no_memory),
		cmocka_unit_test(a_full_trace_buffer_is_survived),
		cmocka_unit_test(a_reader_does_not_chase_its_own_samples),
		cmocka_unit_test(
			it_takes_no_signal_thread_or_inherited_descriptor),
		cmocka_unit_test(closing_leaves_the_command_to_the_caller),
		cmocka_unit_test(a_second_recording_of_a_thread_is_refused),
		cmocka_unit_test(each_descriptor_may_be_the_last),
		cmocka_unit_test(each_allocation_may_fail),
		cmocka_unit_test(cycles_leak_nothing),
	};

	if (argc < 4)
		return 2;
	expected_mode = strcmp(argv[1], "aux-sample") ?
				PERFAUX_MODE_PAUSE_RESUME :
				PERFAUX_MODE_AUX_SAMPLE;
	nr_cycles = strtol(argv[2], NULL, 10);
	/* An emulated counter counts what the other CPU runs as well. */
	pin(0);
	cmocka_set_test_filter(argv[3]);
	/* It is slow, so it has to be asked for. */
	if (!strcmp(argv[3], "*"))
		cmocka_set_skip_filter("each_allocation_*");
	return cmocka_run_group_tests_name(argv[1], tests, NULL, NULL);
}
