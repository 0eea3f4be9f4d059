/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What a function's instructions tell about calls and frame records. */
#ifndef PROFILE_A64_H
#define PROFILE_A64_H

#include "elf_view.h"

#define A64_BR_X30 0xd61f03c0

/* An enum perfaux_branch_type. */
uint32_t a64_branch_type(uint32_t insn);

/* Whether the instruction before @offset is a call. */
bool a64_follows_call(const struct elf_view *elf, uint64_t offset);
/* Whether that is a direct call of the code at @function. */
bool a64_called(const struct elf_view *elf, uint64_t offset, uint64_t function);

/* Whether the kernel's signal trampoline, which never returns, is at @offset. */
bool a64_is_sigreturn(const struct elf_view *elf, uint64_t offset);
#define A64_SIGRETURN_SIZE 8

/* Whether X29 points to the running function's own frame record. */
enum frame_record {
	RECORD_UNSURE,
	RECORD_IN_PLACE,
	RECORD_ABSENT, /* so a frame-pointer callchain skips its caller */
};

/* For the function at @function, while it waits in the call before @offset. */
enum frame_record a64_record_in_call(const struct elf_view *elf,
				     uint64_t function, uint64_t offset);
/* The same, when it is about to run the instruction at @offset. */
enum frame_record a64_record_at(const struct elf_view *elf, uint64_t function,
				uint64_t offset);

#endif
