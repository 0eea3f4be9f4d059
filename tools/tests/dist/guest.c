// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * What the library promises a host that reads files, seen from the host. Run it in
 * abi/0.1. tools/tests/vm/record/client.c does the same for live recordings.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cmocka.h>
#include <perfaux.h>

#define RECORDING "aux-sample.data"
#define NR_SAMPLES 4
#define MAX_DESCRIPTORS 1024
#define OPTS(...)                                                     \
	(&(struct perfaux_opts){ .size = sizeof(struct perfaux_opts), \
				 .symfs = ".",                        \
				 __VA_ARGS__ })

/* Opens the recording and takes its first sample. */
static struct perfaux *begin(const struct perfaux_opts *opts)
{
	struct perfaux *pa = perfaux_open(RECORDING, opts, NULL);
	const struct perfaux_sample *sample;

	assert_non_null(pa);
	assert_int_equal(perfaux_next(pa, &sample, NULL), 1);
	assert_non_null(perfaux_locate(pa, sample->ip)->symbol);
	return pa;
}

static void finish(struct perfaux *pa)
{
	const struct perfaux_sample *sample;
	int ret;

	while ((ret = perfaux_next(pa, &sample, NULL)) > 0)
		continue;
	assert_int_equal(ret, 0);
	assert_int_equal(perfaux_account(pa)->with_history, NR_SAMPLES);
	assert_int_equal(perfaux_close(pa, NULL), 0);
}

static uint64_t signal_set(const char *tid, const char *name)
{
	char path[PATH_MAX], line[256];
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%s/status", tid);
	file = fopen(path, "re");
	assert_non_null(file);
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, name, strlen(name));
	fclose(file);
	assert_true(found);
	return strtoull(line + strlen(name), NULL, 16);
}

/* The C library has real-time signals of its own. */
static void no_signal_is_taken(void **state)
{
	const uint64_t standard = (1U << 31) - 1;
	const uint64_t unblockable = 1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1);
	static const char *const sets[] = { "SigBlk:", "SigIgn:", "SigCgt:" };
	const struct dirent *task;
	uint64_t before[3];
	struct perfaux *pa;
	int others = 0;
	char self[16];
	DIR *tasks;

	(void)state;
	snprintf(self, sizeof(self), "%d", gettid());
	for (int i = 0; i < 3; i++)
		before[i] = signal_set(self, sets[i]) & standard;
	pa = begin(OPTS(.threads = 3));
	for (int i = 0; i < 3; i++)
		assert_int_equal(signal_set(self, sets[i]) & standard,
				 before[i]);

	tasks = opendir("/proc/self/task");
	assert_non_null(tasks);
	while ((task = readdir(tasks))) {
		if (*task->d_name == '.' || !strcmp(task->d_name, self))
			continue;
		assert_int_equal(signal_set(task->d_name, "SigBlk:") & standard,
				 standard & ~unblockable);
		others++;
	}
	closedir(tasks);
	assert_int_equal(others, 2);
	finish(pa);
}

static int count_descriptors(int flags)
{
	int count = 0;

	for (int fd = 0; fd < MAX_DESCRIPTORS; fd++)
		count += fcntl(fd, F_GETFD) == flags;
	return count;
}

static void descriptors_close_on_exec(void **state)
{
	int inherited = count_descriptors(0);
	int closing = count_descriptors(FD_CLOEXEC);
	struct perfaux *pa = begin(OPTS(.threads = 2));

	(void)state;
	assert_int_equal(count_descriptors(0), inherited);
	assert_true(count_descriptors(FD_CLOEXEC) > closing);
	finish(pa);
	assert_int_equal(count_descriptors(FD_CLOEXEC), closing);
}

static int ignore(void *arg, const struct perfaux_element *elements,
		  size_t count)
{
	(void)arg;
	(void)elements;
	(void)count;
	return 0;
}

/* This spends most of its time under the lock around OpenCSD's registry. */
static void *make_decoders(void *done)
{
	const struct perfaux_unit unit = { .trcidr0 = 0x28000001,
					   .trcidr1 = 0x4100f430,
					   .trcidr2 = 0x40001088 };
	const struct perfaux_decoder_opts opts = {
		.size = sizeof(opts),
		.units = &unit,
		.nr_units = 1,
		.backend = PERFAUX_BACKEND_OPENCSD,
		.elements = ignore,
	};

	while (!*(atomic_bool *)done)
		perfaux_decoder_free(perfaux_decoder_new(&opts, NULL));
	return NULL;
}

static void a_child_closes_whatever_other_threads_held(void **state)
{
	struct perfaux *pa = begin(OPTS(.backend = PERFAUX_BACKEND_OPENCSD));
	int closing = count_descriptors(FD_CLOEXEC), status = 0;
	atomic_bool done = false;
	pthread_t thread;

	(void)state;
	assert_int_equal(pthread_create(&thread, NULL, make_decoders, &done),
			 0);
	for (int i = 0; i < 50 && !status; i++) {
		pid_t child = fork();

		if (!child) {
			alarm(20);
			_exit(perfaux_close(pa, NULL) ||
			      count_descriptors(FD_CLOEXEC) >= closing);
		}
		if (waitpid(child, &status, 0) < 0)
			status = -1;
	}
	done = true;
	pthread_join(thread, NULL);
	assert_int_equal(status, 0);
	finish(pa);
}

static void keep_note(void *arg, const char *message)
{
	snprintf(arg, 256, "%s", message);
}

/* pthread_create() then says EAGAIN, which a poll loop takes for "not yet". */
static void it_does_without_threads_that_cannot_start(void **state)
{
	pthread_attr_t usual, huge;
	struct perfaux *pa;
	char note[256] = "";

	(void)state;
	pthread_getattr_default_np(&usual);
	pthread_attr_init(&huge);
	pthread_attr_setstacksize(&huge, SIZE_MAX / 2 + 1);
	assert_int_equal(pthread_setattr_default_np(&huge), 0);
	pa = begin(OPTS(.threads = 4, .log = keep_note, .arg = note));
	pthread_setattr_default_np(&usual);
	finish(pa);
	assert_non_null(strstr(note, "1 of 4 threads"));
}

static void an_option_that_cannot_apply_is_refused(void **state)
{
	struct perfaux_error err;

	(void)state;
	assert_null(perfaux_open(RECORDING, OPTS(.buffer = "ETB"), &err));
	assert_int_equal(err.code, -EINVAL);
	assert_non_null(strstr(err.message, "snapshot"));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_signal_is_taken),
		cmocka_unit_test(descriptors_close_on_exec),
		cmocka_unit_test(a_child_closes_whatever_other_threads_held),
		cmocka_unit_test(it_does_without_threads_that_cannot_start),
		cmocka_unit_test(an_option_that_cannot_apply_is_refused),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
