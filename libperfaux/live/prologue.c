// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include "image/build_id.h"
#include "live/prologue.h"
#include "live/ring.h"
#include "live/target.h"
#include "live/text.h"

#define DELETED " (deleted)"

int prologue_add(struct prologue *prologue,
		 const struct perf_event_header *record)
{
	size_t len = prologue->words.len;

	if (!vec_reserve(&prologue->words, len + record->size / 8))
		return -ENOMEM;
	memcpy(prologue->words.at + len, record, record->size);
	prologue->words.len += record->size / 8;
	return 0;
}

/* Adds the fixed part at @start, which has the PID and TID, then @name. */
static int add_named(struct prologue *prologue, const void *start, size_t size,
		     const char *name)
{
	size_t len = strnlen(name, PATH_MAX - 1);
	size_t words = (size + len) / 8 + 1;
	struct record whose = { .event = prologue->event,
				.time = prologue->time };
	struct comm_start first;
	uint64_t *to;

	if (!vec_reserve(&prologue->words,
			 prologue->words.len + words + RECORD_TRAILER_MAX))
		return -ENOMEM;
	to = prologue->words.at + prologue->words.len;
	to[words - 1] = 0;
	memcpy(to, start, size);
	memcpy((char *)to + size, name, len);

	memcpy(&first, start, sizeof(first));
	whose.pid = first.pid;
	whose.tid = first.tid;
	words += record_put_trailer(to + words, &whose) / 8;
	first.header.size = words * 8;
	memcpy(to, &first, sizeof(first));
	prologue->words.len += words;
	return 0;
}

/* ---- Processes ---- */

struct process_reader {
	struct prologue *prologue;
	uint32_t pid;
	char folder[48]; /* of one of its threads, in /proc */
	size_t nr_lines;
};

/* The mapped file may be in another mount namespace, or have been replaced. */
static int read_build_id(const struct process_reader *reader,
			 const struct mmap2_start *map, const char *path,
			 bool deleted, struct build_id *id)
{
	char file[PATH_MAX + 64];
	int ret;

	if (deleted)
		snprintf(file, sizeof(file),
			 "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, reader->pid,
			 map->map.start, map->map.start + map->map.size);
	else
		snprintf(file, sizeof(file), "%s/root%s", reader->folder, path);
	ret = build_id_read(id, file);
	if (ret)
		id->size = 0;
	return out_of_resources(ret) ? ret : 0;
}

static int add_build_id(struct process_reader *reader, struct mmap2_start *map,
			char *path)
{
	struct table *known = &reader->prologue->build_ids;
	/* The subvolumes of a btrfs share a device, and repeat inode numbers. */
	uint64_t key = map->inode ^ (uint64_t)map->major << 52 ^
		       (uint64_t)map->minor << 40 ^ hash_text(path);
	struct build_id *id = table_get(known, key);
	char *suffix =
		path + strlen(path) - min_u64(strlen(path), strlen(DELETED));
	bool deleted = !strcmp(suffix, DELETED);
	int ret;

	if (!id) {
		id = table_need(known, key, sizeof(*id));
		if (!id)
			return -ENOMEM;
		ret = read_build_id(reader, map, path, deleted, id);
		if (ret)
			return ret;
	}
	if (!id->size)
		return 0;
	/* With an ID, whatever has the name now cannot be mistaken for it. */
	if (deleted)
		*suffix = '\0';
	ring_mmap2_set_id(map, id);
	return 0;
}

static int add_mapping(void *arg, char *line)
{
	struct process_reader *reader = arg;
	struct mmap2_start map = {
		.map.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0 },
		.map.pid = reader->pid,
		.map.tid = reader->pid,
	};
	char access[5], *path;
	int name_at = 0, ret;
	uint64_t end;

	reader->nr_lines++;
	if (sscanf(line,
		   "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64
		   " %n",
		   &map.map.start, &end, access, &map.map.offset, &map.major,
		   &map.minor, &map.inode, &name_at) < 7 ||
	    strlen(access) < 4 || access[2] != 'x')
		return 0;
	map.map.size = end - map.map.start;
	map.prot = PROT_EXEC | (access[0] == 'r' ? PROT_READ : 0) |
		   (access[1] == 'w' ? PROT_WRITE : 0);
	map.flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	path = line + name_at;
	ret = *path == '/' ? add_build_id(reader, &map, path) : 0;
	if (!*path || !strncmp(path, "[anon:", 6))
		path = "//anon";
	return ret ?: add_named(reader->prologue, &map, sizeof(map), path);
}

static int add_name(struct process_reader *reader, uint32_t tid)
{
	struct comm_start comm = { { PERF_RECORD_COMM, 0, 0 },
				   reader->pid,
				   tid };
	char name[16 + 1];
	int ret = text_read(name, sizeof(name), "%s/comm", reader->folder);

	name[15] = '\0';
	return ret ?: add_named(reader->prologue, &comm, sizeof(comm), name);
}

static int add_thread(struct process_reader *reader, uint32_t tid)
{
	int ret = add_name(reader, tid);

	/* A first thread that has exited has no mappings, but the others do. */
	if (!ret && !reader->nr_lines)
		ret = text_lines(add_mapping, reader, "%s/maps",
				 reader->folder);
	return out_of_resources(ret) ? ret : 0;
}

int prologue_add_process(struct prologue *prologue, int pid)
{
	struct process_reader reader = { prologue, pid, "/proc/thread-self",
					 0 };
	struct id_list threads = { 0 };
	int ret;

	if (pid == getpid() && !proc_is_ours())
		return add_thread(&reader, gettid());

	ret = text_list_folder(&threads, "/proc/%d/task", pid);
	for (size_t i = 0; i < threads.ids.len && !ret; i++) {
		snprintf(reader.folder, sizeof(reader.folder),
			 "/proc/%d/task/%u", pid, threads.ids.at[i]);
		ret = add_thread(&reader, threads.ids.at[i]);
	}
	vec_free(&threads.ids);
	return out_of_resources(ret) ? ret : 0;
}

int prologue_add_all_processes(struct prologue *prologue)
{
	struct id_list pids = { 0 };
	int ret = text_list_folder(&pids, "/proc");

	for (size_t i = 0; i < pids.ids.len && !ret; i++)
		ret = prologue_add_process(prologue, pids.ids.at[i]);
	vec_free(&pids.ids);
	return ret;
}

/* ---- What the records so far have left ---- */

static int add_space(struct prologue *prologue, uint32_t pid,
		     const struct space *space)
{
	int ret = 0;

	for (const struct mapping *at = maps_after(&space->maps, 0); at && !ret;
	     at = maps_after(&space->maps, at->end)) {
		struct record_mmap mmap = {
			.offset = at->map_offset + at->start - at->map_start
		};
		struct mmap2_start map = {
			.map.header = { PERF_RECORD_MMAP2,
					PERF_RECORD_MISC_USER, 0 },
			.map.pid = pid,
			.map.tid = pid,
			.map.start = at->start,
			.map.size = at->end - at->start,
			.prot = PROT_READ | PROT_EXEC,
			.flags = MAP_PRIVATE,
		};
		char path[PATH_MAX];

		if (!at->image)
			continue;
		image_describe(at->image, &mmap, path);
		map.map.offset = mmap.offset;
		if (mmap.build_id.size)
			ring_mmap2_set_id(&map, &mmap.build_id);
		ret = add_named(prologue, &map, sizeof(map), mmap.path);
	}
	return ret;
}

static int add_known_thread(struct prologue *prologue, uint32_t tid,
			    const struct thread *thread, struct table *done)
{
	struct process *process = thread->process;
	struct comm_start comm = { { PERF_RECORD_COMM, 0, 0 },
				   process->pid,
				   tid };
	int ret = thread->named ? add_named(prologue, &comm, sizeof(comm),
					    thread->comm) :
				  0;

	if (ret || !process->space || table_get(done, process->pid))
		return ret;
	return table_put(done, process->pid, process) ?:
		       add_space(prologue, process->pid, process->space);
}

int prologue_add_tasks(struct prologue *prologue, const struct tasks *tasks)
{
	struct table done = { 0 };
	int ret = 0;

	table_for_each(slot, &tasks->threads) {
		const struct thread *thread = slot->value;

		if (!ret && slot->key && !thread->exited)
			ret = add_known_thread(prologue, slot->key, thread,
					       &done);
	}
	table_free(&done);
	return ret;
}

/* ---- The kernel ---- */

struct kernel_map {
	uint64_t start, end;
	char name[64];
};

struct kernel_maps {
	VEC(struct kernel_map) modules;
	struct kernel_map text;
};

static int find_text(void *arg, char *line)
{
	struct kernel_map *text = arg;
	char *rest;
	uint64_t addr = strtoull(line, &rest, 16);
	const char *name = rest + min_u64(strlen(rest), strlen(" T "));

	if (!strcmp(name, "_etext"))
		text->end = addr;
	if (!strcmp(name, "_text") ||
	    (!text->start && !strcmp(name, "_stext"))) {
		text->start = addr;
		snprintf(text->name, sizeof(text->name), "[kernel.kallsyms]%s",
			 name);
	}
	return text->start && text->end;
}

static int find_module(void *arg, char *line)
{
	struct kernel_maps *maps = arg;
	struct kernel_map module = { 0 };
	char name[60];
	uint64_t size;

	if (sscanf(line, "%59s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &size,
		   &module.start) < 3 ||
	    !module.start)
		return 0;
	module.end = module.start + size;
	snprintf(module.name, sizeof(module.name), "[%s]", name);
	return vec_push(&maps->modules, module) ? 0 : -ENOMEM;
}

static int add_kernel_map(struct prologue *prologue,
			  const struct kernel_map *map, uint64_t offset)
{
	struct mmap_start start = {
		.header = { PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 0 },
		.pid = PERFAUX_NONE,
		.start = map->start,
		.size = map->end - map->start,
		.offset = offset,
	};

	return add_named(prologue, &start, sizeof(start), map->name);
}

int prologue_add_kernel(struct prologue *prologue)
{
	struct kernel_maps maps = { 0 };
	int ret = text_lines(find_text, &maps.text, "/proc/kallsyms");

	if (ret <= 0)
		return ret ?: -ENOENT;
	ret = text_lines(find_module, &maps, "/proc/modules");
	if (!out_of_resources(ret))
		ret = add_kernel_map(prologue, &maps.text, maps.text.start);

	/* A module's size counts its data too, which lies elsewhere. */
	vec_for_each(module, &maps.modules) {
		vec_for_each(other, &maps.modules) {
			if (other->start > module->start)
				module->end =
					min_u64(module->end, other->start);
		}
		if (!ret)
			ret = add_kernel_map(prologue, module, 0);
	}
	vec_free(&maps.modules);
	return ret;
}

struct perf_event_header *prologue_next(struct prologue *prologue, size_t *at)
{
	struct perf_event_header *header;

	if (*at >= prologue->words.len)
		return NULL;
	header = (void *)(prologue->words.at + *at);
	*at += header->size / 8;
	return header;
}

void prologue_free(struct prologue *prologue)
{
	table_free_with_values(&prologue->build_ids);
	vec_free(&prologue->words);
}
