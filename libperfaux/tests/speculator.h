/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Rewrites a run's trace as a core that speculates might have written it. */
#ifndef TESTS_SPECULATOR_H
#define TESTS_SPECULATOR_H

#include "decoding.h"

/* @unit's TRCIDR8 must be from 8 to 127. Cycle counts are left out. */
byte_vec speculate(const byte_vec *trace, const struct perfaux_unit *unit,
		   uint64_t seed);

#endif
