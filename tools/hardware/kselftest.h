/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * Stands in for Linux's header of this name, so that selftests/ builds with no
 * Linux source. It has only what those tests use. tap.c prints the results.
 */
#ifndef HARDWARE_KSELFTEST_H
#define HARDWARE_KSELFTEST_H

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	KSFT_PASS = 0,
	KSFT_FAIL = 1,
	KSFT_SKIP = 4
};

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the kernel's names */
#define __noreturn __attribute__((noreturn))
#define __printf(string, first) __attribute__((format(printf, string, first)))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

/* Starts the line of the next result. */
void tap_result(bool passed);
__noreturn void ksft_finished(void);

#define ksft_print_header() setlinebuf(stdout)
#define ksft_set_plan(count) printf("1..%u\n", count)
#define ksft_print_msg(...) printf("# " __VA_ARGS__)
#define ksft_perror(what) ksft_print_msg("%s: %m\n", what)
#define ksft_test_result(passed, ...) (tap_result(passed), printf(__VA_ARGS__))
#define ksft_test_result_skip(...) ksft_test_result(true, "# SKIP " __VA_ARGS__)
#define ksft_exit_skip(...) \
	(ksft_test_result_skip(__VA_ARGS__), exit(KSFT_SKIP))
#define ksft_exit_fail_msg(...) \
	(printf("Bail out! " __VA_ARGS__), exit(KSFT_FAIL))
#define ksft_exit_fail_perror(what) ksft_exit_fail_msg("%s: %m\n", what)

#endif
