/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Opens what a recording's name stands for: a file, a folder of them, or a pipe. */
#ifndef PERFDATA_INPUTS_H
#define PERFDATA_INPUTS_H

#include "perfdata/part.h"

struct input {
	struct part part;
	uint64_t time; /* of its latest record */
	bool ended;
};

/* Zero it first. */
struct inputs {
	VEC(struct input *) list; /* the first has the header */
	struct block_pool pool;
	uint64_t size; /* of those that are files */
};

/* Sets @env's .kcore_dir if there is one. Free @inputs even if this fails. */
int inputs_open(struct inputs *inputs, const char *path, struct env *env,
		struct perfaux_error *err);

/* Put all their blocks first. */
void inputs_free(struct inputs *inputs);

#endif
