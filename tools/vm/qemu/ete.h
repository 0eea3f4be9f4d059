/*
 * Arm self-hosted trace (FEAT_ETE, FEAT_TRBE, FEAT_TRF): what the rest of
 * the CPU sees of it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TARGET_ARM_ETE_H
#define TARGET_ARM_ETE_H

#include "cpu.h"

/* The instructions that the trace reports with an atom ("P0 instructions") */
typedef enum ETEBranch {
    ETE_BRANCH_NOT_TAKEN,
    ETE_BRANCH_DIRECT,
    ETE_BRANCH_INDIRECT,
    ETE_BRANCH_ISB,
    ETE_BRANCH_ERET,
} ETEBranch;

#if defined(TARGET_AARCH64) && defined(CONFIG_TCG) && !defined(CONFIG_USER_ONLY)

void ete_add_properties(ARMCPU *cpu);

/* Create the trace unit and the trace buffer, if the "ete" property is set. */
bool ete_realize(ARMCPU *cpu, Error **errp);
void ete_finalize(ARMCPU *cpu);

/* Lose all trace state, as a reset or a power-down does. */
void ete_reset(ARMCPU *cpu);

/* Return true if AArch64 code that runs at @el is traced. */
bool ete_tracing(CPUARMState *env, int el);

/* Call after changing anything that ete_tracing() depends on. */
void ete_update(ARMCPU *cpu);

/* Call when taking an exception, while the PC is still its return address. */
void ete_exception(ARMCPU *cpu);

#else

static inline void ete_add_properties(ARMCPU *cpu) {}
static inline bool ete_realize(ARMCPU *cpu, Error **errp) { return true; }
static inline void ete_finalize(ARMCPU *cpu) {}
static inline void ete_reset(ARMCPU *cpu) {}
static inline bool ete_tracing(CPUARMState *env, int el) { return false; }
static inline void ete_update(ARMCPU *cpu) {}
static inline void ete_exception(ARMCPU *cpu) {}

#endif

#endif /* TARGET_ARM_ETE_H */
