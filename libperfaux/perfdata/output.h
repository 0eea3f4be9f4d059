/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A new file or folder that takes its name only when it is told to. */
#ifndef PERFDATA_OUTPUT_H
#define PERFDATA_OUTPUT_H

#include <limits.h>
#include "base/base.h"

struct output {
	int fd; /* of the file, or of "data" in the folder */
	bool folder;
	bool named;
	char path[PATH_MAX];
	char temp[PATH_MAX]; /* empty while the file has no name at all */
};

int output_open(struct output *output, const char *path, bool folder,
		struct perfaux_error *err);
/* What had the name is replaced or, with @keep_old, becomes PATH.old. */
int output_name(struct output *output, bool keep_old,
		struct perfaux_error *err);
/* Where the file or folder is now. */
const char *output_location(const struct output *output);
/* Removes it, unless it has its name. */
void output_close(struct output *output);

#endif
