// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include "base/io.h"
#include "image/build_id.h"
#include "image/search.h"
#include "live/mapped_files.h"
#include "live/ring.h"

#define BY_DESCRIPTOR "/proc/thread-self/fd/%d"
/* The part of the process's descriptors that we may hold: in all, and without need. */
#define SHARE 4
#define SPARE_SHARE 8

/* One for each build ID, or for each version of a file that has none. */
struct mapped_file {
	struct build_id id;
	int fd; /* -1 unless it is held */
	bool found; /* it has been opened through a process that maps it */
	bool queued; /* in .uncached */
	char stand_in[40]; /* empty unless it has been held */
	char path[];
};

/* A file that is known to be the mapped one. */
struct finding {
	int fd;
	struct build_id id;
	struct stat version;
};

/* Linkers put it there, and parsing the file would keep us from the rings for longer. */
static bool starts_with_id(int fd, const struct build_id *id)
{
	char start[1024];
	ssize_t size = id->size ? pread(fd, start, sizeof(start), 0) : 0;

	return size > 0 && memmem(start, size, id->bytes, id->size);
}

/* Returns 1 if @path is the file of @record, which lacks an ID only if it has the inode. */
static int try_path(struct finding *found, const struct record *record,
		    const char *path)
{
	const struct mmap2_start *raw = (const void *)record->header;
	const struct build_id *id = &record->mmap.build_id;
	char again[PATH_MAX];
	int ret = 0;

	found->fd = open_regular(path, NULL);
	if (found->fd < 0)
		return 0;
	make_path(again, BY_DESCRIPTOR, found->fd);
	if (starts_with_id(found->fd, id))
		found->id = *id;
	else
		ret = build_id_read(&found->id, again);
	/* The device is no guide on btrfs and overlayfs. */
	if (!ret && !fstat(found->fd, &found->version) &&
	    (id->size ? build_id_equal(id, &found->id) :
			found->version.st_ino == raw->inode))
		return 1;
	close(found->fd);
	return ret == -ENOMEM ? ret : 0;
}

/* Only the second needs a privilege, and only the last outlasts the process. */
static int find(struct finding *found, const struct record *record)
{
	const struct record_mmap *map = &record->mmap;
	char paths[5][PATH_MAX];
	int ret = 0;

	make_path(paths[0], "/proc/%u/root%s", map->tid, map->path);
	make_path(paths[1], "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->pid,
		  map->start, map->start + map->size);
	make_path(paths[2], "/proc/%u/exe", map->pid);
	make_path(paths[3], "/proc/%u/root%s", map->pid, map->path);
	make_path(paths[4], "%s", map->path);
	for (size_t i = 0; i < ARRAY_SIZE(paths) && !ret; i++)
		ret = try_path(found, record, paths[i]);
	return ret;
}

static bool should_hold(struct mapped_files *files, const struct finding *found,
			const char *path)
{
	struct rlimit limit = { 0 };
	struct stat st;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (!stat(path, &st) && st.st_dev == found->version.st_dev &&
	    st.st_ino == found->version.st_ino)
		return !files->sparing &&
		       files->nr_held < limit.rlim_cur / SPARE_SHARE;
	if (files->nr_held < limit.rlim_cur / SHARE)
		return true;
	if (!files->told_of_limit)
		note(files->log,
		     "%s is not the file that was mapped, and too many such binaries are held open already; raise ulimit -n",
		     path);
	files->told_of_limit = true;
	return false;
}

/* Takes over the descriptor. */
static void settle(struct mapped_files *files, struct mapped_file *file,
		   const struct finding *found, const char *path)
{
	/* The cache takes only files that have a build ID. */
	if (file && !file->found &&
	    (files->for_decoding || (files->for_cache && file->id.size)) &&
	    should_hold(files, found, path)) {
		file->fd = found->fd;
		files->nr_held++;
		snprintf(file->stand_in, sizeof(file->stand_in), BY_DESCRIPTOR,
			 file->fd);
	} else {
		close(found->fd);
	}
	if (file)
		file->found = true;
}

static struct mapped_file *need_file(struct mapped_files *files, uint64_t key,
				     const struct record_mmap *map)
{
	struct mapped_file *file = table_get(&files->by_key, key);
	size_t len = search_path_len(map->path);

	if (!file) {
		file = table_need(&files->by_key, key, sizeof(*file) + len + 1);
		if (!file)
			return NULL;
		file->id = map->build_id;
		file->fd = -1;
		memcpy(file->path, map->path, len);
	}
	if (file->id.size && !file->queued)
		file->queued = vec_push(&files->uncached, file);
	return file->queued || !file->id.size ? file : NULL;
}

/* The kernel gives an ID only if the page that has it is in memory. */
static void add_build_id(struct record *record, const struct build_id *id,
			 void *copy)
{
	struct mmap2_start *raw =
		memmove(copy, record->header, record->header->size);

	ring_mmap2_set_id(raw, id);
	record->header = &raw->map.header;
	record->mmap.path = (const char *)(raw + 1);
	record->mmap.build_id = *id;
}

/* Looks for the file of @record, and gives what is known of it, if anything. */
static int seek(struct mapped_files *files, struct record *record, void *copy,
		struct mapped_file **file)
{
	struct record_mmap *map = &record->mmap;
	struct finding found;
	int ret = find(&found, record);

	if (ret < 0 || (!ret && !map->build_id.size))
		return ret;
	if (!map->build_id.size && found.id.size)
		add_build_id(record, &found.id, copy);
	*file = need_file(files,
			  map->build_id.size ? build_id_hash(&map->build_id) :
					       file_version_key(&found.version),
			  map);
	if (ret)
		settle(files, *file, &found, map->path);
	return *file ? 0 : -ENOMEM;
}

int mapped_files_take(struct mapped_files *files, struct record *record,
		      void *copy)
{
	struct record_mmap *map = &record->mmap;
	struct mapped_file *file = NULL;
	int ret = 0;

	if (record->type != PERF_RECORD_MMAP2 || !map->executable ||
	    map->kind == CODE_ANONYMOUS)
		return 0;
	if (map->kind == CODE_VDSO) {
		files->vdso_uncached = true;
		return 0;
	}
	if (map->build_id.size)
		file = table_get(&files->by_key, build_id_hash(&map->build_id));
	if (!file || !file->found)
		ret = seek(files, record, copy, &file);
	if (file && files->for_decoding && file->fd >= 0)
		map->stand_in = file->stand_in;
	return ret;
}

static void let_go(struct mapped_files *files, struct mapped_file *file)
{
	if (file->fd < 0)
		return;
	close(file->fd);
	file->fd = -1;
	files->nr_held--;
}

void mapped_files_cache(struct mapped_files *files, const char *dir)
{
	struct perfaux_error first, other;
	size_t failures = 0;
	struct build_id id;

	/* It is the same as ours. */
	if (files->vdso_uncached && !build_id_read(&id, VDSO_PATH) && id.size &&
	    build_id_cache_add(dir, VDSO_PATH, NULL, &id, &first))
		failures++;
	files->vdso_uncached = false;
	vec_for_each(queued, &files->uncached) {
		struct mapped_file *file = *queued;

		file->queued = false;
		if (build_id_cache_add(dir, file->path,
				       file->fd < 0 ? NULL : file->stand_in,
				       &file->id, failures ? &other : &first))
			failures++;
		else if (!files->for_decoding)
			let_go(files, file);
	}
	files->uncached.len = 0;
	if (failures)
		note(files->log,
		     "the build-ID cache lacks %zu of the binaries: %s",
		     failures, first.message);
}

void mapped_files_free(struct mapped_files *files)
{
	table_for_each(slot, &files->by_key) {
		let_go(files, slot->value);
		free(slot->value);
	}
	table_free(&files->by_key);
	vec_free(&files->uncached);
}
