// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* When the records leave it open whose trace comes before a sample. */
#include "tests/sandbox.h"
#include "window/scope.h"

#define TID 7
#define NR_CPUS 2
#define TRACER_ID 1

struct world {
	struct env env;
	struct tasks tasks;
	struct scope scope;
	uint64_t time;
};

static int setup(void **state)
{
	const struct perf_attr tracer = { .type = PERF_TYPE_MAX };
	const struct perf_attr sampler = { .sample_type = PERF_SAMPLE_AUX };
	struct world *world = calloc(1, sizeof(*world));

	*state = world;
	if (!world)
		return -1;
	world->env.nr_cpus = NR_CPUS;
	world->scope.env = &world->env;
	world->scope.tasks = &world->tasks;
	return !env_add_event(&world->env, &tracer, sizeof(tracer), NULL) ||
	       !env_add_event(&world->env, &sampler, sizeof(sampler), NULL) ||
	       env_add_id(&world->env, world->env.events.at[0], TRACER_ID);
}

static int teardown(void **state)
{
	struct world *world = *state;

	scope_free(&world->scope);
	tasks_free(&world->tasks);
	env_free(&world->env);
	free(world);
	return 0;
}

static void watch_switches(struct world *world, int nr_cpus)
{
	const struct perf_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.context_switch = 1 };
	struct event *event =
		env_add_event(&world->env, &attr, sizeof(attr), NULL);

	assert_non_null(event);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		assert_int_equal(env_add_id(&world->env, event, 100 + cpu), 0);
}

static void index_tracer(struct world *world, int64_t tid)
{
	const struct {
		struct perf_event_header header;
		uint64_t nr;
		struct perf_id_index_entry entry;
	} index = { { PERF_RECORD_ID_INDEX, 0, sizeof(index) },
		    1,
		    { .id = TRACER_ID, .tid = tid } };
	struct record record;

	assert_int_equal(
		record_parse(&record, &world->env, &index.header, NULL), 0);
	assert_int_equal(env_apply(&world->env, &record, NULL), 0);
}

static struct record happen(struct world *world, uint32_t type, uint16_t misc,
			    uint32_t cpu)
{
	const struct perf_event_header header = { type, misc, 0 };
	struct record record = { .header = &header,
				 .type = type,
				 .event = world->env.events.at[1],
				 .pid = TID,
				 .tid = TID,
				 .cpu = cpu,
				 .time = ++world->time };

	scope_survey(&world->scope);
	scope_update(&world->scope, &record);
	assert_int_equal(tasks_update(&world->tasks, &record), 0);
	record.header = NULL;
	return record;
}

static void stay_on(struct world *world, uint32_t cpu)
{
	happen(world, PERF_RECORD_SWITCH_CPU_WIDE, 0, cpu);
}

static void leave(struct world *world, uint32_t cpu)
{
	happen(world, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT,
	       cpu);
}

/* On CPU 0, with a payload that ends in @last. */
static struct anchor sample(struct world *world, uint8_t last)
{
	struct record record = happen(world, PERF_RECORD_SAMPLE, 0, 0);
	const uint8_t payload[64] = { [63] = last };
	struct anchor anchor = { 0 };
	bool stale;

	record.sample.aux = payload;
	record.sample.aux_size = sizeof(payload);
	assert_int_equal(scope_place(&world->scope, &anchor, &record, &stale),
			 0);
	return anchor;
}

static bool next_is_in_doubt(struct world *world)
{
	struct anchor anchor = sample(world, 1);

	return anchor.left_at > anchor.previous_time;
}

static void test_watching_every_cpu_tells_sleep_from_migration(void **state)
{
	struct world *world = *state;

	watch_switches(world, NR_CPUS);
	sample(world, 1);
	leave(world, 0);
	stay_on(world, 0);
	assert_false(next_is_in_doubt(world));
	leave(world, 0);
	stay_on(world, 1);
	leave(world, 1);
	stay_on(world, 0);
	assert_true(next_is_in_doubt(world));
	assert_false(next_is_in_doubt(world));
}

static void test_a_thread_may_run_on_a_cpu_that_is_not_watched(void **state)
{
	struct world *world = *state;

	watch_switches(world, 1);
	sample(world, 1);
	leave(world, 0);
	stay_on(world, 0);
	assert_true(next_is_in_doubt(world));
	assert_false(next_is_in_doubt(world));
}

static void test_lost_records_may_have_been_switches(void **state)
{
	struct world *world = *state;

	watch_switches(world, NR_CPUS);
	stay_on(world, 0);
	sample(world, 1);
	happen(world, PERF_RECORD_LOST, 0, 1);
	assert_true(next_is_in_doubt(world));
	assert_false(next_is_in_doubt(world));
}

static void test_cpu_wide_with_no_switch_records(void **state)
{
	struct world *world = *state;

	index_tracer(world, -1);
	assert_true(sample(world, 1).shared);
	assert_true(next_is_in_doubt(world));
	world->env.nr_cpus = 1;
	assert_false(next_is_in_doubt(world));
}

static void test_a_thread_of_its_own_is_never_in_doubt(void **state)
{
	struct world *world = *state;

	index_tracer(world, TID);
	assert_false(sample(world, 1).shared);
	happen(world, PERF_RECORD_SAMPLE, 0, 1);
	happen(world, PERF_RECORD_LOST, 0, 1);
	assert_false(next_is_in_doubt(world));
}

/* AUXS-08: a snapshot that meets an owner writes zeros, and takes no trace. */
static void test_a_window_may_reach_past_an_empty_payload(void **state)
{
	struct world *world = *state;
	uint64_t taken;

	sample(world, 1);
	taken = world->time;
	sample(world, 0);
	assert_int_equal(sample(world, 1).previous_time, taken);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_watching_every_cpu_tells_sleep_from_migration),
		TEST(test_a_thread_may_run_on_a_cpu_that_is_not_watched),
		TEST(test_lost_records_may_have_been_switches),
		TEST(test_cpu_wide_with_no_switch_records),
		TEST(test_a_thread_of_its_own_is_never_in_doubt),
		TEST(test_a_window_may_reach_past_an_empty_payload),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
