/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The options of perfaux record, which perfaux doctor takes too. */
#ifndef RECORD_OPTIONS_H
#define RECORD_OPTIONS_H

#include "cli.h"

struct record_options {
	struct perfaux_record_opts record;
	const char *buildid_dir;
	bool quiet;
};

/* Dies on a bad option. With no target, it leaves a command with no .argv. */
void record_options_parse(struct record_options *options, int argc,
			  char **argv);

/* Such as "AUX sampling". */
const char *mode_text(uint32_t mode);

#endif
