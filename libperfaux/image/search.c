// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <limits.h>
#include <string.h>
#include "base/io.h"
#include "image/build_id.h"
#include "image/search.h"

#define DEBUG_DIR "/usr/lib/debug"

int search_init(struct search *search, const struct perfaux_opts *opts)
{
	char path[PATH_MAX];

	*search = (struct search){ .root = opts->symfs ? opts->symfs : "",
				   .log = { opts->log, opts->arg } };
	if (!build_id_cache_dir(path, opts->buildid_dir) &&
	    !(search->caches[0] = strdup(path)))
		return -ENOMEM;
	if (*search->root && !make_path(path, "%s/.debug", search->root) &&
	    !(search->caches[1] = strdup(path)))
		return -ENOMEM;
	return 0;
}

void search_free(struct search *search)
{
	for (size_t i = 0; i < ARRAY_SIZE(search->caches); i++)
		free(search->caches[i]);
}

/* One search. It is over once .status is PERFAUX_OK or an error. */
struct quest {
	struct elf_file *file;
	const struct build_id *id;
	bool (*suits)(const struct elf_file *file);
	int status;
	struct perfaux_error *refusal;
	char path[PATH_MAX];
};

/* Tries .path, unless @path_error says that it could not be made. */
static void consider(struct quest *quest, int path_error)
{
	int ret;

	if (quest->status <= PERFAUX_OK || path_error)
		return;
	ret = elf_file_open(quest->file, quest->path, quest->refusal);
	if (ret == -ENOMEM)
		quest->status = ret;
	if (ret)
		return;
	if (quest->id->size &&
	    !build_id_equal(quest->id, &quest->file->build_id))
		quest->status = PERFAUX_WRONG_BINARY;
	else if (quest->suits(quest->file))
		quest->status = PERFAUX_OK;
	if (quest->status != PERFAUX_OK)
		elf_file_close(quest->file);
}

#define consider_path(quest, ...) \
	consider(quest, make_path((quest)->path, __VA_ARGS__))

/* An ID of 16 or 8 bytes that the recording padded is filed by its real size. */
static void consider_id(struct quest *quest, const char *dir,
			const char *suffix)
{
	static const uint8_t sizes[] = { 16, 8 };
	struct build_id id = *quest->id;

	consider(quest, build_id_path(quest->path, dir, &id, suffix));
	for (size_t i = 0; i < ARRAY_SIZE(sizes) && sizes[i] < id.size; i++) {
		id.size = sizes[i];
		if (build_id_equal(&id, quest->id))
			consider(quest,
				 build_id_path(quest->path, dir, &id, suffix));
	}
}

static void consider_caches(struct quest *quest, const struct search *search,
			    const char *suffix)
{
	for (size_t i = 0; i < ARRAY_SIZE(search->caches); i++) {
		if (search->caches[i])
			consider_id(quest, search->caches[i], suffix);
	}
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* For a file that is no sign of a mistake if it is another. */
static void consider_guess(struct quest *quest, int path_error)
{
	int before = quest->status;

	consider(quest, quest->id->size ? path_error : -ENOENT);
	if (quest->status == PERFAUX_WRONG_BINARY)
		quest->status = before;
}

int search_binary(const struct search *search, struct elf_file *file,
		  const char *path, const struct build_id *id,
		  struct perfaux_error *refusal)
{
	struct quest quest = {
		file, id, elf_file_has_code, PERFAUX_NO_BINARY, refusal, ""
	};
	bool vdso = !strcmp(path, VDSO_PATH);

	if (vdso && search->live)
		consider_path(&quest, VDSO_PATH);
	consider_caches(&quest, search, vdso ? "/vdso" : "/elf");
	consider_caches(&quest, search, ""); /* as perf kept it before 4.8 */
	if (*search->root || *path == '/')
		consider_path(&quest, "%s/%s", search->root,
			      path + (*path == '/'));
	if (vdso)
		consider_guess(&quest, make_path(quest.path, VDSO_PATH));
	else if (*search->root)
		consider_guess(&quest,
			       make_path(quest.path, "%s/%s", search->root,
					 base_name(path)));
	return quest.status;
}

static bool has_symtab(const struct elf_file *file)
{
	GElf_Shdr shdr;

	return elf_file_section(file, ".symtab", &shdr) &&
	       shdr.sh_type == SHT_SYMTAB;
}

static const char *debug_link(const struct elf_file *binary)
{
	GElf_Shdr shdr;
	Elf_Scn *section = elf_file_section(binary, ".gnu_debuglink", &shdr);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf && memchr(data->d_buf, 0, data->d_size) ?
		       data->d_buf :
		       NULL;
}

/* Symbols can be done without, so only a lack of memory is an error. */
static int end_symbol_quest(const struct quest *quest,
			    const struct search *search)
{
	if (quest->status > PERFAUX_OK && quest->refusal->code)
		note(&search->log, "%s", quest->refusal->message);
	return quest->status < 0 ? quest->status : 0;
}

int search_debug_file(const struct search *search, struct elf_file *debug,
		      const struct elf_file *binary, const char *path,
		      const struct build_id *id)
{
	struct perfaux_error refusal = { 0 };
	struct quest quest = { debug,	 id, has_symtab, PERFAUX_NO_BINARY,
			       &refusal, "" };
	const char *link = debug_link(binary), *root = search->root;
	int dir_len = base_name(path) - path;
	char dir[PATH_MAX];

	if (!id->size || has_symtab(binary))
		return 0;
	consider_caches(&quest, search, "/debug");
	if (!make_path(dir, "%s" DEBUG_DIR, root))
		consider_id(&quest, dir, ".debug");
	if (link) {
		consider_path(&quest, "%s%.*s%s", root, dir_len, path, link);
		consider_path(&quest, "%s%.*s.debug/%s", root, dir_len, path,
			      link);
		consider_path(&quest, "%s" DEBUG_DIR "%.*s%s", root, dir_len,
			      path, link);
	}
	consider_path(&quest, "%s" DEBUG_DIR "%s.debug", root, path);
	consider_path(&quest, "%s" DEBUG_DIR "%s", root, path);
	/* The cache may hold a stripped copy of what the symfs has whole. */
	if (*root || *path == '/')
		consider_path(&quest, "%s/%s", root, path + (*path == '/'));
	return end_symbol_quest(&quest, search);
}

int search_kernel_symbols(const struct search *search, struct symbols *symbols,
			  const struct build_id *id)
{
	struct elf_file vmlinux = { 0 };
	struct perfaux_error refusal = { 0 };
	struct quest quest = { &vmlinux,	  id,	    has_symtab,
			       PERFAUX_NO_BINARY, &refusal, "" };
	struct build_id running;
	int ret = 0;

	if (!id->size)
		return 0;
	if (!build_id_read(&running, KERNEL_PATH) &&
	    build_id_equal(id, &running))
		ret = symbols_from_kallsyms(symbols, "/proc/kallsyms",
					    &search->log);
	for (size_t i = 0; i < ARRAY_SIZE(search->caches); i++) {
		if (!ret && !symbols->list.len && search->caches[i] &&
		    !build_id_path(quest.path, search->caches[i], id,
				   "/kallsyms"))
			ret = symbols_from_kallsyms(symbols, quest.path,
						    &search->log);
	}
	if (ret || symbols->list.len)
		return ret;
	consider_caches(&quest, search, "/elf");
	consider_path(&quest, "%s/vmlinux", search->root);
	if (quest.status != PERFAUX_OK)
		return end_symbol_quest(&quest, search);
	ret = symbols_from_vmlinux(symbols, &vmlinux);
	elf_file_close(&vmlinux);
	return ret;
}
