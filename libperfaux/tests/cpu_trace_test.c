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
#include "window/cpu_trace.h"
#include "window/order.h"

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
	bool timeless, truncated, may_restart;
	uint64_t absent_at; /* when the thread was seen on another CPU */
};

#define AT(time_, ip_)                       \
	{                                    \
		.time = (time_), .ip = (ip_) \
	}
#define PAUSE(time_, ip_)                                    \
	{                                                    \
		.time = (time_), .ip = (ip_), .pauses = true \
	}
#define FRESH(time_, ip_)                                                      \
	{                                                                      \
		.time = (time_), .ip = (ip_), .pauses = true, .ends_run = true \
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
	{ "an interrupt may be stamped with the time of its return",
	  "sync on tid=7 t=10 100-108 irq@108 t=30 on t=30 108-110:cond 104-108 irq@108 t=50 on t=50",
	  { AT(25, 0x108), AT(45, 0x108) },
	  "100-108 +108-108" },
	{ "but not one after the trace was off, when the sample may have been taken",
	  "sync on tid=7 t=10 100-108 svc@108 sync on tid=7 104-108 irq@108 t=30",
	  { AT(25, 0x108) },
	  "no-trace [100-108]" },
	{ "a stamp that may be either interrupt's tells nothing",
	  "sync on tid=7 t=10 100-108 irq@108 t=20 on 108-110:cond 104-108 irq@108 t=40",
	  { AT(25, 0x108) },
	  "no-match [100-108]" },
	{ "unless the unit has shown that it stamps an exception's entry",
	  "sync on tid=7 t=1 100-104 irq@104 t=4 on 104-108 irq@108 t=20 on 108-110:cond 104-108 irq@108 t=40",
	  { AT(5, 0x104), AT(25, 0x108), AT(45, 0x108) },
	  "100-104 +104-108 +108-108" },
	{ "a unit may write a Discard as it stops",
	  "sync on tid=7 t=10 100-108 irq@108 t=20 stop sync on tid=7 t=500 104-108 irq@108 t=510 stop",
	  { PAUSE(25, 0x108), PAUSE(515, 0x108) },
	  "100-108 104-108" },
	{ "with no timestamps too",
	  "sync on tid=7 100-108 irq@108 stop sync on tid=7 104-108 irq@108 stop",
	  { FRESH(25, 0x108), FRESH(515, 0x108) },
	  "100-108 104-108",
	  .timeless = true },
	{ "trace is not joined across a stay on another CPU",
	  "sync on tid=7 t=10 100-108 svc@108 t=20 on t=30 108-110 svc@110 t=40 on t=70 110-118 svc@118 t=80 on t=90 118-120 svc@120 t=95",
	  { { 0 } },
	  "[100-110] [110-120]",
	  .absent_at = 50 },
	{ "which with no timestamps may be in any exception",
	  "sync on tid=7 100-108 svc@108 on 108-110 svc@110 on 110-118 svc@118",
	  { { 0 } },
	  "[100-108] [108-110] [110-118]",
	  .timeless = true,
	  .absent_at = 50 },
	{ "nor across a time when the unit was off",
	  "sync on tid=7 100-108 svc@108 sync on tid=7 108-110 svc@110",
	  { { 0 } },
	  "[100-108] [108-110]",
	  .may_restart = true },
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
	{ "with no timestamps, a sample has the only interrupt that fits",
	  "sync on tid=7 100-108 irq@108 on 108-110 irq@110 on 110-118 irq@118",
	  { AT(25, 0x110) },
	  "100-110 [110-118]",
	  .timeless = true },
	{ "as many samples as interrupts at one address pair off",
	  "sync on tid=7 100-108 irq@108 on 108-110:cond 104-108 irq@108",
	  { AT(25, 0x108), AT(45, 0x108) },
	  "100-108 +108-108",
	  .timeless = true },
	{ "one sample cannot choose between two",
	  "sync on tid=7 100-108 irq@108 on 108-110:cond 104-108 irq@108 on 108-118 irq@118",
	  { AT(25, 0x108), AT(45, 0x118) },
	  "no-match 100-118",
	  .timeless = true },
	{ "unless the samples around it rule one out",
	  "sync on tid=7 100-108 irq@108 on 108-110:cond 100-104 irq@104 on 104-108 irq@108",
	  { AT(25, 0x104), AT(45, 0x108) },
	  "100-104 +104-108",
	  .timeless = true },
	{ "another thread's interrupt is no rival",
	  "sync on tid=8 100-108 irq@108 on tid=7 104-108 irq@108",
	  { AT(25, 0x108) },
	  "[100-108] 104-108",
	  .timeless = true },
	{ "a sample with no interrupt at all puts the others in doubt",
	  "sync on tid=7 100-108 irq@108",
	  { AT(25, 0x108), AT(45, 0x900) },
	  "no-match no-match [100-108]",
	  .timeless = true },
	{ "so does a hole, in which its own may have been",
	  "sync on tid=7 100-108 irq@108 overflow sync on tid=7 110-118 svc@118",
	  { AT(25, 0x108) },
	  "no-match [100-118]",
	  .timeless = true },
	{ "or an end that was lost just after it",
	  "sync on tid=7 100-108 irq@108",
	  { AT(25, 0x108) },
	  "no-match [100-108]",
	  .timeless = true,
	  .truncated = true },
	{ "two events may share an interrupt, so a second at that address is one too many",
	  "sync on tid=7 100-108 irq@108 on 108-110:cond 104-108 irq@108",
	  { AT(25, 0x108), { .time = 26, .ip = 0x108, .event = 1 } },
	  "no-match no-match [100-108]",
	  .timeless = true },
};

#define REPORT_SIZE 256

static void say(char *report, const char *before, const char *word)
{
	size_t len = strlen(report);

	snprintf(report + len, REPORT_SIZE - len, "%s%s", len ? before : "",
		 word);
}

static void say_window(char *report, const struct window *window)
{
	char text[64] = "";
	size_t i = 0;

	while (i < window->len && !has_pc(&window->at[i]))
		i++;
	story_put_addr(text, sizeof(text), "",
		       i < window->len ? window->at[i].value : 0);
	story_put_addr(text, sizeof(text), "-", window->pc);
	say(report, "", text);
}

static void say_cuts(char *report, const struct cpu_trace *trace)
{
	vec_for_each(cut, &trace->cuts) {
		enum perfaux_status status = cut->window.limit.status;

		if (!cut->has_window) {
			say(report, " ",
			    status == PERFAUX_NO_TRACE ? "no-trace" :
			    status == PERFAUX_NO_MATCH ? "no-match" :
							 "other");
			continue;
		}
		say(report, " ", !cut->anchor ? "[" : cut->follows ? "+" : "");
		say_window(report, &cut->window);
		say(report, "", cut->anchor ? "" : "]");
	}
}

static void match_samples(struct cpu_trace *trace, const struct story *story)
{
	struct interrupts interrupts = { .wanted = EXCEPTIONS_INTERRUPT,
					 .complete = true };

	assert_int_equal(interrupts_scan(&interrupts, &story_unit, story->at,
					 story->len),
			 0);
	assert_int_equal(
		match_by_order(trace->waiting, trace->source, &interrupts), 0);
	vec_free(&interrupts.list);
}

static void run(const struct tale *tale, size_t piece)
{
	struct absence absence = { tale->absent_at, TID };
	const struct absences absences = { { &absence, !!tale->absent_at } };
	const struct trace_source source = {
		.unit = story_unit,
		.clock = { .valid = !tale->timeless, .mult = 1 },
		.until = PUBLISHED,
		.sure_until = PUBLISHED,
		.lost_end = tale->truncated,
		.may_restart = tale->may_restart,
	};
	struct cpu_trace trace = { .source = &source, .absences = &absences };
	struct anchor samples[MAX_SAMPLES];
	char report[REPORT_SIZE] = "";
	struct story story;

	for (int i = MAX_SAMPLES; i--;) {
		samples[i] = tale->samples[i];
		samples[i].tid = TID;
		samples[i].in_step = true;
		samples[i].next = trace.waiting;
		if (samples[i].time)
			trace.waiting = &samples[i];
	}
	story_read(&story, tale->story);
	match_samples(&trace, &story);
	cpu_trace_start(&trace);
	for (size_t i = 0; i < story.len; i += piece) {
		assert_int_equal(cpu_trace_add(&trace, story.at + i,
					       min_u64(piece, story.len - i)),
				 0);
		say_cuts(report, &trace);
	}
	assert_int_equal(cpu_trace_finish(&trace), 0);
	say_cuts(report, &trace);
	if (trace.waiting)
		say(report, " ", "waits");
	assert_string_equal(report, tale->expected);
	cpu_trace_free(&trace);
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
