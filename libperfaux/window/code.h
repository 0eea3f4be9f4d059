/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Finds the code that trace ran, for the decoder. */
#ifndef WINDOW_CODE_H
#define WINDOW_CODE_H

#include "window/window.h"

struct code_finder {
	perfaux_code_fn *fallback; /* the caller's, for code in no file */
	void *arg;
	bool out_of_memory; /* sticky, since the decoder only hears "no code" */
};

/*
 * Does the work of a perfaux_code_fn for @addr in @map, which is NULL if nothing
 * is mapped there.
 */
int code_lookup(struct code_finder *finder, const struct mapping *map,
		const struct perfaux_context *context, uint32_t pid,
		uint64_t addr, struct perfaux_code *code);

/* Why there was no code at @addr. */
struct reason code_explain(const struct space *space,
			   const struct space *kernel, uint64_t addr);

#endif
