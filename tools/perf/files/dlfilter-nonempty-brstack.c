// SPDX-License-Identifier: GPL-2.0
/*
 * dlfilter-nonempty-brstack.c: Keep only the samples that have branch history
 */
#include <perf/perf_dlfilter.h>

int filter_event_early(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
	return !sample->brstack_nr;
}

const char *filter_description(const char **long_description)
{
	*long_description = "Use it before a tool that needs a branch stack in every sample.";
	return "Drop samples whose branch stack is missing or empty";
}
