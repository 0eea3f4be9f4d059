// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The client's tests for leaks: when something runs out, and over many cycles. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include "client.h"
#include "work.h"

struct holdings {
	long descriptors, mappings, pinned_kb, heap;
};

static struct holdings count_holdings(void)
{
	struct holdings held = { .heap = heap_in_use() };
	int inherited;

	held.descriptors = count_descriptors(&inherited);
	held.mappings = grep("/proc/self/maps", "", 16, NULL);
	grep("/proc/self/status", "VmPin:", 10, &held.pinned_kb);
	return held;
}

static void assert_no_leak(const struct holdings *before)
{
	struct holdings after = count_holdings();

	assert_int_equal(after.descriptors, before->descriptors);
	assert_int_equal(after.mappings, before->mappings);
	assert_int_equal(after.pinned_kb, before->pinned_kb);
	assert_int_equal(after.heap, before->heap);
}

void each_descriptor_may_be_the_last(void **state)
{
	static const char *const argv[] = { "true", NULL };
	struct holdings before = count_holdings();
	struct perfaux *pa = NULL;
	struct rlimit files, few;
	struct perfaux_error err;

	(void)state;
	getrlimit(RLIMIT_NOFILE, &files);
	for (few = files, few.rlim_cur = 3; !pa; few.rlim_cur++) {
		assert_no_leak(&before);
		assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
		assert_int_equal(access("few.data", F_OK), -1);
		setrlimit(RLIMIT_NOFILE, &few);
		pa = perfaux_record(RECORD(.target = PERFAUX_TARGET_COMMAND,
					   .argv = argv, .output = "few.data",
					   .data_pages = 4, .aux_pages = 2),
				    &undecoded, &err);
		setrlimit(RLIMIT_NOFILE, &files);
		if (!pa && err.code != -EMFILE)
			fail_msg("%s", err.message);
	}
	assert_true(few.rlim_cur > 10);
	perfaux_close(pa, NULL);
	wait(NULL);
	unlink("few.data");
}

/* That many more allocations succeed, the C library's own too, and then one fails. */
static long allowance = -1;

#define INTERPOSE(name, parameters, arguments)          \
	void *__libc_##name parameters;                 \
	void *name parameters                           \
	{                                               \
		if (allowance < 0 || allowance--)       \
			return __libc_##name arguments; \
		errno = ENOMEM;                         \
		return NULL;                            \
	}
/* NOLINTBEGIN(bugprone-macro-parentheses) */
INTERPOSE(malloc, (size_t size), (size))
INTERPOSE(calloc, (size_t count, size_t size), (count, size))
INTERPOSE(realloc, (void *old, size_t size), (old, size))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns how many samples had history, or the first error. */
static int record_once(const struct perfaux_record_opts *record,
		       struct perfaux_error *err)
{
	struct perfaux_opts opts = { .size = sizeof(opts),
				     .buildid_dir = "cache" };
	struct perfaux *pa = perfaux_record(record, &opts, err);
	const struct perfaux_sample *sample;
	int ret, closed, count = 0;

	if (!pa)
		return err->code;
	for (int i = 0; i < 6000; i++)
		work_leaf();
	ret = perfaux_stop(pa, err);
	while (ret >= 0 && (ret = perfaux_next(pa, &sample, err)) > 0) {
		count += sample->nr_branches > 0;
		perfaux_locate(pa, sample->ip);
	}
	closed = perfaux_close(pa, ret ? NULL : err);
	return ret ?: closed ?: count;
}

static int check_once(const struct perfaux_record_opts *record,
		      struct perfaux_error *err)
{
	return perfaux_check(record, NULL, NULL, err);
}

/* A command that has started is the caller's to wait for, unless the call fails. */
static int run_once(const struct perfaux_record_opts *record,
		    struct perfaux_error *err)
{
	struct perfaux *pa = perfaux_record(record, &undecoded, err);

	if (!pa) {
		assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
		return err->code;
	}
	wait(NULL);
	return perfaux_close(pa, err) ?: 1;
}

/* What a failed recording has written can still be read. */
static void remove_output(const char *path)
{
	const struct perfaux_sample *sample;
	struct perfaux *pa;
	int ret;

	if (!path || access(path, F_OK))
		return;
	assert_non_null(pa = perfaux_open(path, &undecoded, NULL));
	while ((ret = perfaux_next(pa, &sample, NULL)) > 0)
		continue;
	assert_int_equal(ret, 0);
	perfaux_close(pa, NULL);
	unlink(path);
}

static void fail_each(const char *name,
		      int (*use)(const struct perfaux_record_opts *record,
				 struct perfaux_error *err),
		      struct perfaux_record_opts *record)
{
	struct perfaux_error err;
	struct holdings before;
	long count, errors = 0;
	bool reached = true;

	record->data_pages = record->aux_pages = 8;
	if (record->mode == PERFAUX_MODE_FLIGHT)
		record->aux_pages = 32;
	else
		record->period = PERIOD;
	assert_in_range(use(record, &err), 1, 100);
	remove_output(record->output);
	before = count_holdings();
	for (count = 0; reached; count++) {
		int ret;

		allowance = count;
		ret = use(record, &err);
		reached = allowance < 0;
		allowance = -1;
		errors += ret < 0;
		if (!ret)
			fail_msg("%s: allocation %ld silently cost all history",
				 name, count);
		if (ret < 0 &&
		    (ret != -ENOMEM || !strstr(err.message, "memory")))
			fail_msg("%s: allocation %ld: %s", name, count,
				 err.message);
		remove_output(record->output);
		assert_no_leak(&before);
	}
	printf("# %s: %ld allocations failed in turn, %ld with an error\n",
	       name, count - 1, errors);
	assert_true(errors > 5);
}

void each_allocation_may_fail(void **state)
{
	static const char *const argv[] = { "true", NULL };
	/* The guest's true is busybox, which has no symbols. */
	static const char *const lua[] = { "lua5.4", "-e", "", NULL };

	(void)state;
	fail_each("a check", check_once, RECORD());
	fail_each("a thread, to a file", record_once,
		  RECORD(.output = "starved.data"));
	fail_each("a process, with pauses", record_once,
		  RECORD(.target = PERFAUX_TARGET_PROCESS,
			 .mode = PERFAUX_MODE_PAUSE_RESUME));
	fail_each("a command", run_once,
		  RECORD(.target = PERFAUX_TARGET_COMMAND, .argv = argv));
	fail_each("a trigger", run_once,
		  RECORD(.target = PERFAUX_TARGET_COMMAND, .argv = lua,
			 .trigger = "exit"));
	fail_each("a flight recorder", record_once,
		  RECORD(.mode = PERFAUX_MODE_FLIGHT));
}

/* Some also decode and write a file, which takes far longer. */
static void cycle(int number)
{
	bool whole = number % 50 == 0;
	struct perfaux_opts opts = undecoded;
	const struct perfaux_sample *sample;
	struct perfaux *pa;

	if (whole)
		opts.flags = 0;
	pa = start(RECORD(.target = number % 3 ? PERFAUX_TARGET_THREAD :
						 PERFAUX_TARGET_PROCESS,
			  .output = whole ? "cycle.data" : NULL,
			  .period = PERIOD, .data_pages = 8, .aux_pages = 8),
		   &opts);
	for (int i = 0; i < 6000; i++)
		work_leaf();
	assert_int_equal(perfaux_stop(pa, NULL), 0);
	assert_int_equal(perfaux_next(pa, &sample, NULL), 1);
	assert_int_equal(perfaux_close(pa, NULL), 0);
	unlink("cycle.data");
}

/* The kernel frees trace buffers a moment later. */
static long kernel_free_kb(void)
{
	long kb = 0;

	sleep(2);
	grep("/proc/meminfo", "MemFree:", 10, &kb);
	return kb;
}

void cycles_leak_nothing(void **state)
{
	struct holdings before;
	long free_kb;

	(void)state;
	for (int i = 0; i < 3; i++)
		cycle(i);
	free_kb = kernel_free_kb();
	before = count_holdings();
	for (int i = 0; i < nr_cycles; i++)
		cycle(i);
	assert_no_leak(&before);
	free_kb -= kernel_free_kb();
	printf("# %d cycles changed the kernel's free memory by %ld KiB\n",
	       nr_cycles, -free_kb);
	/* Its caches come and go, but by less than a few dozen rings. */
	assert_true(free_kb < 6144);
}
