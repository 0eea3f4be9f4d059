/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* A text file that appears whole or not at all. These die on an error. */
#ifndef PROFILE_OUTPUT_H
#define PROFILE_OUTPUT_H

#include "../input.h"

/* Before the work starts: refuses a @path that we could not or must not write. */
void output_check(const char *path, const char *input);

/* False, with a message, if a run that got no history would replace a file. */
bool output_allowed(const char *path, const struct input *in);

/* One at a time. "-" is standard output. */
FILE *output_open(const char *path);
/* Exits quietly if it was a pipe whose reader has gone. */
void output_close(FILE *out);

#endif
