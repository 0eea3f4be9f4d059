/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The parts of a report. Apart from the heading, they need a tree with weight. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "../profile/calltree.h"

/* Such as "31 samples of cycles:u", with no newline. */
void put_heading(FILE *out, const struct calltree *tree);
void put_hot_functions(FILE *out, const struct calltree *tree, size_t lines);
void put_hot_paths(FILE *out, const struct calltree *tree, size_t lines);

void put_flamegraph(FILE *out, const struct calltree *tree);

#endif
