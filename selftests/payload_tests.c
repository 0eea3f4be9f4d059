// SPDX-License-Identifier: GPL-2.0
/*
 * What a payload holds. These tests know nothing of the trace format: they
 * look for each payload in the AUX buffer, which they map themselves.
 */
#include <stdint.h>

#include "frames.h"
#include "session.h"
#include "suites.h"
#include "system.h"
#include "workload.h"

#define MAX_RECORD 65528

/* The header, the id, the IP and the payload's size. */
#define SAMPLE_OVERHEAD 32

#define MAX_TRIES 8

#define NOT_FOUND SIZE_MAX

/* How many bytes were written after @bytes. The session must be stopped. */
static size_t find_age(const struct session *s, const __u8 *bytes, size_t len)
{
	size_t size = s->aux_size, head = session_head(s) % size, age;
	__u8 *stream = malloc(size), *found;

	expect(stream, "out of memory");
	memcpy(stream, s->aux + head, size - head);
	memcpy(stream + size - head, s->aux, head);
	found = memmem(stream, size, bytes, len);
	age = found ? (size_t)(stream + size - (found + len)) : NOT_FOUND;
	free(stream);
	return age;
}

/* The same, for bytes that have to be in the buffer. */
static size_t age_of(const struct session *s, const __u8 *bytes, size_t len)
{
	size_t age = find_age(s, bytes, len);

	expect(age != NOT_FOUND,
	       "AUXS-03: a window of %zu bytes is not in the buffer", len);
	return age;
}

static struct sample sample_after(struct session *s, size_t bytes)
{
	session_start(s);
	work_bytes(bytes);
	probe();
	session_stop(s);
	return session_take(s);
}

static void open_with_probe(struct session *s, __u32 aux_size)
{
	static struct event sampler;

	calibrate_work();
	sampler = (struct event){ .source = PROBE, .aux_size = aux_size };
	session_open(s);
	session_add(s, &sampler);
}

/* A bound on the trace between a probe and the stop that follows it. */
static size_t trailing_bytes(void)
{
	struct session s = {};
	size_t bytes;

	open_with_probe(&s, 4 * KIB);
	sample_after(&s, 0);
	bytes = session_head(&s);
	session_close(&s);
	return 2 * bytes + 64;
}

/*
 * The age of the end of @sample, which was taken after about @bytes of trace.
 * A PMU that traces interrupts can go round the whole buffer during a long one.
 * Only a head that has run far ahead excuses a window that is gone.
 */
static size_t age_of_end(const struct session *s, const struct sample *sample,
			 size_t bytes)
{
	size_t len = sample->len < KIB ? sample->len : KIB;
	const __u8 *last = sample->trace + sample->len - len;

	if (len < 256)
		return 0;
	if (session_head(s) > bytes + s->aux_size / 2)
		return find_age(s, last, len);
	return age_of(s, last, len);
}

/*
 * Open @s and take one sample after @bytes of trace, undisturbed if possible. A
 * context switch may discard history, and an interrupt between the probe and
 * the stop may add more than @trailing bytes. A faulty driver spoils the last
 * try too, and the caller's checks see that.
 */
static struct sample quiet_sample(struct session *s, __u32 aux_size,
				  size_t bytes, size_t trailing)
{
	const struct session blank = *s;

	for (int tries = 1;; tries++) {
		struct sample sample;
		size_t age;

		*s = blank;
		s->watch_switches = true;
		open_with_probe(s, aux_size);
		sample = sample_after(s, bytes);
		age = age_of_end(s, &sample, bytes);
		if (tries == MAX_TRIES || (!sample.switched && age <= trailing))
			return sample;
		session_close(s);
	}
}

static void expect_newest(const struct session *s, const struct sample *sample,
			  size_t len, size_t trailing)
{
	size_t age = age_of(s, sample->payload + sample->size - len, len);

	expect(age <= trailing, "AUXS-03: the window ends %zu bytes early",
	       age);
	if (!sample->ete.steps)
		return;
	expect_leads_up_to(sample);
	expect(sample->ete.rung == last_rung() || sample->ete.later_rungs_lost,
	       "the last step is missing");
}

static void check_size(size_t buffer, __u32 asked)
{
	struct session s = { .aux_size = buffer };
	size_t least = pmu->framed ? SMALLEST_FRAMED_PAYLOAD : 1;
	size_t size = MAX_RECORD - SAMPLE_OVERHEAD;
	struct sample sample;

	size = asked < size ? asked & ~7 : size;
	size = buffer < size ? buffer : size;

	open_with_probe(&s, asked);
	sample = sample_after(&s, 256);
	expect(sample.size == size, "asked for %u of %zu: got %zu, not %zu",
	       asked, buffer, sample.size, size);
	if (pmu->record)
		least = pmu->record;
	if (sample.only_padding)
		least = KIB;
	expect(sample.len || size < least, "a payload of %zu bytes is empty",
	       size);
	session_close(&s);
}

static void size_is_rounded_and_clamped(void)
{
	static const __u32 sizes[] = { 1, 8, 15, 4100, 65496, 65535, 1 << 20 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		check_size(2 * page_size(), sizes[i]);
		check_size(32 * page_size(), sizes[i]);
	}
}

/* session_next() notices a record that its fields do not fit. */
static void fill_the_record(bool with_register)
{
	char deep_stack[64 * KIB];
	int full = 0, squeezed = 0;

	explicit_bzero(deep_stack, sizeof(deep_stack));
	calibrate_work();
	for (__u32 stack = MAX_RECORD - 96; stack <= MAX_RECORD; stack += 8) {
		struct event sampler = { .source = PROBE, .aux_size = 4 * KIB };
		struct session s = {};
		struct sample sample;

		sampler.stack_size = stack;
		sampler.one_register = with_register;
		session_open(&s);
		session_add(&s, &sampler);
		sample = sample_after(&s, 256);
		full += sample.record_size == MAX_RECORD;
		squeezed += !sample.size;
		expect(!session_drain(&s) && s.seen.samples == 1,
		       "a stack dump of %u bytes broke the record", stack);
		session_close(&s);
	}
	expect(full && squeezed, "no stack dump filled the record");
}

static void record_size_does_not_wrap(void)
{
	fill_the_record(false);
	fill_the_record(true);
}

/* One page fault overflows both events. */
static void each_sampler_has_its_own_size(void)
{
	struct event other = { .source = PROBE, .aux_size = 512 };
	struct sample first, second;
	struct session s = {};

	open_with_probe(&s, 4 * KIB);
	session_add(&s, &other);
	first = sample_after(&s, KIB);
	second = session_take(&s);
	expect(first.event != second.event, "one event got both samples");
	expect(first.size + second.size == 4 * KIB + 512,
	       "the payloads have %zu and %zu bytes", first.size, second.size);
	session_close(&s);
}

static void short_history_follows_zeros(void)
{
	size_t trailing = trailing_bytes(), before;
	struct session s = {};
	struct sample sample;

	sample = quiet_sample(&s, 60 * KIB, 8 * KIB, trailing);
	expect(sample.len >= 2 * KIB && !is_full(&sample),
	       "%zu of %zu bytes are trace", sample.len, sample.size);
	expect_newest(&s, &sample, sample.len, trailing);

	before = session_head(&s) - sample.len -
		 age_of(&s, sample.trace, sample.len);
	expect(before <= 512, "the oldest %zu bytes are missing", before);
	session_close(&s);
}

static void long_history_gives_the_newest(void)
{
	size_t trailing = trailing_bytes();
	struct session s = {};
	struct sample sample;

	sample = quiet_sample(&s, 12 * KIB, 96 * KIB, trailing);
	expect(is_full(&sample), "only %zu bytes are trace", sample.len);
	expect_newest(&s, &sample, pmu->record ? sample.len : sample.size,
		      trailing);
	session_close(&s);
}

/* A sink that stops at the end of the buffer may start a new window there. */
static void window_at_the_wrap(void)
{
	size_t size = page_size() < 16 * KIB ? page_size() : 16 * KIB;
	size_t buffer = 4 * page_size(), trailing = trailing_bytes();
	int across = 0, restarted = 0, beyond = 0;

	if (pmu->framed)
		skip("an ETR wraps in a buffer of its own: see the etr program");
	for (size_t at = buffer / 2; at < 2 * buffer; at += size / 2) {
		struct session s = { .aux_size = buffer };
		struct sample sample;
		size_t end;

		sample = quiet_sample(&s, size, at, trailing);
		restarted += !is_full(&sample);
		beyond += is_full(&sample) && at > buffer + 2 * size;
		if (sample.len >= 256) {
			expect_newest(&s, &sample, sample.len, trailing);
			end = session_head(&s) -
			      age_of(&s, sample.trace, sample.len);
			across += end % buffer && end % buffer < sample.len;
		}
		session_close(&s);
	}
	note("%d windows spanned the wrap, %d began at it", across, restarted);
	expect(across || restarted, "no window met the end of the buffer");
	expect(beyond, "no full window came after the wrap");
}

/* Start and end of such a window are the same offset, as an empty one's are. */
static void window_as_large_as_the_buffer(void)
{
	size_t trailing = trailing_bytes(), buffer = 8 * page_size();
	struct session s = { .aux_size = buffer };
	struct sample sample;

	sample = quiet_sample(&s, buffer, 2 * buffer + buffer / 4, trailing);
	expect(sample.len >= buffer / 8 || is_full(&sample),
	       "only %zu bytes are trace", sample.len);
	note("%zu of %zu bytes are trace", sample.len, sample.size);
	expect_newest(&s, &sample, KIB, trailing);
	session_close(&s);
}

static void no_byte_comes_twice(void)
{
	struct session s = {};
	size_t older = ~0UL;
	const int count = 12;

	if (pmu->overlaps)
		skip("%s does not promise this", pmu->name);
	open_with_probe(&s, 16 * KIB);
	session_start(&s);
	for (int i = 0; i < count; i++) {
		work_bytes(pick(KIB, 2 * KIB));
		probe();
	}
	session_stop(&s);

	for (int i = 0; i < count; i++) {
		struct sample sample = session_take(&s);
		size_t age;

		expect(sample.len >= 256, "window %d has only %zu bytes", i,
		       sample.len);
		age = age_of(&s, sample.trace, sample.len);
		expect(age + sample.len <= older, "window %d repeats %zu bytes",
		       i, age + sample.len - older);
		older = age;
	}
	session_close(&s);
}

static void writable_buffer_gives_zeros(void)
{
	struct session s = { .writable = true };
	unsigned int gaps = 0;
	struct sample sample;

	open_with_probe(&s, 4 * KIB);
	session_start(&s);
	work_bytes(8 * KIB);
	probe();
	work_bytes(8 * KIB);
	session_stop(&s);

	sample = session_take(&s);
	expect(sample.size == 4 * KIB && !sample.len, "%zu of %zu are trace",
	       sample.len, sample.size);
	expect(session_head(&s) > 10 * KIB, "the sample stopped the trace");
	if (pmu->framed)
		gaps = frames_check(s.aux, session_head(&s)).gaps;
	else if (pmu->ete)
		gaps = ete_check(s.aux, session_head(&s)).gaps;
	expect(!gaps, "the sample disturbed the trace");
	session_close(&s);
}

static void two_samples(struct session *s, struct event *sampler,
			struct sample *first, struct sample *second)
{
	calibrate_work();
	session_open(s);
	session_add(s, sampler);
	session_start(s);
	work_bytes(4 * KIB);
	probe();
	/* No power of two, at which a sink may restart its window. */
	work_bytes(96 * KIB);
	probe();
	session_stop(s);
	*first = session_take(s);
	*second = session_take(s);
}

/* One overflow pauses first and samples afterwards. */
static void sample_does_not_resume(void)
{
	struct event sampler = { .source = PROBE, .pause = true };
	struct sample first, second;
	struct session s = {};

	sampler.aux_size = 32 * KIB;
	two_samples(&s, &sampler, &first, &second);
	expect(first.len >= KIB, "the history before the pause is missing");
	expect(second.len == (pmu->overlaps ? first.len : 0),
	       "%zu bytes were traced during the pause", second.len);
	session_close(&s);
}

/* One overflow samples first and resumes afterwards. */
static void no_history_gives_zeros(void)
{
	struct event sampler = { .source = PROBE, .resume = true };
	struct session s = { .start_paused = true };
	struct sample first, second;

	sampler.aux_size = 4 * KIB;
	two_samples(&s, &sampler, &first, &second);
	expect(first.size == 4 * KIB, "the payload has %zu bytes", first.size);
	expect(!first.len, "there is trace from before the first resume");
	expect(is_full(&second), "the resume gave %zu bytes", second.len);
	session_close(&s);
}

const struct test payload_tests[] = {
	TEST(size_is_rounded_and_clamped, "AUXS-01 AUXS-02"),
	TEST(record_size_does_not_wrap, "AUXS-01"),
	TEST(each_sampler_has_its_own_size, "AUXS-01"),
	TEST(short_history_follows_zeros, "AUXS-02 AUXS-03"),
	TEST(long_history_gives_the_newest, "AUXS-03"),
	TEST(window_at_the_wrap, "AUXS-03"),
	TEST(window_as_large_as_the_buffer, "AUXS-03"),
	TEST(no_history_gives_zeros, "AUXS-02 AUXS-03 AUXS-07"),
	TEST(no_byte_comes_twice, "AUXS-04"),
	TEST(writable_buffer_gives_zeros, "AUXS-05"),
	TEST(sample_does_not_resume, "AUXS-07 AUXS-13"),
	{}
};
