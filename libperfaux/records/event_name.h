/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The name that perf gives an event when the recording does not. */
#ifndef RECORDS_EVENT_NAME_H
#define RECORDS_EVENT_NAME_H

#include <stddef.h>
#include "records/perf_abi.h"

#define EVENT_NAME_SIZE 96

void event_name(const struct perf_attr *attr, char name[EVENT_NAME_SIZE]);

#endif
