/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of an ETR share. */
#ifndef PERF_AUX_ETR_H
#define PERF_AUX_ETR_H

#include "harness.h"

#define CORESIGHT_DIR "/sys/bus/coresight/devices/"

/* Skips the test unless every CPU's sink is an ETR. */
void need_only_etrs(void);
void expect_etr_is_off(void);

/* Start or stop tracing @cpu to the first ETR, without perf. */
bool trace_by_sysfs(int cpu, bool on);

#endif
