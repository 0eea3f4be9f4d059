// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Address spaces through mmap, fork, exec and exit, and the table beneath. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <cmocka.h>
#undef fail
#include "image/tasks.h"

struct world {
	struct env env;
	struct perfaux_opts opts;
	struct tasks tasks;
	uint64_t time;
};

static int setup(void **state)
{
	struct world *world = calloc(1, sizeof(*world));

	*state = world;
	if (!world)
		return -1;
	world->tasks.images = image_store_new(&world->env, &world->opts);
	world->tasks.keep_older = true;
	return !world->tasks.images;
}

static int teardown(void **state)
{
	struct world *world = *state;

	tasks_free(&world->tasks);
	image_store_free(world->tasks.images);
	free(world);
	return 0;
}

static uint64_t apply(struct world *world, struct record record)
{
	static const struct perf_event_header header;

	record.header = &header;
	record.time = world->time += 10;
	assert_int_equal(tasks_update(&world->tasks, &record), 0);
	return record.time;
}

static uint64_t map(struct world *world, uint32_t pid, uint64_t start,
		    uint64_t end, const char *path)
{
	return apply(world,
		     (struct record){ .type = PERF_RECORD_MMAP2,
				      .mmap = { pid, pid, start, end - start, 0,
						path, .executable = true } });
}

static void task(struct world *world, uint32_t type, uint32_t pid, uint32_t tid,
		 uint32_t parent)
{
	apply(world, (struct record){ .type = type,
				      .task = { pid, parent, tid, parent } });
}

static void seen_on(struct world *world, uint32_t cpu)
{
	apply(world, (struct record){ .type = PERF_RECORD_SAMPLE,
				      .pid = 1,
				      .tid = 1,
				      .cpu = cpu });
}

static const char *path_at(const struct space *space, uint64_t addr)
{
	const struct mapping *mapping = space_find(space, addr);

	return mapping ? image_path(mapping->image) : "";
}

static void test_a_mapping_splits_what_it_covers(void **state)
{
	struct world *world = *state;
	struct space *before, *after;
	uint64_t replaced;

	map(world, 1, 0x1000, 0x5000, "/a");
	before = space_get(tasks_space(&world->tasks, 1));
	replaced = map(world, 1, 0x2000, 0x3000, "/b");
	after = tasks_space(&world->tasks, 1);

	assert_string_equal(path_at(after, 0xfff), "");
	assert_string_equal(path_at(after, 0x1fff), "/a");
	assert_string_equal(path_at(after, 0x2000), "/b");
	assert_string_equal(path_at(after, 0x3000), "/a");
	assert_string_equal(path_at(after, 0x5000), "");
	assert_int_equal(space_find(after, 0x3000)->map_start, 0x1000);
	assert_int_equal(space_find(after, 0x2000)->since, replaced);
	assert_int_equal(space_find(after, 0x3000)->since, 0);
	assert_int_equal(before->changed, 0);
	assert_int_equal(after->changed, replaced);
	assert_string_equal(path_at(before, 0x2000), "/a");
	assert_string_equal(path_at(space_at(after, replaced - 1), 0x2000),
			    "/a");
	assert_string_equal(path_at(space_at(after, replaced), 0x2000), "/b");
	space_put(before);
}

static void test_the_same_code_again_replaces_nothing(void **state)
{
	struct world *world = *state;

	map(world, 1, 0x1000, 0x5000, "/a");
	map(world, 1, 0x1000, 0x2000, "/a");
	assert_int_equal(
		space_find(tasks_space(&world->tasks, 1), 0x1000)->since, 0);
}

static void test_older_copies_of_a_large_space_are_small(void **state)
{
	const uint64_t count = 1 << 16, page = 0x1000;
	struct world *world = *state;
	uint64_t times[2000];
	struct space *space;

	for (uint64_t i = count; i; i--)
		map(world, 1, i * page, (i + 1) * page, "/a");
	for (uint64_t i = 1; i < ARRAY_SIZE(times); i++)
		times[i] = map(world, 1, i * page, (i + 1) * page, "/b");
	space = tasks_space(&world->tasks, 1);
	assert_string_equal(path_at(space_at(space, times[1000]), 1000 * page),
			    "/b");
	assert_string_equal(path_at(space_at(space, times[1000]), 1001 * page),
			    "/a");
	assert_null(space_at(space, times[1]));
	assert_in_range(world->tasks.nr_mappings, count, 3 * count);
}

/* The model gives each address the number of the last mapping that covered it. */
static void test_random_mappings_leave_their_copies_alone(void **state)
{
	enum {
		SIZE = 200,
		COPIES = 8
	};
	uint64_t model[COPIES][SIZE] = { 0 };
	struct maps sets[COPIES];
	unsigned int seed = 1;
	size_t held = 0;

	(void)state;
	for (int i = 0; i < COPIES; i++)
		sets[i] = (struct maps){ .nr_held = &held };
	for (uint64_t id = 1; id < 5000; id++) {
		int to = rand_r(&seed) % COPIES, from = rand_r(&seed) % 64;
		struct mapping new = { .start = rand_r(&seed) % SIZE,
				       .since = id };

		if (from < COPIES && from != to) {
			maps_free(&sets[to]);
			sets[to] = maps_copy(&sets[from]);
			memcpy(model[to], model[from], sizeof(*model));
		}
		new.end = min_u64(SIZE,
				  new.start + 1 +
					  rand_r(&seed) % (id % 16 ? 6 : 80));
		assert_int_equal(maps_put(&sets[to], &new), 0);
		for (uint64_t addr = new.start; addr < new.end; addr++)
			model[to][addr] = id;
		for (int i = 0; i < COPIES * SIZE; i++) {
			uint64_t addr = i % SIZE;
			const struct mapping *at =
				maps_after(&sets[i / SIZE], addr);

			assert_int_equal(at && at->start <= addr ? at->since :
								   0,
					 model[i / SIZE][addr]);
		}
	}
	for (int i = 0; i < COPIES; i++)
		maps_free(&sets[i]);
	assert_int_equal(held, 0);
}

static void test_fork_copies_and_exec_empties(void **state)
{
	struct world *world = *state;
	struct tasks *tasks = &world->tasks;

	map(world, 1, 0x1000, 0x2000, "/a");
	apply(world, (struct record){ .type = PERF_RECORD_COMM,
				      .comm = { 1, 1, "parent", false } });
	task(world, PERF_RECORD_FORK, 2, 2, 1);
	task(world, PERF_RECORD_FORK, 1, 3, 1);
	map(world, 1, 0x3000, 0x4000, "/b");
	assert_string_equal(tasks_thread(tasks, 2)->comm, "parent");
	assert_string_equal(path_at(tasks_space(tasks, 2), 0x1000), "/a");
	assert_string_equal(path_at(tasks_space(tasks, 2), 0x3000), "");
	assert_string_equal(
		path_at(tasks_thread(tasks, 3)->process->space, 0x3000), "/b");

	apply(world, (struct record){ .type = PERF_RECORD_COMM,
				      .comm = { 2, 2, "child", true } });
	assert_string_equal(path_at(tasks_space(tasks, 2), 0x1000), "");
	assert_int_equal(tasks_space(tasks, 2)->born, world->time);
	assert_string_equal(path_at(tasks_space(tasks, 1), 0x1000), "/a");
}

static void test_a_reused_pid_starts_afresh(void **state)
{
	struct world *world = *state;

	map(world, 2, 0x1000, 0x2000, "/old");
	task(world, PERF_RECORD_EXIT, 2, 2, 1);
	assert_string_equal(path_at(tasks_space(&world->tasks, 2), 0x1000),
			    "/old");
	task(world, PERF_RECORD_FORK, 2, 2, 1);
	assert_string_equal(path_at(tasks_space(&world->tasks, 2), 0x1000), "");
}

static void test_exited_tasks_are_forgotten(void **state)
{
	struct world *world = *state;

	for (uint32_t pid = 2; pid < 5 * NR_EXITED; pid++) {
		task(world, PERF_RECORD_FORK, pid, pid, 1);
		task(world, PERF_RECORD_EXIT, pid, pid, 1);
	}
	assert_int_equal(world->tasks.threads.len, NR_EXITED);
	assert_int_equal(world->tasks.processes.len, NR_EXITED);
	for (uint32_t pid = 4 * NR_EXITED; pid < 5 * NR_EXITED; pid++)
		assert_non_null(tasks_thread(&world->tasks, pid));
}

static void test_coming_back_to_a_cpu(void **state)
{
	struct world *world = *state;
	uint64_t away;

	seen_on(world, 0);
	seen_on(world, 1);
	away = world->time;
	assert_int_equal(thread_left_at(tasks_thread(&world->tasks, 1)), 0);
	seen_on(world, 0);
	assert_int_equal(thread_left_at(tasks_thread(&world->tasks, 1)), away);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_mapping_splits_what_it_covers),
		TEST(test_the_same_code_again_replaces_nothing),
		TEST(test_older_copies_of_a_large_space_are_small),
		TEST(test_random_mappings_leave_their_copies_alone),
		TEST(test_fork_copies_and_exec_empties),
		TEST(test_a_reused_pid_starts_afresh),
		TEST(test_exited_tasks_are_forgotten),
		TEST(test_coming_back_to_a_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
