/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Where to look for the files that a recording names. */
#ifndef IMAGE_SEARCH_H
#define IMAGE_SEARCH_H

#include "image/symbols.h"

struct search {
	const char *root; /* the symfs, or "" */
	char *caches[2]; /* build-ID caches, or NULL */
	struct logger log;
	bool live;
};

/* These return -ENOMEM when memory runs out. */
int search_init(struct search *search, const struct perfaux_opts *opts);
void search_free(struct search *search);

/*
 * Opens the binary that was at @path, with the build ID @id if that has a size.
 * Returns PERFAUX_OK, PERFAUX_NO_BINARY or PERFAUX_WRONG_BINARY. Sets @refusal if
 * it passes over a file that is over a limit.
 */
int search_binary(const struct search *search, struct elf_file *file,
		  const char *path, const struct build_id *id,
		  struct perfaux_error *refusal);

/* Opens a file with the symbols of @binary, which may be closed, or leaves it so. */
int search_debug_file(const struct search *search, struct elf_file *debug,
		      const struct elf_file *binary, const char *path,
		      const struct build_id *id);

/* Adds the symbols of the kernel with build ID @id, wherever it was loaded. */
int search_kernel_symbols(const struct search *search, struct symbols *symbols,
			  const struct build_id *id);

#endif
