/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Whole reads and writes. They return 0 or a negative errno. */
#ifndef BASE_IO_H
#define BASE_IO_H

#include <stdint.h>
#include <stdio.h>

/* -ENODATA if the file ends first. */
int read_at(int fd, void *bytes, size_t size, uint64_t offset);
int write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/*
 * Returns a descriptor to read a regular file, and its @size unless that is NULL.
 * Anything else is left unopened, with -ENXIO: opening a FIFO or a device may
 * block, or do things.
 */
int open_regular(const char *path, uint64_t *size);
/* The same as a stream, or NULL with errno set. */
FILE *fopen_regular(const char *path);

/* Fills a buffer of PATH_MAX bytes, or gives -ENAMETOOLONG. */
__attribute__((format(printf, 2, 3))) int make_path(char *path, const char *fmt,
						    ...);

#endif
