// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include "perfdata/periodic_writer.h"

#define KERNEL_KEY (1ULL << 32) /* among the processes */
#define WORD sizeof(uint64_t)

struct named_thread {
	uint32_t pid;
	char name[];
};

/* The mappings of one process, or of the kernel: the true ones, and the reader's. */
struct side {
	const struct space *space;
	struct maps *written;
	uint32_t pid, tid;
	uint64_t start, size; /* where the two are known to agree */
};

struct perf_attr periodic_event(const struct env *env,
				const struct perfaux_opts *opts)
{
	struct perf_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = opts->instruction_period,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
	};

	vec_for_each(event, &env->events) {
		const struct perf_attr *tracer = &(*event)->attr;

		if (tracer->type != env->trace_pmu)
			continue;
		attr.exclude_user = tracer->exclude_user;
		attr.exclude_kernel = tracer->exclude_kernel;
		attr.exclude_hv = tracer->exclude_hv;
	}
	return attr;
}

/* Writes the @size bytes at @start, which begin with a header, and then @name. */
static int put_named(struct periodic_writer *w, const void *start, size_t size,
		     const char *name, struct perfaux_error *err)
{
	size_t len = strnlen(name, PATH_MAX - 1),
	       words = (size + len) / WORD + 1;
	struct perf_event_header header;

	if (!vec_reserve(&w->record, words))
		return fail_nomem(err);
	w->record.at[words - 1] = 0;
	memcpy(mempcpy(w->record.at, start, size), name, len);
	memcpy(&header, start, sizeof(header));
	header.size = words * WORD;
	memcpy(w->record.at, &header, sizeof(header));
	return writer_add(w->writer, (const void *)w->record.at, err);
}

static int name_thread(struct periodic_writer *w,
		       const struct perfaux_sample *sample,
		       struct perfaux_error *err)
{
	struct named_thread *old = table_get(&w->threads, sample->tid), *thread;
	struct comm_start comm = { { PERF_RECORD_COMM, 0, 0 },
				   sample->pid,
				   sample->tid };
	size_t size;

	if (!sample->comm || (old && old->pid == sample->pid &&
			      !strcmp(old->name, sample->comm)))
		return 0;
	size = strlen(sample->comm) + 1;
	thread = malloc(sizeof(*thread) + size);
	if (!thread || table_put(&w->threads, sample->tid, thread)) {
		free(thread);
		return fail_nomem(err);
	}
	free(old);
	thread->pid = sample->pid;
	memcpy(thread->name, sample->comm, size);
	return put_named(w, &comm, sizeof(comm), sample->comm, err);
}

/* A @map with no image only takes away what the reader has there. */
static int put_mapping(struct periodic_writer *w, const struct side *side,
		       const struct mapping *map, struct perfaux_error *err)
{
	struct record_mmap mmap = {
		.offset = map->map_offset + (map->start - map->map_start),
		.path = "//anon",
		.kernel = map->start >> 63,
	};
	struct mmap2_start record;
	char path[PATH_MAX];

	/* No record can describe a piece of a jitdump. */
	if (map->image && !image_is_jitdump(map->image))
		image_describe(map->image, &mmap, path);
	record = (struct mmap2_start){
		.map = { { PERF_RECORD_MMAP2,
			   mmap.kernel ? PERF_RECORD_MISC_KERNEL :
					 PERF_RECORD_MISC_USER,
			   0 },
			 side->pid,
			 side->tid,
			 map->start,
			 map->end - map->start,
			 mmap.offset },
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};
	/* Some readers know only the list at the end, which has one ID for a path. */
	if (mmap.build_id.size) {
		record.map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record.id_size = mmap.build_id.size;
		memcpy(record.id, mmap.build_id.bytes, sizeof(record.id));
		if (env_add_build_id(w->env, image_path(map->image),
				     &mmap.build_id))
			return fail_nomem(err);
	}
	if (maps_put(side->written, map))
		return fail_nomem(err);
	return put_named(w, &record, sizeof(record), mmap.path, err);
}

/* Makes sure that a reader finds the right code at @addr. */
static int map_address(struct periodic_writer *w, struct side *side,
		       uint64_t addr, struct perfaux_error *err)
{
	const struct mapping *map, *written;

	if (addr - side->start < side->size)
		return 0;
	map = space_find(side->space, addr);
	written = maps_after(side->written, addr);
	if (written && (written->start > addr || !written->image))
		written = NULL;
	if (!map && !written)
		return 0;
	if (!map)
		return put_mapping(w, side,
				   &(struct mapping){ .start = addr,
						      .end = addr + 1,
						      .map_start = addr },
				   err);
	if (written && !same_code(written, map))
		written = NULL;
	side->start = max_u64(map->start, written ? written->start : 0);
	side->size = min_u64(map->end, written ? written->end : UINT64_MAX) -
		     side->start;
	return written ? 0 : put_mapping(w, side, map, err);
}

static struct maps *written_maps(struct periodic_writer *w, uint64_t key)
{
	struct maps *maps = table_get(&w->processes, key);

	if (maps)
		return maps;
	maps = malloc(sizeof(*maps));
	if (!maps || table_put(&w->processes, key, maps)) {
		free(maps);
		return NULL;
	}
	*maps = (struct maps){ .nr_held = &w->nr_mappings };
	return maps;
}

static int map_sample(struct periodic_writer *w,
		      const struct perfaux_sample *sample,
		      const struct space *space, const struct space *kernel,
		      struct perfaux_error *err)
{
	/* By the top bit of an address. */
	struct side sides[] = {
		{ .space = space,
		  .written = written_maps(w, sample->pid),
		  .pid = sample->pid,
		  .tid = sample->tid },
		{ .space = kernel,
		  .written = written_maps(w, KERNEL_KEY),
		  .pid = PERFAUX_NONE },
	};
	int ret;

	if (!sides[0].written || !sides[1].written)
		return fail_nomem(err);
	ret = map_address(w, &sides[sample->ip >> 63], sample->ip, err);
	for (size_t i = 0; !ret && i < sample->nr_branches; i++) {
		uint64_t from = sample->branches[i].from;
		uint64_t to = sample->branches[i].to;

		ret = map_address(w, &sides[from >> 63], from, err);
		if (!ret)
			ret = map_address(w, &sides[to >> 63], to, err);
	}
	return ret;
}

static int put_sample(struct periodic_writer *w,
		      const struct perfaux_sample *sample,
		      struct perfaux_error *err)
{
	bool has_branches = w->env->events.at[0]->attr.sample_type &
			    PERF_SAMPLE_BRANCH_STACK;
	struct {
		struct perf_event_header header;
		uint64_t ip;
		uint32_t pid, tid, cpu, reserved;
		uint64_t period;
	} start = {
		{ PERF_RECORD_SAMPLE,
		  sample->flags & PERFAUX_SAMPLE_F_KERNEL ?
			  PERF_RECORD_MISC_KERNEL :
			  PERF_RECORD_MISC_USER,
		  0 },
		sample->ip,
		sample->pid,
		sample->tid,
		sample->cpu,
		0,
		sample->period,
	};
	size_t words = sizeof(start) / WORD +
		       (has_branches ? 1 + 3 * sample->nr_branches : 0);
	uint64_t *at;

	if (!vec_reserve(&w->record, words))
		return fail_nomem(err);
	start.header.size = words * WORD;
	at = mempcpy(w->record.at, &start, sizeof(start));
	if (has_branches)
		*at++ = sample->nr_branches;
	for (size_t i = 0; has_branches && i < sample->nr_branches; i++) {
		*at++ = sample->branches[i].from;
		*at++ = sample->branches[i].to;
		*at++ = sample->branches[i].perf_flags;
	}
	return writer_add(w->writer, (const void *)w->record.at, err);
}

int periodic_writer_add(struct periodic_writer *writer,
			const struct perfaux_sample *sample,
			const struct space *space, const struct space *kernel,
			struct perfaux_error *err)
{
	int ret = name_thread(writer, sample, err);

	if (!ret)
		ret = map_sample(writer, sample, space, kernel, err);
	return ret ?: put_sample(writer, sample, err);
}

void periodic_writer_free(struct periodic_writer *writer)
{
	table_for_each(slot, &writer->processes)
		maps_free(slot->value);
	table_free_with_values(&writer->threads);
	table_free_with_values(&writer->processes);
	vec_free(&writer->record);
}
