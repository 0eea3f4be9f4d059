// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Something to record.
 *
 *   workload MILLIONS          run about so many million instructions
 *   workload MILLIONS threads  the same in each of two threads, on CPUs 0 and 1
 *   workload MILLIONS waiting  the same, once the FIFO "go" has been opened, and
 *                              in a third that starts then; the first exits early
 *   workload nobody COMMAND    run COMMAND as an unprivileged user
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "work.h"

static int millions;
static pthread_barrier_t go;

static void *on_cpu(void *arg)
{
	const char *name = arg;

	pthread_setname_np(pthread_self(), name);
	pin(name[strlen(name) - 1] - '0');
	work(millions);
	return NULL;
}

static void *after_go(void *name)
{
	pthread_barrier_wait(&go);
	return on_cpu(name);
}

static void start(void *(*fn)(void *), const char *name)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, fn, (void *)name))
		errx(1, "no thread");
}

int main(int argc, char **argv)
{
	if (argc > 2 && !strcmp(argv[1], "nobody")) {
		if (!setgid(65534) && !setuid(65534))
			execvp(argv[2], argv + 2);
		err(1, "%s", argv[2]);
	}
	millions = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	if (argc < 3) {
		work(millions);
		return 0;
	}
	if (!strcmp(argv[2], "threads")) {
		start(on_cpu, "new0");
		start(on_cpu, "new1");
		pthread_exit(NULL);
	}
	pthread_barrier_init(&go, NULL, 3);
	start(after_go, "old0");
	start(after_go, "old1");
	close(open("ready", O_WRONLY));
	close(open("go", O_RDONLY));
	pthread_barrier_wait(&go);
	start(on_cpu, "new0");
	pthread_exit(NULL);
}
