// SPDX-License-Identifier: GPL-2.0
/*
 * The window, against a ring that is really written, byte by byte.
 */
#include <kunit/test.h>
#include <linux/auxs.h>

#define RING_SIZE	8UL
#define MAX_RUN		(2 * RING_SIZE + 1)
#define MAX_PAYLOAD	(RING_SIZE + 2)

struct window_model {
	struct auxs_window win;
	u8 ring[RING_SIZE];
	unsigned long head;
	u8 last;	/* bytes are numbered from 1 */
	u8 spent;	/* bytes up to this one may not be returned */
};

static void model_init(struct window_model *m, unsigned long head)
{
	*m = (struct window_model){ .win.size = RING_SIZE, .head = head };
	memset(m->ring, 0xff, sizeof(m->ring));
	auxs_window_restart(&m->win, head);
}

static void model_write(struct window_model *m, unsigned long bytes)
{
	for (unsigned long i = 0; i < bytes; i++)
		m->ring[m->head++ % RING_SIZE] = ++m->last;
	auxs_window_advance(&m->win, bytes);
}

static void model_sample(struct kunit *test, struct window_model *m, unsigned long size)
{
	struct auxs_plan plan = auxs_window_take(&m->win, size);
	u8 got[MAX_PAYLOAD] = {}, want[MAX_PAYLOAD] = {};

	KUNIT_ASSERT_LE(test, plan.len, size);
	KUNIT_ASSERT_EQ(test, plan.zeros + plan.len, size);
	KUNIT_ASSERT_LT(test, plan.from, RING_SIZE);
	for (unsigned long i = 0; i < plan.len; i++)
		got[plan.zeros + i] = m->ring[(plan.from + i) % RING_SIZE];

	for (int age = 0; age < min(size, RING_SIZE) && m->last - age > m->spent; age++)
		want[size - 1 - age] = m->last - age;
	m->spent = m->last;

	KUNIT_ASSERT_EQ_MSG(test, memcmp(got, want, size), 0, "got %*ph, want %*ph",
			    (int)size, got, (int)size, want);
}

enum window_between { NOTHING, SAMPLE, LOSS };

static const struct window_case {
	const char *desc;
	enum window_between between;
} window_cases[] = {
	{ "AUXS-03 zeros, then the newest bytes in order", NOTHING },
	{ "AUXS-04 no byte is returned twice", SAMPLE },
	{ "AUXS-04 no window spans a loss", LOSS },
};

KUNIT_ARRAY_PARAM_DESC(window, window_cases, desc);

static void window_two_runs(struct kunit *test, unsigned long head, unsigned long size,
			    unsigned long first, unsigned long second)
{
	const struct window_case *param = test->param_value;
	struct window_model m;

	model_init(&m, head);
	model_write(&m, first);

	if (param->between == SAMPLE) {
		model_sample(test, &m, size);
	} else if (param->between == LOSS) {
		m.head += 3;
		m.spent = m.last;
		auxs_window_restart(&m.win, m.head);
	}

	model_write(&m, second);
	model_sample(test, &m, size);
}

static void window_test(struct kunit *test)
{
	/* From every offset, on both sides of the head's own overflow. */
	for (unsigned long head = -RING_SIZE; head != RING_SIZE; head++)
		for (unsigned long size = 0; size <= MAX_PAYLOAD; size++)
			for (unsigned long first = 0; first <= MAX_RUN; first++)
				for (unsigned long second = 0; second <= MAX_RUN; second++)
					window_two_runs(test, head, size, first, second);
}

/* AUXS-03 */
static void window_saturation_test(struct kunit *test)
{
	struct auxs_window win = { .size = RING_SIZE };

	auxs_window_advance(&win, 2);
	auxs_window_advance(&win, ULONG_MAX);
	KUNIT_EXPECT_EQ(test, auxs_window_take(&win, MAX_PAYLOAD).len, RING_SIZE);
}

static struct kunit_case window_test_cases[] = {
	KUNIT_CASE_PARAM(window_test, window_gen_params),
	KUNIT_CASE(window_saturation_test),
	{}
};

static struct kunit_suite window_suite = {
	.name = "auxs_window",
	.test_cases = window_test_cases,
};

kunit_test_suite(window_suite);
