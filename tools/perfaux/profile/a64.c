// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <perfaux.h>
#include "a64.h"

#define MAX_PATHS 32
#define MAX_PATH_LENGTH 128
#define MAX_FUNCTION_SIZE (1 << 20)

static int64_t signed_field(uint32_t insn, int low, int bits)
{
	int64_t field = insn >> low & ((1U << bits) - 1);

	return field - (field >> (bits - 1) << bits);
}

uint32_t a64_branch_type(uint32_t insn)
{
	if ((insn & 0x7c000000) == 0x14000000)
		return insn >> 31 ? PERFAUX_BRANCH_CALL : PERFAUX_BRANCH_JUMP;
	/* B.cond; CBZ, CBNZ, TBZ and TBNZ. */
	if (insn >> 24 == 0x54 || (insn & 0x7c000000) == 0x34000000)
		return PERFAUX_BRANCH_COND;
	/* With or without pointer authentication. */
	switch (insn >> 16 & 0xfeff) {
	case 0xd61f:
		return PERFAUX_BRANCH_IND_JUMP;
	case 0xd63f:
		return PERFAUX_BRANCH_IND_CALL;
	case 0xd65f:
		return PERFAUX_BRANCH_RETURN;
	default:
		return PERFAUX_BRANCH_NONE;
	}
}

static uint64_t direct_target(uint32_t insn, uint64_t offset)
{
	if (a64_branch_type(insn) != PERFAUX_BRANCH_COND)
		return offset + 4 * signed_field(insn, 0, 26);
	if ((insn & 0x7e000000) == 0x36000000) /* TBZ and TBNZ */
		return offset + 4 * signed_field(insn, 5, 14);
	return offset + 4 * signed_field(insn, 5, 19);
}

static bool is_call(uint32_t insn)
{
	uint32_t type = a64_branch_type(insn);

	return type == PERFAUX_BRANCH_CALL || type == PERFAUX_BRANCH_IND_CALL;
}

bool a64_follows_call(const struct elf_view *elf, uint64_t offset)
{
	return is_call(elf_view_a64(elf, offset - 4));
}

bool a64_called(const struct elf_view *elf, uint64_t offset, uint64_t function)
{
	uint32_t insn = elf_view_a64(elf, offset - 4);

	return a64_branch_type(insn) == PERFAUX_BRANCH_CALL &&
	       direct_target(insn, offset - 4) == function;
}

/* MOV X8, #__NR_rt_sigreturn and SVC #0, which is how every unwinder knows it. */
bool a64_is_sigreturn(const struct elf_view *elf, uint64_t offset)
{
	return elf_view_a64(elf, offset) == 0xd2801168 &&
	       elf_view_a64(elf, offset + 4) == 0xd4000001;
}

/* STP X29, X30, [SP, #n], with or without writeback. */
static bool stores_record(uint32_t insn)
{
	return (insn & 0xff407fff) == 0xa9007bfd;
}

/* LDP X29, X30, [SP...], in any addressing mode. */
static bool loads_record(uint32_t insn)
{
	return (insn & 0xfe407fff) == 0xa8407bfd;
}

/* ADD X29, SP, #n, which MOV X29, SP is too. */
static bool sets_frame_pointer(uint32_t insn)
{
	return (insn & 0xffc003ff) == 0x910003fd;
}

/*
 * A function has saved LR before any call, so one that makes a record has it by
 * then. Code without frame pointers may also save both registers, and keep some
 * other address of its stack in X29.
 */
enum frame_record a64_record_in_call(const struct elf_view *elf,
				     uint64_t function, uint64_t offset)
{
	int64_t record = -1; /* its distance from SP */

	if (offset - function > MAX_FUNCTION_SIZE)
		return RECORD_UNSURE;
	for (uint64_t at = function; at < offset; at += 4) {
		uint32_t insn = elf_view_a64(elf, at);
		bool writeback = insn >> 23 & 1;

		if (stores_record(insn))
			record = writeback ? 0 : 8 * signed_field(insn, 15, 7);
		else if (sets_frame_pointer(insn))
			return record == (insn >> 10 & 0xfff) ?
				       RECORD_IN_PLACE :
				       RECORD_UNSURE;
	}
	return RECORD_UNSURE;
}

/*
 * All paths from an instruction agree about the frame, so any path will do that
 * comes to a prologue, an epilogue, a call or a return.
 */
enum frame_record a64_record_at(const struct elf_view *elf, uint64_t function,
				uint64_t offset)
{
	uint64_t paths[MAX_PATHS] = { offset };
	size_t nr_paths = 1;

	for (size_t path = 0; path < nr_paths; path++) {
		uint64_t at = paths[path];

		for (int i = 0; i < MAX_PATH_LENGTH; i++) {
			uint32_t insn = elf_view_a64(elf, at);
			uint32_t type = a64_branch_type(insn);

			if (loads_record(insn) || is_call(insn))
				return a64_record_in_call(elf, function,
							  offset);
			if (sets_frame_pointer(insn) ||
			    type == PERFAUX_BRANCH_RETURN)
				return RECORD_ABSENT;
			/* After BRK or BR comes unrelated code. */
			if (!insn || insn >> 21 == 0x6a1 ||
			    type == PERFAUX_BRANCH_IND_JUMP)
				break;
			if (type == PERFAUX_BRANCH_COND && nr_paths < MAX_PATHS)
				paths[nr_paths++] = direct_target(insn, at);
			at = type == PERFAUX_BRANCH_JUMP ?
				     direct_target(insn, at) :
				     at + 4;
		}
	}
	return RECORD_UNSURE;
}
