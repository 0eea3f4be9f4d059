// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * A service that profiles itself. A background thread polls the recording beside
 * its own descriptors, and counts the calls that every thread makes.
 *
 *   cc service.c -pthread $(pkg-config --cflags --libs libperfaux)
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <perfaux.h>

#define MAX_FUNCTIONS 256

struct profiler {
	struct perfaux *pa;
	int quit_fd;
	struct perfaux_error err;
	struct {
		const char *name; /* lasts until perfaux_close() */
		uint64_t calls;
	} functions[MAX_FUNCTIONS];
};

static void count_calls(struct profiler *p, const struct perfaux_sample *sample)
{
	for (size_t i = 0; i < sample->nr_branches; i++) {
		const struct perfaux_branch *branch = &sample->branches[i];
		const struct perfaux_location *to;

		if (branch->type != PERFAUX_BRANCH_CALL)
			continue;
		to = perfaux_locate(p->pa, branch->to);
		for (int f = 0; to && to->symbol && f < MAX_FUNCTIONS; f++) {
			if (!p->functions[f].name)
				p->functions[f].name = to->symbol;
			if (!strcmp(p->functions[f].name, to->symbol)) {
				p->functions[f].calls++;
				break;
			}
		}
	}
}

static void *background(void *arg)
{
	struct profiler *p = arg;
	struct pollfd fds[] = { { .fd = perfaux_fd(p->pa), .events = POLLIN },
				{ .fd = p->quit_fd, .events = POLLIN } };
	const struct perfaux_sample *sample;
	int ret;

	while ((ret = perfaux_next(p->pa, &sample, &p->err))) {
		if (ret > 0)
			count_calls(p, sample);
		else if (ret == -EAGAIN)
			ret = poll(fds, 2, -1) > 0 && fds[1].revents ?
				      perfaux_stop(p->pa, &p->err) :
				      0;
		if (ret < 0)
			return &p->err;
	}
	return NULL;
}

__attribute__((noinline)) static unsigned long handle_request(unsigned long n)
{
	unsigned long steps = 0;

	for (; n > 1; steps++)
		n = n & 1 ? 3 * n + 1 : n / 2;
	return steps;
}

int main(void)
{
	struct perfaux_record_opts record = {
		.size = sizeof(record), .target = PERFAUX_TARGET_PROCESS
	};
	static struct profiler p;
	volatile unsigned long served = 0;
	pthread_t thread;
	void *failed;
	int quit[2];

	p.pa = perfaux_record(&record, NULL, &p.err);
	if (!p.pa) {
		fprintf(stderr, "%s\n", p.err.message);
		return 1;
	}
	if (pipe(quit))
		return 1;
	p.quit_fd = quit[0];
	if (pthread_create(&thread, NULL, background, &p))
		return 1;

	for (unsigned long request = 0; request < 1000000; request++)
		served += handle_request(request % 16);

	close(quit[1]);
	pthread_join(thread, &failed);
	if (failed)
		fprintf(stderr, "%s\n", p.err.message);
	for (int f = 0; f < MAX_FUNCTIONS && p.functions[f].name; f++)
		printf("%" PRIu64 " calls to %s\n", p.functions[f].calls,
		       p.functions[f].name);
	return perfaux_close(p.pa, NULL) || failed;
}
