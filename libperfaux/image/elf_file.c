// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include "base/io.h"
#include "image/elf_file.h"
#include "records/cursor.h"

#define MAX_SECTIONS (1 << 20)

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

static void read_notes(struct elf_file *file, uint64_t offset, uint64_t size,
		       uint64_t align)
{
	size = present(file, offset, size);
	if (size)
		notes_build_id(&file->build_id, file->bytes + offset, size,
			       align == 8 ? 8 : 4);
}

static int read_segments(struct elf_file *file)
{
	GElf_Phdr phdr;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(file->elf, i, &phdr); i++) {
		struct segment segment = { phdr.p_vaddr, phdr.p_offset,
					   present(file, phdr.p_offset,
						   phdr.p_filesz),
					   phdr.p_flags & PF_X };

		if (phdr.p_type == PT_NOTE)
			read_notes(file, phdr.p_offset, phdr.p_filesz,
				   phdr.p_align);
		if (phdr.p_type == PT_LOAD && segment.size &&
		    !vec_push(&file->segments, segment))
			return -ENOMEM;
	}
	return 0;
}

/* A module has no segments. */
static void read_note_sections(struct elf_file *file)
{
	Elf_Scn *section = NULL;
	GElf_Shdr shdr;

	while (!file->build_id.size &&
	       (section = elf_nextscn(file->elf, section))) {
		if (gelf_getshdr(section, &shdr) && shdr.sh_type == SHT_NOTE)
			read_notes(file, shdr.sh_offset, shdr.sh_size,
				   shdr.sh_addralign);
	}
}

/* Private and writable, as libelf may convert what it is given in place. */
static int map_bytes(struct elf_file *file, int fd, uint64_t size)
{
	void *bytes;

	if (size < sizeof(Elf32_Ehdr) || size > PTRDIFF_MAX)
		return -ENOEXEC;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0),
		     fd, 0);
	if (bytes == MAP_FAILED)
		return -errno;
	file->bytes = bytes;
	file->size = size;
	return 0;
}

static int map_vdso(struct elf_file *file)
{
	const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	int ret;

	if (!vdso)
		return -ENOENT;
	/* Its section headers come last. */
	ret = map_bytes(file, -1,
			vdso->e_shoff +
				(size_t)vdso->e_shnum * vdso->e_shentsize);
	if (file->bytes)
		memcpy(file->bytes, vdso, file->size);
	return ret;
}

static int map_file(struct elf_file *file, const char *path)
{
	uint64_t size;
	int fd = open_regular(path, &size), ret;

	if (fd < 0)
		return fd;
	ret = map_bytes(file, fd, size);
	close(fd);
	return ret;
}

static int read_headers(struct elf_file *file)
{
	size_t nr_sections;
	GElf_Ehdr ehdr;
	int ret;

	elf_version(EV_CURRENT);
	errno = 0;
	file->elf = elf_memory((char *)file->bytes, file->size);
	if (!file->elf && errno == ENOMEM)
		return -ENOMEM;
	if (!file->elf || !gelf_getehdr(file->elf, &ehdr) ||
	    elf_getshdrnum(file->elf, &nr_sections) ||
	    nr_sections > MAX_SECTIONS)
		return -ENOEXEC;
	file->machine = ehdr.e_machine;
	ret = read_segments(file);
	read_note_sections(file);
	return errno == ENOMEM ? -ENOMEM : ret;
}

int elf_file_open(struct elf_file *file, const char *path)
{
	int ret;

	memset(file, 0, sizeof(*file));
	ret = strcmp(path, VDSO_PATH) ? map_file(file, path) : map_vdso(file);
	if (!ret)
		ret = read_headers(file);
	if (ret)
		elf_file_close(file);
	return ret;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->bytes)
		munmap(file->bytes, file->size);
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
