// SPDX-License-Identifier: GPL-2.0
/* An NMI that lands in a snapshot, a pause or a resume. */
#include "race.h"
#include "suites.h"
#include "system.h"

static bool must_be_refused(const struct sample *sample)
{
	expect(!sample->size, "AUXS-06: a snapshot ran inside another");
	return true;
}

/* The function that marks this place also runs outside the guard. */
static bool was_refused(const struct sample *sample)
{
	return !sample->size;
}

static void nmi_snapshot_in_snapshot(void)
{
	struct race race = { .refused = must_be_refused };

	race_against_snapshots(&race);
	race_snapshot(&race);
}

static void nmi_snapshot_in_pause(void)
{
	struct race race = { .refused = was_refused };

	race_against_pauses(&race);
	race_snapshot(&race);
}

static void nmi_pause_in_snapshot(void)
{
	struct race race = {};

	race_against_snapshots(&race);
	race_request(&race, true);
}

static void nmi_resume_in_snapshot(void)
{
	struct race race = {};

	race_against_snapshots(&race);
	race_request(&race, false);
}

static void nmi_throttle_in_snapshot(void)
{
	struct race race = {};

	race_against_snapshots(&race);
	race_throttle(&race);
}

static void nmi_throttle_in_pause(void)
{
	struct race race = {};

	race_against_pauses(&race);
	race_throttle(&race);
}

/* Needs no NMIs, and is worth running both with and without them. */
static void everything_at_once(void)
{
	struct event events[] = {
		{ .source = CLOCK, .aux_size = KIB },
		{ .source = CLOCK, .pause = true },
		{ .source = CLOCK, .resume = true },
		{ .source = CYCLES, .aux_size = KIB, .pause = true },
		{ .source = CYCLES, .aux_size = KIB, .resume = true },
	};
	struct session s = { .aux_size = 4 * page_size(), .data_size = MIB };

	need_cycles();
	beat();
	session_open(&s);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		session_add(&s, &events[i]);
	for (int round = 0; round < 10; round++) {
		throttle_after(round % 2 ? NO_THROTTLE : 10);
		for (size_t i = 0; i < ARRAY_SIZE(events); i++)
			event_set_period(&events[i],
					 pick(5 * beat(), 9 * beat()));
		session_stroll(&s, 500 * beat());
		session_drain(&s);
	}

	note("%lu samples, %lu with trace, %lu throttles", s.seen.samples,
	     s.seen.with_trace, s.seen.throttles);
	expect(s.seen.with_trace >= 100 && s.seen.throttles >= 3,
	       "too little happened");
	expect_alive(&s);
	expect(!s.seen.truncated, "the trace was truncated");
	session_close(&s);
}

const struct test nesting_tests[] = {
	TEST(everything_at_once, "AUXS-02 AUXS-06 AUXS-08 AUXS-09"),
	TEST(nmi_snapshot_in_snapshot, "AUXS-01 AUXS-06"),
	TEST(nmi_snapshot_in_pause, "AUXS-01 AUXS-06"),
	TEST(nmi_pause_in_snapshot, "AUXS-06 AUXS-07"),
	TEST(nmi_resume_in_snapshot, "AUXS-06 AUXS-07"),
	TEST(nmi_throttle_in_snapshot, "AUXS-08 AUXS-09"),
	TEST(nmi_throttle_in_pause, "AUXS-08 AUXS-09"),
	{}
};
