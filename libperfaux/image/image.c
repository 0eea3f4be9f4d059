// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include "base/io.h"
#include "decode/decode.h"
#include "image/build_id.h"
#include "image/image.h"
#include "image/kcore.h"
#include "image/search.h"

#define PAGE 4096
#define KERNEL_CHUNK (1 << 20) /* its text is read in these */
#define NOT_LOADED INT_MAX
#define MAX_SYMBOL_TRIES 3
#define MAX_IMAGES 750000
#define MAX_PATHS_SIZE (128 << 20)
#define MAX_MAPPED 25000 /* Linux lets a process have 65,530 mappings */

enum image_kind {
	IMAGE_FILE, /* or the vDSO */
	IMAGE_COMPAT_VDSO,
	IMAGE_ANONYMOUS,
	IMAGE_KERNEL,
	IMAGE_MODULE,
};

/* With the path, what tells one image from another. */
struct identity {
	enum image_kind kind;
	struct build_id build_id;
	uint32_t pid; /* of anonymous memory, which its JIT may have named */
	uint64_t start, size; /* of the kernel or a module */
};

struct image {
	struct image_store *store;
	struct image *next; /* with the same hash */
	struct identity is;
	atomic_int status; /* NOT_LOADED, or what image_code() would say */
	struct elf_file file;
	uint64_t first_id; /* each of the file's segments has the next */
	struct table chunks; /* of kernel text, as struct perfaux_code */
	char *refusal; /* if its file is over a limit */
	bool symbols_loaded;
	uint8_t symbol_failures;
	struct symbols symbols;
	char hex[BUILD_ID_HEX_SIZE];
	char path[];
};

struct image_store {
	const struct env *env;
	struct search search;
	struct table images;
	size_t nr_images, paths_size;
	pthread_mutex_t lock; /* for loading, and for what follows */
	uint64_t nr_ids;
	size_t nr_mapped;
	struct kcore kcore;
	bool kcore_tried;

	bool own_ids_read;
	struct build_id own_kernel_id, own_vdso_id;

	/* The kernel's mapping says where one of its symbols was. */
	struct build_id kernel_id;
	char anchor_name[16];
	uint64_t anchor;
	bool kernel_symbols_loaded;
	struct symbols kernel_symbols;
	uint64_t kernel_slide; /* from those symbols to the recording */
};

struct image_store *image_store_new(const struct env *env,
				    const struct perfaux_opts *opts)
{
	struct image_store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	store->kcore.fd = -1;
	pthread_mutex_init(&store->lock, NULL);
	if (search_init(&store->search, opts)) {
		image_store_free(store);
		return NULL;
	}
	if (env)
		image_store_attach(store, env);
	return store;
}

void image_store_attach(struct image_store *store, const struct env *env)
{
	store->env = env;
	store->search.live = env->live;
}

static void image_free(struct image *image)
{
	table_for_each(slot, &image->chunks)
		free(slot->value);
	table_free(&image->chunks);
	elf_file_close(&image->file);
	symbols_free(&image->symbols);
	free(image->refusal);
	free(image);
}

void image_store_free(struct image_store *store)
{
	if (!store)
		return;
	table_for_each(slot, &store->images) {
		for (struct image *image = slot->value, *next; image;
		     image = next) {
			next = image->next;
			image_free(image);
		}
	}
	table_free(&store->images);
	search_free(&store->search);
	kcore_close(&store->kcore);
	symbols_free(&store->kernel_symbols);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

int image_store_check_limits(const struct image_store *store,
			     struct perfaux_error *err)
{
	if (store->nr_images > MAX_IMAGES)
		return fail(err, -EFBIG, "over the limit of %d mapped files",
			    MAX_IMAGES);
	if (store->paths_size > MAX_PATHS_SIZE)
		return fail(
			err, -EFBIG,
			"the paths of mapped files are over the limit of %d MiB",
			MAX_PATHS_SIZE >> 20);
	return 0;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static enum image_kind kind_of(const struct env *env,
			       const struct record_mmap *mmap)
{
	static const char *const anonymous[] = { "//", "/dev/zero",
						 "/anon_hugepage", "/SYSV",
						 "/memfd:" };

	if (mmap->kernel)
		return starts_with(mmap->path, KERNEL_PATH) ? IMAGE_KERNEL :
							      IMAGE_MODULE;
	if (!strcmp(mmap->path, VDSO_PATH))
		return env->trace == TRACE_CORESIGHT &&
				       mmap->start <= UINT32_MAX ?
			       IMAGE_COMPAT_VDSO :
			       IMAGE_FILE;
	for (size_t i = 0; i < ARRAY_SIZE(anonymous); i++) {
		if (starts_with(mmap->path, anonymous[i]))
			return IMAGE_ANONYMOUS;
	}
	return *mmap->path == '/' ? IMAGE_FILE : IMAGE_ANONYMOUS;
}

static bool is_kernel_code(const struct identity *is)
{
	return is->kind == IMAGE_KERNEL || is->kind == IMAGE_MODULE;
}

static bool same(const struct identity *a, const struct identity *b)
{
	return a->kind == b->kind && a->pid == b->pid && a->start == b->start &&
	       a->size == b->size && build_id_equal(&a->build_id, &b->build_id);
}

/* An ID that is padded with zeros is the same ID. */
static uint64_t hash_identity(const struct identity *is, const char *path)
{
	const uint64_t prime = 0x100000001b3;
	uint64_t hash = 0;

	for (size_t i = is->build_id.size; i; i--)
		hash = hash * prime + is->build_id.bytes[i - 1];
	hash ^= hash_text(path);
	return ((hash * prime ^ is->pid) * prime ^ is->start) * prime ^
	       is->size;
}

static struct image *intern(struct image_store *store,
			    const struct identity *is, const char *path)
{
	uint64_t key = hash_identity(is, path);
	struct image *first = table_get(&store->images, key), *image;
	size_t size = strlen(path) + 1;

	for (image = first; image; image = image->next) {
		if (same(&image->is, is) && !strcmp(image->path, path))
			return image;
	}
	image = calloc(1, sizeof(*image) + size);
	if (!image || table_put(&store->images, key, image)) {
		free(image);
		return NULL;
	}
	store->nr_images++;
	store->paths_size += size;
	image->store = store;
	image->next = first;
	image->is = *is;
	atomic_init(&image->status, NOT_LOADED);
	memcpy(image->path, path, size);
	return image;
}

/*
 * perf often records no build ID for the vDSO, and sometimes none for the kernel.
 * They are this machine's if the recording comes from its kernel.
 */
static int assume_own_id(struct image_store *store, struct identity *is)
{
	const struct env *env = store->env;
	const struct build_id *kernel = store->kernel_id.size ?
						&store->kernel_id :
						env_build_id(env, KERNEL_PATH);

	if (!store->own_ids_read) {
		build_id_read(&store->own_kernel_id, KERNEL_PATH);
		if (build_id_read(&store->own_vdso_id, VDSO_PATH) == -ENOMEM)
			return -ENOMEM;
		store->own_ids_read = true;
	}
	if (kernel ? build_id_equal(kernel, &store->own_kernel_id) :
		     env->same_host && env->same_release)
		is->build_id = is->kind == IMAGE_KERNEL ? store->own_kernel_id :
							  store->own_vdso_id;
	return 0;
}

struct image *image_get(struct image_store *store,
			const struct record_mmap *mmap)
{
	struct identity is = { .kind = kind_of(store->env, mmap),
			       .build_id = mmap->build_id };
	const char *path = is.kind == IMAGE_KERNEL ? KERNEL_PATH : mmap->path;
	const struct build_id *recorded = env_build_id(store->env, path);

	if (!is.build_id.size && recorded)
		is.build_id = *recorded;
	if (!is.build_id.size &&
	    (is.kind == IMAGE_KERNEL || !strcmp(path, VDSO_PATH)) &&
	    assume_own_id(store, &is))
		return NULL;
	if (is.kind == IMAGE_ANONYMOUS)
		is.pid = mmap->pid;
	if (is_kernel_code(&is)) {
		is.start = mmap->start;
		is.size = min_u64(mmap->size, ~mmap->start);
	}
	if (is.kind == IMAGE_KERNEL) {
		store->kernel_id = is.build_id;
		store->anchor = mmap->offset;
		snprintf(store->anchor_name, sizeof(store->anchor_name), "%s",
			 mmap->path + strlen(KERNEL_PATH));
	}
	return intern(store, &is, path);
}

const char *image_path(const struct image *image)
{
	return image->path;
}

const char *image_detail(const struct image *image)
{
	return image->refusal ?: image->path;
}

/* Where the kernel's kcore and kallsyms are, or NULL. */
static const char *kernel_dir(const struct image_store *store)
{
	return store->env->live ? "/proc" : store->env->kcore_dir;
}

static int load_kcore(struct image_store *store)
{
	if (!store->kcore_tried && kernel_dir(store) &&
	    kcore_open(&store->kcore, kernel_dir(store)) == -ENOMEM)
		return -ENOMEM;
	store->kcore_tried = true;
	return store->kcore.fd < 0 ? PERFAUX_NO_BINARY : PERFAUX_OK;
}

static int load_file(struct image *image)
{
	struct image_store *store = image->store;
	struct elf_file *file = &image->file;
	struct perfaux_error refusal = { 0 };
	int status = search_binary(&store->search, file, image->path,
				   &image->is.build_id, &refusal);

	if (status == PERFAUX_OK && file->mapped &&
	    store->nr_mapped == MAX_MAPPED) {
		elf_file_close(file);
		status = PERFAUX_NO_BINARY;
		fail(&refusal, -EFBIG,
		     "%s: over the limit of %d large binaries in use",
		     image->path, MAX_MAPPED);
	}
	if (status > PERFAUX_OK && refusal.code &&
	    !(image->refusal = strdup(refusal.message)))
		return -ENOMEM;
	if (status != PERFAUX_OK)
		return status;
	/* Without a build ID, this machine's file of that name would pass. */
	if (store->env->trace == TRACE_CORESIGHT &&
	    file->machine != EM_AARCH64 && file->machine != EM_ARM)
		status = PERFAUX_WRONG_BINARY;
	if (image->is.kind == IMAGE_COMPAT_VDSO && file->machine != EM_ARM)
		status = PERFAUX_NO_BINARY;
	if (status != PERFAUX_OK)
		elf_file_close(file);
	store->nr_mapped += file->mapped;
	image->first_id = store->nr_ids;
	store->nr_ids += file->segments.len;
	return status;
}

static int load(struct image *image)
{
	int status = atomic_load_explicit(&image->status, memory_order_acquire);

	if (likely(status != NOT_LOADED))
		return status;
	pthread_mutex_lock(&image->store->lock);
	status = atomic_load_explicit(&image->status, memory_order_relaxed);
	if (status == NOT_LOADED) {
		if (image->is.kind == IMAGE_ANONYMOUS)
			status = PERFAUX_NO_CODE;
		else if (is_kernel_code(&image->is))
			status = load_kcore(image->store);
		else
			status = load_file(image);
	}
	if (status >= 0)
		atomic_store_explicit(&image->status, status,
				      memory_order_release);
	pthread_mutex_unlock(&image->store->lock);
	return status;
}

static uint64_t code_id(uint64_t number)
{
	return CODE_ID_LIBRARY | (number + 1) << 32;
}

/* Call with the lock held. */
static int kernel_code(struct image *image, uint64_t addr,
		       struct perfaux_code *code)
{
	struct image_store *store = image->store;
	const struct segment *segment = kcore_find(&store->kcore, addr);
	uint64_t start = addr / KERNEL_CHUNK * KERNEL_CHUNK,
		 last = start + (KERNEL_CHUNK - 1);
	struct perfaux_code *chunk;

	if (!segment || addr - image->is.start >= image->is.size)
		return PERFAUX_NO_CODE;
	start = max_u64(start, max_u64(segment->address, image->is.start));
	last = min_u64(last, min_u64(segment->address + segment->size,
				     image->is.start + image->is.size) -
				     1);
	chunk = table_get(&image->chunks, start);
	if (!chunk) {
		uint64_t size = last - start + 1;

		chunk = malloc(sizeof(*chunk) + size);
		if (!chunk || table_put(&image->chunks, start, chunk)) {
			free(chunk);
			return -ENOMEM;
		}
		if (read_at(store->kcore.fd, chunk + 1, size,
			    segment->offset + (start - segment->address)))
			size = 0;
		*chunk = (struct perfaux_code){ start, size, chunk + 1,
						code_id(store->nr_ids++) };
	}
	*code = *chunk;
	return addr - start < chunk->size ? PERFAUX_OK : PERFAUX_NO_CODE;
}

static int file_code(const struct image *image, uint64_t offset, uint64_t addr,
		     struct perfaux_code *code)
{
	const struct elf_file *file = &image->file;

	for (size_t i = 0; i < file->segments.len; i++) {
		const struct segment *segment = &file->segments.at[i];
		uint64_t first = segment->offset / PAGE * PAGE;

		if (!segment->executable ||
		    offset - segment->offset >= segment->size ||
		    offset - first > addr)
			continue;
		*code = (struct perfaux_code){
			.start = addr - (offset - first),
			.size = segment->offset + segment->size - first,
			.bytes = file->bytes + first,
			.id = code_id(image->first_id + i),
		};
		return PERFAUX_OK;
	}
	return PERFAUX_NO_CODE;
}

int image_code(struct image *image, uint64_t start, uint64_t offset,
	       uint64_t addr, struct perfaux_code *code)
{
	int status = load(image);

	if (status != PERFAUX_OK)
		return status;
	if (!is_kernel_code(&image->is))
		return file_code(image, addr - start + offset, addr, code);
	pthread_mutex_lock(&image->store->lock);
	status = kernel_code(image, addr, code);
	pthread_mutex_unlock(&image->store->lock);
	return status;
}

static int load_kernel_symbols(struct image_store *store)
{
	struct symbols *symbols = &store->kernel_symbols;
	char path[PATH_MAX];
	uint64_t anchor;
	int ret = 0;

	if (kernel_dir(store) &&
	    !make_path(path, "%s/kallsyms", kernel_dir(store)))
		ret = symbols_from_kallsyms(symbols, path, &store->search.log);
	if (!ret && !symbols->list.len)
		ret = search_kernel_symbols(&store->search, symbols,
					    &store->kernel_id);
	anchor = symbols_address(symbols, store->anchor_name);
	if (anchor && store->anchor)
		store->kernel_slide = store->anchor - anchor;
	return ret;
}

static int load_user_symbols(struct image *image)
{
	const struct search *search = &image->store->search;
	struct elf_file debug = { 0 };
	char path[PATH_MAX];
	int ret;

	if (image->is.kind == IMAGE_ANONYMOUS)
		return make_path(path, "%s/tmp/perf-%u.map", search->root,
				 image->is.pid) ?
			       0 :
			       symbols_from_jit_map(&image->symbols, path,
						    &search->log);
	if (image->refusal)
		note(&search->log, "%s", image->refusal);
	if (!image->file.elf)
		return 0;
	ret = search_debug_file(search, &debug, &image->file, image->path,
				&image->file.build_id);
	if (!ret)
		ret = symbols_from_elf(&image->symbols, &image->file, &debug);
	elf_file_close(&debug);
	return ret;
}

/* Short of memory it gives no symbols, rather than the wrong ones. */
static const struct symbols *need_symbols(struct image *image)
{
	struct image_store *store = image->store;
	bool kernel = is_kernel_code(&image->is);
	struct symbols *symbols = kernel ? &store->kernel_symbols :
					   &image->symbols;
	bool *loaded = kernel ? &store->kernel_symbols_loaded :
				&image->symbols_loaded;

	if (likely(*loaded))
		return symbols;
	*loaded = !(kernel ? load_kernel_symbols(store) :
			     load_user_symbols(image));
	if (!*loaded) {
		symbols_free(symbols);
		*loaded = ++image->symbol_failures == MAX_SYMBOL_TRIES;
	}
	if (symbols->full)
		note(&store->search.log,
		     "%s: left out the symbols beyond the limit of %d MiB of names",
		     image->path, MAX_SYMBOL_NAMES >> 20);
	symbols_sort(symbols);
	return symbols;
}

static uint64_t linked_address(const struct elf_file *file, uint64_t offset)
{
	vec_for_each(segment, &file->segments) {
		if (offset - segment->offset < segment->size)
			return segment->address + (offset - segment->offset);
	}
	return UINT64_MAX;
}

void image_locate(struct image *image, uint64_t addr,
		  struct perfaux_location *location)
{
	const struct build_id *id = &image->is.build_id;
	const struct symbols *symbols;
	const struct symbol *symbol;

	location->path = image->path;
	location->file_offset =
		addr - location->map_start + location->map_offset;
	location->elf_address = UINT64_MAX;
	location->symbol = location->build_id = NULL;
	location->symbol_offset = 0;
	if (load(image) < 0)
		return;
	if (image->file.build_id.size)
		id = &image->file.build_id;
	if (id->size && !*image->hex)
		build_id_hex(id, image->hex);
	if (id->size)
		location->build_id = image->hex;

	symbols = need_symbols(image);
	if (image->file.elf) {
		addr = linked_address(&image->file, location->file_offset);
		location->elf_address = addr;
		location->file = image->file.bytes;
		location->file_size = image->file.size;
	} else if (image->is.kind == IMAGE_KERNEL) {
		addr -= image->store->kernel_slide;
	} else if (image->is.kind == IMAGE_MODULE &&
		   image->store->kernel_slide) {
		return; /* the symbols are another boot's */
	}
	symbol = symbols_find(symbols, addr);
	/* A module's addresses are not named after whatever lies below it. */
	if (!symbol ||
	    (image->is.kind == IMAGE_MODULE && symbol->start < image->is.start))
		return;
	location->symbol = symbol_name(symbols, symbol);
	location->symbol_offset = addr - symbol->start;
}
