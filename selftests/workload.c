// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "system.h"
#include "workload.h"

#define RUNG_SIZE 8
#define PROBE_PAGES 256

static unsigned long steps_taken;
static __u32 noise = 1;

#ifdef __aarch64__
#define STRING(x) #x
#define REPEAT(count, code) ".rept " STRING(count) "; " code "; .endr;"

/* "hint 34" is "bti c", which older assemblers do not know. */
#define LADDER ".balign 8; ladder:" REPEAT(RUNGS, "hint 34; ret")

asm(".pushsection .text;" LADDER ".popsection");

static unsigned long ladder_start(void)
{
	unsigned long address;

	asm("adr %0, ladder" : "=r"(address));
	return address;
}

static void call_rung(unsigned long rung)
{
	((void (*)(void))(ladder_start() + rung * RUNG_SIZE))();
}

int rung_at(__u64 address)
{
	__u64 rung = (address - ladder_start()) / RUNG_SIZE;

	return rung < RUNGS ? (int)rung : -1;
}
#else
static void call_rung(unsigned long rung)
{
	asm volatile("" : : "r"(rung));
}

int rung_at(__u64 address)
{
	(void)address;
	return -1;
}
#endif

int last_rung(void)
{
	return steps_taken % RUNGS;
}

void work(unsigned long steps)
{
	while (steps--) {
		noise = noise * 1664525 + 1013904223;
		if (noise >> 31)
			asm volatile("nop");
		call_rung(++steps_taken % RUNGS);
	}
}

void work_for(__u64 ns)
{
	__u64 end = now() + ns;

	do {
		work(64);
	} while (now() < end);
}

void stroll_for(__u64 ns)
{
	__u64 end = now() + ns;

	do {
		for (int i = 0; i < 8; i++) {
			work(1);
			asm volatile(".rept 400\nnop\n.endr");
		}
	} while (now() < end);
}

pid_t hire_worker(int cpu)
{
	pid_t pid = fork();

	expect(pid >= 0, "fork: %m");
	if (!pid)
		for (;;)
			stroll_for(SEC);
	pin(pid, cpu);
	return pid;
}

void dismiss_worker(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	expect(waitpid(pid, &status, 0) == pid, "waitpid: %m");
	expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL,
	       "the worker ended early, with status %#x", status);
}

void probe(void)
{
	static char *next, *end;

	if (next == end) {
		size_t size = PROBE_PAGES * page_size();

		if (end)
			munmap(end - size, size);
		next = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
		expect(next != MAP_FAILED, "mmap: %m");
		madvise(next, size, MADV_NOHUGEPAGE);
		end = next + size;
	}
	asm volatile("" : : "r"(__atomic_load_n(next, __ATOMIC_RELAXED)));
	next += page_size();
}
