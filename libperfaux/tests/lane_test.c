// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Which stretch of continuous trace goes to which sample. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <cmocka.h>
#undef fail
#include "tests/story.h"
#include "window/lane.h"

#define TID 7
#define PUBLISHED 1000
#define MAX_SAMPLES 4

struct tale {
	const char *name, *story;
	struct anchor samples[MAX_SAMPLES];
	/*
	 * In order: FIRST-LAST address of each sample's window, or its status;
	 * the same in brackets for trace that no sample got; then any that wait.
	 * A + marks a window that may build on the callers of the one before.
	 */
	const char *expected;
	bool timeless, truncated;
};

#define AT(time_, ip_)                       \
	{                                    \
		.time = (time_), .ip = (ip_) \
	}
#define PAUSE(time_, ip_)                                    \
	{                                                    \
		.time = (time_), .ip = (ip_), .pauses = true \
	}
#define FRESH(time_, ip_)                                     \
	{                                                     \
		.time = (time_), .ip = (ip_), .pauses = true, \
		.after_resume = true                          \
	}

static const struct tale tales[] = {
	{ "time tells interrupts at one address apart",
	  "sync on tid=7 t=10 100-108 irq@108 t=20 on t=30 108-110:cond 104-108 irq@108 t=40 on t=50 108-110:cond irq@108 t=60",
	  { AT(45, 0x108) },
	  "100-108 [108-108]" },
	{ "each sample gets what came since the one before",
	  "sync on tid=7 t=10 100-108 irq@108 t=20 on t=30 108-110:jump 200-208 irq@208 t=40",
	  { AT(25, 0x108), AT(45, 0x208) },
	  "100-108 +108-208" },
	{ "a thread that may have run elsewhere carries no callers on",
	  "sync on tid=7 t=10 100-108 irq@108 t=20 on t=30 108-110:jump 200-208 irq@208 t=40",
	  { AT(25, 0x108), { .time = 45, .ip = 0x208, .left_at = 27 } },
	  "100-108 108-208" },
	{ "nor does one that may be another",
	  "sync on t=10 100-108 irq@108 t=20 on t=30 108-110:jump 200-208 irq@208 t=40",
	  { AT(25, 0x108), { .time = 45, .ip = 0x208, .shared = true } },
	  "100-108 108-208" },
	{ "a sample that got no trace does not hide that the thread left",
	  "sync on tid=7 t=10 100-108 svc@108 t=20 on t=50 108-110:jump 200-208 irq@208 t=60",
	  { AT(40, 0x900),
	    { .time = 65, .ip = 0x208, .previous_time = 40, .left_at = 30 } },
	  "no-match [100-108] 108-208" },
	{ "a run whose pause left no sample is not joined to the next",
	  "sync on tid=7 t=10 100-108 irq@108 t=20 sync on tid=7 t=500 108-110 irq@110 t=510",
	  { { .time = 515, .ip = 0x110, .pauses = true, .may_restart = true } },
	  "[100-108] 108-110" },
	{ "timestamps may come only on the way back",
	  "sync on tid=7 t=10 100-108 irq@108 on 108-110:jump t=30 200-208:jump 300-304",
	  { AT(25, 0x108) },
	  "100-108 [108-300]" },
	{ "two interrupts that fit are one too many",
	  "sync on tid=7 t=10 100-108 irq@108 on 108-110:cond irq@108 on t=30",
	  { AT(25, 0x108) },
	  "no-trace [100-108]" },
	{ "an interrupt that is stamped after the sample is not its own",
	  "sync on tid=7 t=10 100-108 irq@108 t=30",
	  { AT(25, 0x108) },
	  "no-trace [100-108]" },
	{ "a sample from before the trace has none",
	  "sync on tid=7 100-108 irq@108 on t=30",
	  { AT(5, 0x108) },
	  "no-trace [100-108]" },
	{ "a sample from after it waits for more",
	  "sync on tid=7 t=10 100-108 irq@108 t=20",
	  { AT(PUBLISHED + 1, 0x108) },
	  "[100-108] waits" },
	{ "the end of truncated trace is no sample's",
	  "sync on tid=7 t=10 100-108 svc@108 t=20",
	  { AT(900, 0) },
	  "no-trace [100-108]",
	  .truncated = true },
	{ "another thread's turn is set apart",
	  "sync on tid=8 t=10 500-508 svc@508 t=12 on tid=7 t=14 100-108 irq@108 t=20",
	  { AT(25, 0x108) },
	  "[500-508] 100-108" },
	{ "a pause with no fresh trace gets nothing, even at the same address",
	  "sync on tid=7 t=10 100-108 irq@108 t=20 sync on tid=7 t=500 104-108 irq@108 t=510",
	  { PAUSE(25, 0x108), PAUSE(100, 0x108), PAUSE(515, 0x108),
	    PAUSE(600, 0x108) },
	  "100-108 no-trace 104-108 no-trace" },
	{ "a run whose pause does not match is not joined to the next",
	  "sync on tid=7 t=10 100-108 irq@108 t=20 sync on tid=7 t=500 108-110 irq@110 t=510",
	  { PAUSE(25, 0x10c), PAUSE(515, 0x110) },
	  "[100-108] no-match 108-110" },
	{ "after lost records, the run may be a lost sample's",
	  "sync on tid=7 t=10 100-108 irq@108 t=20",
	  { { .time = 100, .ip = 0x108, .pauses = true, .after_loss = true } },
	  "[100-108] no-match" },
	{ "with no timestamps, pauses pair with runs in order",
	  "sync on tid=7 100-108 irq@108 sync on tid=7 104-108 irq@108",
	  { FRESH(25, 0x108), PAUSE(100, 0x108), FRESH(515, 0x108) },
	  "100-108 no-trace 104-108",
	  .timeless = true },
	{ "until one does not fit",
	  "sync on tid=7 100-108 irq@108 sync on tid=7 200-208 irq@208",
	  { FRESH(25, 0x300), FRESH(515, 0x108) },
	  "no-match no-match [100-208]",
	  .timeless = true },
	{ "a run that ends in doubt is not taken for part of the next",
	  "sync on tid=7 100-108 irq@108 sync unknown on tid=7 104-108 irq@108",
	  { FRESH(25, 0x108), FRESH(515, 0x108) },
	  "no-match no-match [100-108]",
	  .timeless = true },
	{ "ordinary samples cannot be placed without timestamps",
	  "sync on tid=7 100-108 irq@108",
	  { AT(25, 0x108) },
	  "no-match [100-108]",
	  .timeless = true },
};

struct report {
	char text[256];
};

static void say(struct lane *lane, const char *before, const char *word)
{
	char *text = ((struct report *)lane->arg)->text;
	size_t len = strlen(text);

	snprintf(text + len, sizeof(struct report) - len, "%s%s",
		 len ? before : "", word);
}

static void say_window(struct lane *lane, const struct window *window)
{
	char text[64] = "";
	size_t i = 0;

	while (i < window->len && !has_pc(&window->at[i]))
		i++;
	story_put_addr(text, sizeof(text), "",
		       i < window->len ? window->at[i].value : 0);
	story_put_addr(text, sizeof(text), "-", window->pc);
	say(lane, "", text);
}

static int on_sample(struct lane *lane, struct anchor *anchor,
		     struct window *window, const struct reason *why)
{
	(void)anchor;
	if (window) {
		say(lane, " ", lane->follows ? "+" : "");
		say_window(lane, window);
	} else {
		say(lane, " ",
		    why->status == PERFAUX_NO_TRACE ? "no-trace" :
		    why->status == PERFAUX_NO_MATCH ? "no-match" :
						      "other");
	}
	return 0;
}

static int on_unclaimed(struct lane *lane, struct window *window, uint32_t tid)
{
	(void)tid;
	say(lane, " ", "[");
	say_window(lane, window);
	say(lane, "", "]");
	return 0;
}

static void run(const struct tale *tale, size_t piece)
{
	static const struct time_conv clock = { .valid = true, .mult = 1 };
	static const struct lane_ops ops = { on_sample, on_unclaimed };
	struct anchor samples[MAX_SAMPLES];
	struct report report = { "" };
	struct story story;
	struct lane lane = {
		.ops = &ops,
		.arg = &report,
		.trcconfigr = STORY_CONFIG,
		.clock = tale->timeless ? NULL : &clock,
		.published_at = PUBLISHED,
		.truncated = tale->truncated,
	};

	for (int i = MAX_SAMPLES; i--;) {
		samples[i] = tale->samples[i];
		samples[i].tid = TID;
		samples[i].next = lane.waiting;
		if (samples[i].time)
			lane.waiting = &samples[i];
	}
	story_read(&story, tale->story);
	lane_start(&lane);
	for (size_t i = 0; i < story.len; i++) {
		assert_true(vec_push(&lane.elements, story.at[i]));
		if (i % piece == piece - 1)
			assert_int_equal(lane_advance(&lane), 0);
	}
	assert_int_equal(lane_finish(&lane), 0);
	if (lane.waiting)
		say(&lane, " ", "waits");
	assert_string_equal(report.text, tale->expected);
	vec_free(&lane.elements);
}

/* The answer must not depend on how the trace is cut into pieces. */
static void test_tale(void **state)
{
	for (size_t piece = 1; piece <= 32; piece++)
		run(*state, piece);
}

int main(void)
{
	struct CMUnitTest tests[ARRAY_SIZE(tales)];

	for (size_t i = 0; i < ARRAY_SIZE(tales); i++)
		tests[i] = (struct CMUnitTest){
			.name = tales[i].name,
			.test_func = test_tale,
			.initial_state = (void *)&tales[i],
		};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
