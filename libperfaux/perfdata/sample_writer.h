/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Rewrites a PERF_RECORD_SAMPLE to hold the history that its trace gave. */
#ifndef PERFDATA_SAMPLE_WRITER_H
#define PERFDATA_SAMPLE_WRITER_H

#include "records/record.h"

/*
 * Writes @record at @to, which has room for any record, as a sample of an event
 * with @attr. That may add a callchain and a branch stack, and drop the trace.
 * Returns 0, 1 if something had to be shortened to fit, or a negative errno.
 */
int sample_rewrite(void *to, const struct record *record,
		   const struct perf_attr *attr,
		   const struct perfaux_sample *sample);

#endif
