/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Reads what surrounds the records: the header, the events and the features. */
#ifndef PERFDATA_HEADER_H
#define PERFDATA_HEADER_H

#include "perfdata/format.h"
#include "perfdata/part.h"

struct feature_data {
	struct file_section section; /* .size is 0 if it is absent */
	void *bytes; /* once it has been read */
};

struct header {
	struct part *part;
	struct env *env;
	struct logger log;
	struct feature_data features[NR_FEATURES];
	uint64_t features_size; /* of those in memory */
	bool in_folder; /* it says that more records are in other files */
	bool whole; /* so that a record cut short means corruption */
};

/*
 * Given the first three fields, fills in the rest and the env, and leaves the part
 * at its first record.
 */
int header_read(struct header *header, struct perfaux_error *err);

/*
 * Takes a feature that came among the records, which for tracing data is followed
 * by its bytes. Errors say neither the file nor the offset.
 */
int header_take_feature(struct header *header,
			const struct perf_event_header *record,
			struct perfaux_error *err);

/* Sets .bytes for a feature that is present. -EFBIG if it is over the limit. */
int header_load_feature(struct header *header, uint32_t id);

void header_free(struct header *header);

/* Puts the file and the offset in front of an error's message. Returns @code. */
int error_at(struct perfaux_error *err, int code, const char *path,
	     uint64_t offset);

#endif
