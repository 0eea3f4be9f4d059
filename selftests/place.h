/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an NMI interrupted, going by its kernel callchain. This is how a test
 * of a race shows that the race took place.
 */
#ifndef PERF_AUX_PLACE_H
#define PERF_AUX_PLACE_H

#include "session.h"

enum place {
	IN_TIMER,
	IN_SNAPSHOT,
	IN_PAUSE_OR_RESUME,
	IN_RESTART,
	IN_SINK_IRQ,
	IN_CPU_PM,
	NR_PLACES,
};

/* Call it before harness_run(). */
void places_init(void);

/* Skips the test unless CYCLES events overflow in NMI context. */
void need_nmi(void);

/* Call need_nmi() first. */
bool landed(const struct sample *sample, enum place place);

#endif
