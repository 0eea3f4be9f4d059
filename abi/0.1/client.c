// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * A program written against release 0.1. Later releases must build it, and it
 * must print the file "expected" from the recordings beside it. Never edit them.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <perfaux.h>

/* abidiff sees neither macros nor enums that no function takes. */
#define IS(name, value) _Static_assert(PERFAUX_##name == (value), #name)
IS(NONE, 0xffffffff);
IS(F_NO_CALLCHAIN, 1);
IS(F_NO_BRANCHES, 2);
IS(F_IGNORE_RECORDED, 4);
IS(F_WHOLE_WINDOW, 8);
IS(F_ALL_TRACE, 16);
IS(SAMPLE_F_KERNEL, 1);
IS(SAMPLE_F_SYNTHETIC, 8);
IS(BRANCH_F_GAP, 1);
IS(BRANCH_F_UNWINDS, 2);
IS(RECORD_F_CALLCHAIN, 1);
IS(RECORD_F_KERNEL, 2);
IS(RECORD_F_PER_THREAD, 4);
IS(RECORD_F_RETURN_STACK, 8);
IS(RECORD_F_BRANCH_BROADCAST, 16);
IS(RECORD_F_TIMESTAMPS, 32);
IS(INJECT_F_STRIP, 1);
IS(DECODER_F_FORMATTED, 1);
IS(RANGE_F_TAKEN, 1);
IS(RANGE_F_LAST_16BIT, 32);
IS(CONTEXT_F_VMID, 2);
IS(BACKEND_OPENCSD, 2);
IS(TARGET_CPUS, 3);
IS(MODE_NONE, 4);
IS(CHECK_FAILED, 2);
IS(SYNC, 5);
IS(GAP_UNKNOWN, 4);

static void print_sample(struct perfaux *pa, const struct perfaux_sample *s)
{
	printf("%s %" PRIu32 " %" PRIu64 " %s flags %" PRIu32 ":", s->comm,
	       s->tid, s->time, s->event, s->flags);
	for (size_t i = 0; i < s->nr_callchain; i++) {
		const struct perfaux_location *at =
			perfaux_locate(pa, s->callchain[i]);

		printf(" %s", at && at->symbol ? at->symbol : "?");
	}
	for (size_t i = 0; i < s->nr_branches; i++)
		printf(" %" PRIx64 ">%" PRIx64 "/%" PRIu32, s->branches[i].from,
		       s->branches[i].to, s->branches[i].type);
	putchar('\n');
}

static int count_ranges(void *arg, const struct perfaux_element *e,
			size_t count)
{
	for (; count--; e++)
		*(uint64_t *)arg += e->kind == PERFAUX_RANGE;
	return 0;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		uint64_t ranges = 0;
		struct perfaux_opts opts = { .size = sizeof(opts),
					     .max_branches = 2,
					     .symfs = ".",
					     .arg = &ranges };
		const struct perfaux_sample *sample;
		struct perfaux_error err;
		struct perfaux *pa = perfaux_open(argv[i], &opts, &err);
		int ret = -1;

		while (pa && (ret = perfaux_next(pa, &sample, &err)) > 0)
			print_sample(pa, sample);
		if (ret ||
		    perfaux_decode_file(argv[i], &opts, count_ranges, &err)) {
			fprintf(stderr, "%s\n", err.message);
			return 1;
		}
		printf("%s: mode %" PRIu32 ", %" PRIu64 " ranges\n", argv[i],
		       perfaux_account(pa)->mode, ranges);
		perfaux_close(pa, NULL);
	}
	return 0;
}
