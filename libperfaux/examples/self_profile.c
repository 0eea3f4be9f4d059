// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Profiles itself, and prints the call path of each sample, leaf first. */
#include <err.h>
#include <stdio.h>
#include <perfaux.h>

__attribute__((noinline)) static unsigned long fib(unsigned long n)
{
	volatile unsigned long sum = n < 2 ? n : fib(n - 1) + fib(n - 2);
	return sum;
}

int main(void)
{
	const struct perfaux_location *at;
	const struct perfaux_sample *s;
	struct perfaux_error e;
	struct perfaux *pa = perfaux_record(NULL, NULL, &e);
	int ret;

	if (!pa)
		errx(1, "%s", e.message);
	for (int i = 0; i < 10000; i++)
		fib(10);
	perfaux_stop(pa, NULL);

	while ((ret = perfaux_next(pa, &s, &e)) > 0) {
		for (size_t i = 0; i < s->nr_callchain; i++) {
			at = perfaux_locate(pa, s->callchain[i] - !!i);
			printf("%s < ", at && at->symbol ? at->symbol : "?");
		}
		printf("... after %zu branches\n", s->nr_branches);
	}
	if (ret < 0 || perfaux_close(pa, &e) < 0)
		errx(1, "%s", e.message);
	return 0;
}
