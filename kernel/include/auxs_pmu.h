/* SPDX-License-Identifier: GPL-2.0 */
/*
 * AUX sampling helper: the bodies of a PMU's start, stop and snapshot_aux
 * methods. lib/auxs/ref_pmu.c is a complete example.
 */
#ifndef _LINUX_AUXS_PMU_H
#define _LINUX_AUXS_PMU_H

#include <linux/auxs.h>
#include <linux/perf_event.h>

/**
 * struct auxs_pmu - a PMU's state on one CPU
 * @auxs: the sequencer
 * @handle: the AUX handle, which the driver's callbacks begin and end
 */
struct auxs_pmu {
	struct auxs auxs;
	struct perf_output_handle handle;
};

void auxs_pmu_init(struct auxs_pmu *ap, const struct auxs_ops *ops);
int auxs_pmu_add(struct auxs_pmu *ap, struct perf_event *event, int flags);
void auxs_pmu_start(struct auxs_pmu *ap, struct perf_event *event, int flags);
void auxs_pmu_stop(struct auxs_pmu *ap, struct perf_event *event, int flags);
long auxs_pmu_snapshot(struct auxs_pmu *ap, struct perf_event *event,
		       struct perf_output_handle *out, unsigned long size);

#endif /* _LINUX_AUXS_PMU_H */
