// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The decoder as a caller with trace and code of its own sees it. */
#include <string.h>
#include "random_run.h"

#define SYNC "\0\0\0\0\0\0\0\0\0\0\0\x80"
#define AT_1000 "\x82\x00\x08\x00\x00\x30"

struct client {
	uint8_t code[16384]; /* at 0x1000, with no id; OpenCSD reads ahead */
	bool whole_space; /* offer it as part of a huge stretch */
	element_vec got;
	size_t got_when_asked;
	int refusal;
};

static int give_code(void *arg, const struct perfaux_context *context,
		     uint64_t addr, struct perfaux_code *code)
{
	struct client *client = arg;

	assert_int_equal(context->trace_id, ete_unit.trctraceidr);
	assert_int_equal(context->pid, PERFAUX_NONE);
	assert_int_equal(context->secure, 0);
	client->got_when_asked = client->got.len;
	*code = (struct perfaux_code){ 0x1000,
				       client->whole_space ? 1ULL << 47 : 16,
				       .bytes = client->code };
	return addr - 0x1000 < 16;
}

static int take(void *arg, const struct perfaux_element *elements, size_t count)
{
	struct client *client = arg;

	assert_true(count > 0);
	while (count--)
		must_push(&client->got, *elements++);
	return client->refusal;
}

static struct perfaux_decoder_opts options(struct client *client)
{
	return (struct perfaux_decoder_opts){
		sizeof(struct perfaux_decoder_opts),
		&ete_unit,
		1,
		.code = give_code,
		.elements = take,
		.arg = client,
	};
}

/* Makes word @at a branch back to the start, with NOPs before it. */
static void write_loop(struct client *client, int at)
{
	for (int i = 0; i < 16; i++) {
		uint32_t word = i / 4 == at ? 0x14000000 | (-at & 0x3ffffff) :
					      0xd503201f;

		client->code[i] = word >> i % 4 * 8;
	}
}

#define feed(decoder, bytes) \
	perfaux_decoder_feed(decoder, bytes, sizeof(bytes) - 1, NULL)

static void expect_last(const struct client *client, const char *want)
{
	char text[ELEMENT_TEXT_MAX];

	if (!client->got.len)
		test_failed("no elements\n");
	assert_string_equal(
		element_text(&client->got.at[client->got.len - 1], text), want);
}

static void code_with_no_id_may_change(void **state)
{
	(void)state;
	for (int i = 0; i < 4; i++) {
		struct client client = { .whole_space = i & 1 };
		struct perfaux_decoder_opts opts = options(&client);
		struct perfaux_decoder *decoder;

		opts.backend = i & 2 ? PERFAUX_BACKEND_OPENCSD : 0;
		decoder = perfaux_decoder_new(&opts, NULL);
		assert_non_null(decoder);
		write_loop(&client, 3);
		assert_int_equal(feed(decoder, SYNC "\x01\x00" AT_1000 "\xff"),
				 0);
		expect_last(&client, "1000-1010 jump");

		write_loop(&client, 1);
		assert_int_equal(feed(decoder, "\xff"), 0);
		expect_last(&client, "1000-1008 jump");

		assert_int_equal(perfaux_decoder_finish(decoder, NULL), 0);
		write_loop(&client, 2);
		assert_int_equal(feed(decoder, SYNC "\x01\x00" AT_1000 "\xff"),
				 0);
		expect_last(&client, "1000-100c jump");
		perfaux_decoder_free(decoder);
		vec_free(&client.got);
	}
}

static void code_is_asked_for_again_after_an_exception(void **state)
{
	(void)state;
	for (int i = 0; i < 2; i++) {
		struct client client = { 0 };
		struct perfaux_decoder_opts opts = options(&client);
		struct perfaux_decoder *decoder;

		opts.backend = i ? PERFAUX_BACKEND_OPENCSD : 0;
		decoder = perfaux_decoder_new(&opts, NULL);
		write_loop(&client, 3);
		assert_int_equal(feed(decoder, SYNC "\x01\x00" AT_1000
						    "\xf7\x06\x1d\x90\x90\xf7"),
				 0);
		assert_int_equal(client.got.len, 5);
		assert_int_equal(client.got_when_asked, 4);
		client.got.len = client.got_when_asked;
		expect_last(&client, "exception 14 1000");
		perfaux_decoder_free(decoder);
		vec_free(&client.got);
	}
}

static void a_callback_can_end_one_trace(void **state)
{
	static uint8_t atoms[1000];
	struct perfaux_error err;

	(void)state;
	memset(atoms, 0xd4, sizeof(atoms)); /* 24 taken */
	for (int i = 0; i < 2; i++) {
		struct client client = { 0 };
		struct perfaux_decoder_opts opts = options(&client);
		struct perfaux_decoder *decoder;
		size_t len;

		opts.backend = i ? PERFAUX_BACKEND_OPENCSD : 0;
		decoder = perfaux_decoder_new(&opts, NULL);
		write_loop(&client, 3);
		assert_int_equal(feed(decoder, SYNC "\x01\x00" AT_1000), 0);
		client.refusal = -ECANCELED;
		assert_int_equal(perfaux_decoder_feed(decoder, atoms,
						      sizeof(atoms), &err),
				 -ECANCELED);
		assert_non_null(strstr(err.message, "callback"));
		len = client.got.len;
		assert_in_range(len, 3, 2000);
		client.refusal = 0;
		assert_int_equal(feed(decoder, "\xff"), -ECANCELED);
		assert_int_equal(perfaux_decoder_finish(decoder, NULL),
				 -ECANCELED);
		assert_int_equal(client.got.len, len);

		assert_int_equal(feed(decoder, SYNC "\x01\x00" AT_1000 "\xff"),
				 0);
		assert_int_equal(client.got.len, len + 5);
		perfaux_decoder_free(decoder);
		vec_free(&client.got);
	}
}

static void expect_refusal(struct perfaux_decoder_opts *opts, int code,
			   const char *words)
{
	struct perfaux_error err;

	assert_null(perfaux_decoder_new(opts, &err));
	assert_int_equal(err.code, code);
	if (!strstr(err.message, words))
		test_failed("no \"%s\" in: %s\n", words, err.message);
	if (opts)
		*opts = options(NULL);
}

static void bad_options_are_named(void **state)
{
	struct perfaux_decoder_opts opts = options(NULL);
	struct perfaux_unit units[2] = { ete_unit, ete_unit };

	(void)state;
	expect_refusal(NULL, -EINVAL, "callback");
	opts.flags = 0x80;
	expect_refusal(&opts, -EINVAL, "flags 0x80");
	opts.backend = 7;
	expect_refusal(&opts, -EINVAL, "back end 7");
	opts.nr_units = 0;
	expect_refusal(&opts, -EINVAL, "no trace unit");
	opts.units = units;
	opts.nr_units = 2;
	expect_refusal(&opts, -EINVAL, "raw trace has at most 1");
	opts.units = units;
	opts.nr_units = 2;
	opts.flags = PERFAUX_DECODER_F_FORMATTED;
	expect_refusal(&opts, -EINVAL,
		       "two trace units have the trace ID 0x10");

	opts.units = units;
	opts.flags = PERFAUX_DECODER_F_FORMATTED;
	units->trctraceidr = 0x70;
	expect_refusal(&opts, -EINVAL, "0x70 is reserved");
	opts.units = units;
	units->trcconfigr |= 0x10000;
	expect_refusal(&opts, -EOPNOTSUPP, "data or conditional");
	opts.units = units;
	units->reserved = 1;
	expect_refusal(&opts, -EINVAL, "reserved");
	perfaux_decoder_free(NULL);
}

static void the_last_sync_is_a_whole_one(void **state)
{
	static const uint8_t trace[] = "\xf7\0" SYNC "\x80\x01" SYNC
				       "\xf7\0\0\0\x80";

	(void)state;
	assert_ptr_equal(sync_find_last(trace, sizeof(trace) - 1), trace + 16);
	assert_ptr_equal(sync_find_last(trace, 28), trace + 16);
	assert_ptr_equal(sync_find_last(trace, 27), trace + 2);
	assert_ptr_equal(sync_find_last(trace + 2, 12), trace + 2);
	assert_null(sync_find_last(trace + 3, 20));
	assert_null(sync_find_last(NULL, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_with_no_id_may_change),
		cmocka_unit_test(code_is_asked_for_again_after_an_exception),
		cmocka_unit_test(a_callback_can_end_one_trace),
		cmocka_unit_test(bad_options_are_named),
		cmocka_unit_test(the_last_sync_is_a_whole_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
