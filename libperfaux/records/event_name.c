// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <inttypes.h>
#include <stdio.h>
#include "base/base.h"
#include "records/event_name.h"

static const char *const hardware[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",
};

/* Each group of letters lists what is counted, if anything in it is excluded. */
static void add_modifiers(const struct perf_attr *attr, char *name)
{
	char *at = name + 1;

	if (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv)
		at += sprintf(at, "%s%s%s", attr->exclude_kernel ? "" : "k",
			      attr->exclude_user ? "" : "u",
			      attr->exclude_hv ? "" : "h");
	at += sprintf(at, "%.*s", (int)attr->precise_ip, "ppp");
	if (attr->exclude_host != attr->exclude_guest)
		at += sprintf(at, attr->exclude_host ? "G" : "H");
	*name = at > name + 1 ? ':' : '\0';
}

void event_name(const struct perf_attr *attr, char name[EVENT_NAME_SIZE])
{
	uint32_t number = attr->config;
	int len;

	if (attr->type == PERF_TYPE_HARDWARE && number < ARRAY_SIZE(hardware)) {
		len = sprintf(name, "%s", hardware[number]);
	} else if (attr->type == PERF_TYPE_SOFTWARE &&
		   number < ARRAY_SIZE(software)) {
		len = sprintf(name, "%s", software[number]);
	} else if (attr->type == PERF_TYPE_RAW) {
		len = sprintf(name, "raw 0x%" PRIx64, attr->config);
	} else {
		sprintf(name, "unknown event PMU=%" PRIu32 " config=%#" PRIx64,
			attr->type, attr->config);
		return;
	}
	add_modifiers(attr, name + len);
}
