// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * What the recordings beside it ran. It was built with:
 *
 *   aarch64-linux-gnu-gcc -O1 -static -nostdlib -Wl,-n,--build-id -o program
 */
#define NOINLINE __attribute__((noinline))

void _start(void);

static volatile unsigned long sink;

NOINLINE static void leaf(void)
{
	for (int i = 0; i < 40; i++)
		sink += i;
}

NOINLINE static void middle(void)
{
	leaf();
	sink++;
}

void _start(void)
{
	for (int i = 0; i < 300; i++)
		middle();
	__asm__ volatile("mov x0, #0; mov x8, #93; svc #0"); /* exit(0) */
}
