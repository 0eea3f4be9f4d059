// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Decodes trace from a buffer of your own, of code that lies in no file. Here both
 * are spelled out: a JIT's loop that ran three times before an interrupt.
 *
 *   cc own_buffer.c $(pkg-config --cflags --libs libperfaux)
 */
#include <inttypes.h>
#include <stdio.h>
#include <perfaux.h>

#define JIT_START 0x10000

static const uint32_t jitted[] = {
	0xd2800060, /* mov x0, #3 */
	0xf1000400, /* 1: subs x0, x0, #1 */
	0x54ffffe1, /* b.ne 1b */
	0xd503201f, /* nop */
	0xd65f03c0, /* ret */
};

/* clang-format off */
static const uint8_t trace[] = {
	0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80,		/* sync */
	0x01, 0x01, 0x00,				/* trace info */
	0x04,						/* trace on */
	0x85, 0x00, 0x00, 0x01, 0, 0, 0, 0, 0, 0x30,	/* at 0x10000 in EL0 */
	0xfb,						/* taken, taken, not */
	0x06, 0x1d, 0x95, 0x04,				/* IRQ at 0x10010 */
};
/* clang-format on */

static int find_code(void *arg, const struct perfaux_context *context,
		     uint64_t addr, struct perfaux_code *code)
{
	(void)arg;
	(void)context;
	/* An id of 0 says that the JIT may rewrite this code. */
	*code = (struct perfaux_code){ JIT_START, sizeof(jitted), jitted, 0 };
	return addr - JIT_START < sizeof(jitted);
}

static int print(void *arg, const struct perfaux_element *e, size_t count)
{
	for (; count--; e++) {
		if (e->kind == PERFAUX_RANGE)
			fprintf(arg, "ran %#" PRIx64 " to %#" PRIx64 "\n",
				e->value, e->value + e->size);
		else if (e->kind == PERFAUX_EXCEPTION)
			fprintf(arg, "exception %u at %#" PRIx64 "\n",
				e->detail, e->value);
	}
	return 0;
}

int main(void)
{
	/* From /sys/bus/event_source/devices/cs_etm/cpuN/ and the event's config. */
	const struct perfaux_unit unit = { .trcidr0 = 0x28000001,
					   .trcidr1 = 0x4100fff0,
					   .trcidr2 = 0x40001088,
					   .trcdevarch = 0x47705a13 };
	const struct perfaux_decoder_opts opts = { .size = sizeof(opts),
						   .units = &unit,
						   .nr_units = 1,
						   .code = find_code,
						   .elements = print,
						   .arg = stdout };
	struct perfaux_error err;
	struct perfaux_decoder *decoder = perfaux_decoder_new(&opts, &err);
	int failed =
		!decoder ||
		perfaux_decoder_feed(decoder, trace, sizeof(trace), &err) ||
		perfaux_decoder_finish(decoder, &err);

	if (failed)
		fprintf(stderr, "%s\n", err.message);
	perfaux_decoder_free(decoder);
	return failed;
}
