/*
 * Arm Trace Buffer Extension (FEAT_TRBE)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TARGET_ARM_TRBE_H
#define TARGET_ARM_TRBE_H

#include "cpu.h"

/* The largest TRBIDR_EL1.Align: 2 KiB */
#define TRBE_MAX_ALIGN 11

typedef struct TRBEState {
    ARMCPU *cpu;

    uint64_t limitr;
    uint64_t ptr;
    uint64_t baser;
    uint64_t sr;
    uint64_t mar;
    uint64_t trg;

    /* Where the last write ended: legal to restart from, aligned or not */
    uint64_t restart_ptr;

    /* The translation of the page that was last written */
    bool page_valid;
    vaddr page_va;
    hwaddr page_pa;
    MemTxAttrs page_attrs;

    /* Fault injection */
    uint64_t num_enables;
    bool fault_armed;
    uint32_t bytes_until_fault;

    /* Called just before the unit is enabled or disabled */
    void (*enable_hook)(void *opaque, bool enable);
    void *opaque;
} TRBEState;

/* Define the system registers. */
void trbe_init(TRBEState *trbe, ARMCPU *cpu,
               void (*enable_hook)(void *opaque, bool enable), void *opaque);
void trbe_reset(TRBEState *trbe);

/* Return true if trace would be written to memory, rather than discarded. */
bool trbe_running(const TRBEState *trbe);

/* Accept trace.  This may raise the interrupt, so I/O must be allowed. */
void trbe_write(TRBEState *trbe, const uint8_t *data, size_t len);

/* Report an abort in place of the write that follows @bytes more bytes. */
void trbe_arm_fault(TRBEState *trbe, uint32_t bytes);

#endif /* TARGET_ARM_TRBE_H */
