/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/*
 * The PERF_SAMPLE_AUX field of a PERF_RECORD_SAMPLE.
 */
#ifndef _UAPI_LINUX_PERF_AUX_SAMPLE_H
#define _UAPI_LINUX_PERF_AUX_SAMPLE_H

#include <linux/types.h>

/* AUXS-01: the size of a payload is a multiple of this. */
#define PERF_AUX_SAMPLE_ALIGN 8

/* AUXS-01: no record is larger, its header and other fields included. */
#define PERF_AUX_SAMPLE_MAX_RECORD 65528

/**
 * struct perf_aux_sample - the last field of a sample record
 * @size: bytes in @data: attr.aux_sample_size, rounded down and limited to the
 *	  size of the AUX area and to the room left in the record
 * @data: zeros, then the newest AUX data, oldest byte first (AUXS-03)
 *
 * A @size of 0, or @data that is all zeros, means that the sample has no
 * history. AUX data may itself begin with zeros, so the first byte that is not
 * zero need not be the first byte of data.
 */
struct perf_aux_sample {
	__u64 size;
	__u8 data[];
};

#endif /* _UAPI_LINUX_PERF_AUX_SAMPLE_H */
