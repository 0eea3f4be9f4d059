/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* An ELF file in memory. A zeroed one is closed. */
#ifndef IMAGE_ELF_FILE_H
#define IMAGE_ELF_FILE_H

#include <gelf.h>
#include "records/env.h"

struct segment {
	uint64_t address, offset, size; /* the part that is in the file */
	bool executable;
};

struct elf_file {
	Elf *elf;
	uint8_t *bytes;
	size_t size;
	bool mapped; /* a small file is copied instead */
	uint16_t machine;
	struct build_id build_id;
	VEC(struct segment) segments;
};

/*
 * Opens a regular file, or this process's vDSO for VDSO_PATH. Returns 0, -ENOEXEC
 * if it is not ELF, or another negative errno. Only -EFBIG, for a file that is
 * over a limit, sets @refusal.
 */
int elf_file_open(struct elf_file *file, const char *path,
		  struct perfaux_error *refusal);
void elf_file_close(struct elf_file *file);

/* The first section of that name, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name,
			  GElf_Shdr *header);

/* False for a file that has only another's debug information. */
bool elf_file_has_code(const struct elf_file *file);

/* Finds a GNU build ID among notes of this machine's byte order. */
void notes_build_id(struct build_id *id, const void *notes, size_t size,
		    size_t align);

#endif
