/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What client.c and leaks.c share. */
#ifndef CLIENT_H
#define CLIENT_H

#include <setjmp.h>
#include <stdarg.h>
#include <perfaux.h>
#include <cmocka.h>

#define PERIOD 250007
#define PER_MILLION 4
#define RECORD(...)                     \
	(&(struct perfaux_record_opts){ \
		.size = sizeof(struct perfaux_record_opts), __VA_ARGS__ })

extern const struct perfaux_opts undecoded;
extern int nr_cycles;

struct perfaux *start(const struct perfaux_record_opts *record,
		      const struct perfaux_opts *opts);
int grep(const char *path, const char *words, int base, long *number);
size_t heap_in_use(void);
int count_descriptors(int *inherited);

void each_descriptor_may_be_the_last(void **state);
void each_allocation_may_fail(void **state);
void cycles_leak_nothing(void **state);

#endif
