// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include "base/io.h"
#include "image/elf_file.h"
#include "records/cursor.h"

#define MAX_FILE_SIZE (64ULL << 30)
#define MAX_SEGMENTS 4096
#define MAX_SECTIONS (1 << 18)
#define MAX_SYMBOLS (1 << 24) /* in one table */
#define MAX_NOTES (16 << 20) /* bytes that are searched for a build ID */
/* A JIT leaves more small files than a process can map. */
#define MAX_COPIED (16 << 10)

/* A file that is being opened. */
struct opening {
	struct elf_file *file;
	const char *path;
	struct perfaux_error *refusal;
	uint64_t notes_read;
};

void notes_build_id(struct build_id *id, const void *notes, size_t size,
		    size_t align)
{
	struct cursor c = cursor_over(notes, size);

	while (cursor_left(&c) && !id->size) {
		uint32_t name_size = take_u32(&c), size_of_id = take_u32(&c);
		uint32_t type = take_u32(&c);
		const void *name = take(&c, 1, name_size), *bytes;

		take(&c, 1, (cursor_left(&c) - size) % align);
		bytes = take(&c, 1, size_of_id);
		if (c.overrun)
			return;
		take(&c, 1, (cursor_left(&c) - size) % align);
		if (type != NT_GNU_BUILD_ID ||
		    name_size != sizeof(ELF_NOTE_GNU) ||
		    memcmp(name, ELF_NOTE_GNU, name_size) != 0)
			continue;
		id->size = min_u64(size_of_id, sizeof(id->bytes));
		memcpy(id->bytes, bytes, id->size);
	}
}

/* How much of this stretch is in the file. */
static uint64_t present(const struct elf_file *file, uint64_t offset,
			uint64_t size)
{
	return offset < file->size ? min_u64(size, file->size - offset) : 0;
}

static int check_limit(const struct opening *o, uint64_t offset, uint64_t count,
		       uint64_t limit, const char *what)
{
	if (count <= limit)
		return 0;
	return fail(o->refusal, -EFBIG,
		    "%s: offset %" PRIu64 ": over the limit of %" PRIu64 " %s",
		    o->path, offset, limit, what);
}

static void read_notes(struct opening *o, uint64_t offset, uint64_t size,
		       uint64_t align)
{
	struct elf_file *file = o->file;

	size = min_u64(present(file, offset, size), MAX_NOTES - o->notes_read);
	o->notes_read += size;
	if (size)
		notes_build_id(&file->build_id, file->bytes + offset, size,
			       align == 8 ? 8 : 4);
}

static int read_segments(struct opening *o)
{
	struct elf_file *file = o->file;
	GElf_Phdr phdr;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &phdr);
	     i++) {
		struct segment segment = { phdr.p_vaddr, phdr.p_offset,
					   present(file, phdr.p_offset,
						   phdr.p_filesz),
					   phdr.p_flags & PF_X };

		if (phdr.p_type == PT_NOTE)
			read_notes(o, phdr.p_offset, phdr.p_filesz,
				   phdr.p_align);
		if (phdr.p_type == PT_LOAD && segment.size &&
		    !vec_push(&file->segments, segment))
			return -ENOMEM;
	}
	return 0;
}

static int read_sections(struct opening *o)
{
	Elf *elf = o->file->elf;
	size_t symbol_size = gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
	Elf_Scn *section = NULL;
	GElf_Shdr shdr;
	int ret = 0;

	while (!ret && (section = elf_nextscn(elf, section))) {
		if (!gelf_getshdr(section, &shdr))
			continue;
		/* A module has no segments. */
		if (shdr.sh_type == SHT_NOTE)
			read_notes(o, shdr.sh_offset, shdr.sh_size,
				   shdr.sh_addralign);
		if (shdr.sh_type == SHT_SYMTAB || shdr.sh_type == SHT_DYNSYM)
			ret = check_limit(o, shdr.sh_offset,
					  present(o->file, shdr.sh_offset,
						  shdr.sh_size) /
						  symbol_size,
					  MAX_SYMBOLS, "symbols");
	}
	return ret;
}

static int allocate(struct elf_file *file, size_t size)
{
	file->bytes = malloc(size);
	file->size = size;
	return file->bytes ? 0 : -ENOMEM;
}

static int load_vdso(struct elf_file *file)
{
	const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!vdso)
		return -ENOENT;
	/* Its section headers come last. */
	if (allocate(file,
		     vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize))
		return -ENOMEM;
	memcpy(file->bytes, vdso, file->size);
	return 0;
}

static int load_bytes(struct elf_file *file, int fd, uint64_t size)
{
	void *bytes;

	if (size < sizeof(Elf32_Ehdr) || size > PTRDIFF_MAX)
		return -ENOEXEC;
	if (size <= MAX_COPIED)
		return allocate(file, size) ?:
					      read_at(fd, file->bytes, size, 0);
	/* Private and writable, as libelf may convert what it is given in place. */
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_NORESERVE, fd, 0);
	if (bytes == MAP_FAILED)
		return -errno;
	file->bytes = bytes;
	file->size = size;
	file->mapped = true;
	return 0;
}

static int load_file(struct opening *o)
{
	uint64_t size;
	int fd = open_regular(o->path, &size), ret;

	if (fd < 0)
		return fd;
	ret = check_limit(o, MAX_FILE_SIZE, size, MAX_FILE_SIZE,
			  "bytes in a binary");
	if (!ret)
		ret = load_bytes(o->file, fd, size);
	close(fd);
	return ret;
}

/* A number in the file's byte order, or 0 if it is not all there. */
static uint64_t number_at(const struct elf_file *file, uint64_t offset,
			  size_t size)
{
	bool big = file->bytes[EI_DATA] == ELFDATA2MSB;
	uint64_t number = 0;

	if (present(file, offset, size) < size)
		return 0;
	for (size_t i = 0; i < size; i++)
		number = number << 8 |
			 file->bytes[offset + (big ? i : size - 1 - i)];
	return number;
}

#define FIELD_OF(file, base, type, field)               \
	number_at(file, (base) + offsetof(type, field), \
		  sizeof(((type *)0)->field))
#define FIELD(file, base, type, field)                       \
	((file)->bytes[EI_CLASS] == ELFCLASS32 ?             \
		 FIELD_OF(file, base, Elf32_##type, field) : \
		 FIELD_OF(file, base, Elf64_##type, field))

/* libelf allocates for every section as it opens a file, so this comes first. */
static int check_counts(const struct opening *o)
{
	const struct elf_file *file = o->file;
	uint64_t table = FIELD(file, 0, Ehdr, e_shoff);
	uint64_t nr_sections = FIELD(file, 0, Ehdr, e_shnum);

	if (memcmp(file->bytes, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	if (table && !nr_sections)
		nr_sections = FIELD(file, table, Shdr, sh_size);
	return check_limit(o, table, nr_sections, MAX_SECTIONS, "sections") ?:
		       check_limit(o, FIELD(file, 0, Ehdr, e_phoff),
				   FIELD(file, 0, Ehdr, e_phnum), MAX_SEGMENTS,
				   "segments");
}

static int read_headers(struct opening *o)
{
	struct elf_file *file = o->file;
	GElf_Ehdr ehdr;
	int ret = check_counts(o);

	if (ret)
		return ret;
	elf_version(EV_CURRENT);
	errno = 0;
	file->elf = elf_memory((char *)file->bytes, file->size);
	if (!file->elf && errno == ENOMEM)
		return -ENOMEM;
	if (!file->elf || !gelf_getehdr(file->elf, &ehdr))
		return -ENOEXEC;
	file->machine = ehdr.e_machine;
	ret = read_segments(o) ?: read_sections(o);
	return errno == ENOMEM ? -ENOMEM : ret;
}

int elf_file_open(struct elf_file *file, const char *path,
		  struct perfaux_error *refusal)
{
	struct opening o = { .file = file, .path = path, .refusal = refusal };
	int ret;

	memset(file, 0, sizeof(*file));
	ret = strcmp(path, VDSO_PATH) ? load_file(&o) : load_vdso(file);
	if (!ret)
		ret = read_headers(&o);
	if (ret)
		elf_file_close(file);
	return ret;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->mapped)
		munmap(file->bytes, file->size);
	else
		free(file->bytes);
	vec_free(&file->segments);
	memset(file, 0, sizeof(*file));
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name,
			  GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (!file->elf || elf_getshdrstrndx(file->elf, &names))
		return NULL;
	while ((section = elf_nextscn(file->elf, section))) {
		const char *its =
			gelf_getshdr(section, header) ?
				elf_strptr(file->elf, names, header->sh_name) :
				NULL;

		if (its && !strcmp(its, name))
			break;
	}
	return section;
}

bool elf_file_has_code(const struct elf_file *file)
{
	GElf_Shdr text;

	return !elf_file_section(file, ".text", &text) ||
	       text.sh_type != SHT_NOBITS;
}
