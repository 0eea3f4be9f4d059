// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <limits.h>
#include <string.h>
#include "base/io.h"
#include "image/kernel.h"

#define CHUNK (1 << 20) /* text is read in these */

void kernel_free(struct kernel *kernel)
{
	kcore_close(&kernel->kcore);
	symbols_free(&kernel->symbols);
}

void kernel_text_free(struct kernel_text *text)
{
	table_free_with_values(&text->chunks);
	kernel_file_free(&text->file);
}

/* Where the kernel's kcore and kallsyms are, or NULL. */
static const char *kernel_dir(const struct env *env)
{
	return env->live ? "/proc" : env->kcore_dir;
}

int kernel_open_text(struct kernel *kernel, const struct env *env)
{
	if (!kernel->kcore_tried) {
		kernel->kcore_error =
			kernel_dir(env) ?
				kcore_open(&kernel->kcore, kernel_dir(env)) :
				-ENOENT;
		kernel->kcore_tried = kernel->kcore_error != -ENOMEM;
	}
	return kernel->kcore.fd < 0 ? kernel->kcore_error : 0;
}

static int read_chunk(struct kernel *kernel, struct binaries *all,
		      struct kernel_text *text, const struct segment *segment,
		      uint64_t start, uint64_t size)
{
	struct perfaux_code *chunk;

	if (kernel->kcore_error)
		return kernel->kcore_error;
	chunk = malloc(sizeof(*chunk) + size);
	if (!chunk)
		return -ENOMEM;
	if (read_at(kernel->kcore.fd, chunk + 1, size,
		    segment->offset + (start - segment->address)))
		size = 0;
	*chunk = (struct perfaux_code){ start, size, chunk + 1,
					binaries_new_code_ids(all, 1) };
	kernel->kcore_error = kcore_check_unchanged(&kernel->kcore);
	if (kernel->kcore_error || !chunk->id ||
	    table_put(&text->chunks, start, chunk)) {
		free(chunk);
		return kernel->kcore_error ?: -ENOMEM;
	}
	return 0;
}

int kernel_read_code(struct kernel *kernel, struct binaries *all,
		     struct kernel_text *text, uint64_t addr,
		     struct perfaux_code *code)
{
	const struct segment *segment = kcore_find(&kernel->kcore, addr);
	uint64_t start = addr / CHUNK * CHUNK, last = start + (CHUNK - 1);

	if (!segment || addr - text->start >= text->size)
		return PERFAUX_NO_CODE;
	start = max_u64(start, max_u64(segment->address, text->start));
	last = min_u64(last, min_u64(segment->address + segment->size,
				     text->start + text->size) -
				     1);
	if (!table_get(&text->chunks, start)) {
		int ret = read_chunk(kernel, all, text, segment, start,
				     last - start + 1);

		if (ret)
			return ret;
	}
	*code = *(struct perfaux_code *)table_get(&text->chunks, start);
	return addr - start < code->size ? PERFAUX_OK : PERFAUX_NO_CODE;
}

int kernel_load_symbols(struct kernel *kernel, const struct env *env,
			struct search *search)
{
	struct symbols *symbols = &kernel->symbols;
	char path[PATH_MAX];
	uint64_t anchor;
	int ret = 0;

	if (kernel->symbols_loaded)
		return 0;
	/* Once the folder's text has changed, its names are another kernel's too. */
	if (kernel_dir(env) && !kcore_check_unchanged(&kernel->kcore) &&
	    !make_path(path, "%s/kallsyms", kernel_dir(env)))
		ret = symbols_from_kallsyms(symbols, path, &search->log);
	if (!ret && !symbols->list.len)
		ret = search_kernel_symbols(search, symbols, &kernel->id);
	if (ret) {
		symbols_free(symbols);
		return ret;
	}
	anchor = symbols_address(symbols, kernel->anchor_name);
	if (anchor && kernel->anchor)
		kernel->slide = kernel->anchor - anchor;
	symbols_finish(symbols, KERNEL_PATH, &search->log);
	kernel->symbols_loaded = true;
	return 0;
}

/* Another boot's symbols can be moved to fit the kernel, but not its modules. */
static bool symbols_fit(const struct kernel *kernel, const struct env *env,
			const char *path)
{
	if (kernel_dir(env) && !kcore_check_unchanged(&kernel->kcore))
		return true;
	return !strcmp(path, KERNEL_PATH) && kernel->anchor &&
	       *kernel->anchor_name;
}

void kernel_find_file(const struct kernel *kernel, const struct env *env,
		      struct binaries *all, struct kernel_text *text,
		      const char *path, const struct build_id *id)
{
	const struct loaded_symbols loaded = { &kernel->symbols, kernel->slide,
					       text->start, text->size };
	struct kernel_file *file = &text->file;
	int ret;

	if (!id->size || !symbols_fit(kernel, env, path))
		return;
	ret = search_kernel_file(&all->search, &file->elf, path, id);
	if (!ret && file->elf.elf)
		ret = kernel_file_place(file, &loaded) ?:
			      file_copy_keep(&file->elf.copy, &all->pool);
	if (ret || !file->sections.len)
		kernel_file_free(file);
}
