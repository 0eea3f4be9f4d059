/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Which of a recording's binaries a profile is for. */
#ifndef PROFILE_TARGET_H
#define PROFILE_TARGET_H

#include "../input.h"
#include "formats.h"

struct target {
	const char *name; /* from --binary, or NULL */
	struct elf_view elf; /* if that is a file on this machine */
};

void target_init(struct target *target, const char *name);
bool target_may_be(const struct target *target, const struct binary *binary);

/*
 * Says how many branches each binary has, and returns the target; or NULL if no
 * binary has any. Dies if the name fits none of them, or more than one.
 */
struct binary *target_choose(const struct target *target,
			     const struct places *places,
			     const struct counts *counts,
			     const struct input *in);

#endif
