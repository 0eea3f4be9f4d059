// SPDX-License-Identifier: GPL-2.0
/* What CoreSight does with ETE and an ETR, beyond the conformance suite. */
#include "etr.h"
#include "place.h"
#include "suites.h"
#include "system.h"

void need_only_etrs(void)
{
	if (!pmu->framed)
		skip("a TRBE is the default sink");
}

void expect_etr_is_off(void)
{
	__u64 on = 1;

	read_number(&on, CORESIGHT_DIR "tmc_etr0/mgmt/ctl");
	expect(!on, "the ETR is still on after the event has stopped");
}

static int sysfs_cpu = -1;

/* A test that fails must not keep the ETR from those that follow. */
static void stop_sysfs(void)
{
	if (sysfs_cpu >= 0)
		trace_by_sysfs(sysfs_cpu, false);
}

bool trace_by_sysfs(int cpu, bool on)
{
	sysfs_cpu = on ? cpu : -1;
	if (on)
		atexit(stop_sysfs);
	return write_number(on, CORESIGHT_DIR "tmc_etr0/enable_sink") &&
	       write_number(on, PMU_DIR "cs_etm/cpu%d/enable_source", cpu);
}

int main(int argc, char **argv)
{
	const char *why;

	harness_options(argc, argv, "");
	why = pmu_select("cs_etm");
	if (why)
		ksft_exit_skip("cs_etm: %s\n", why);
	if (access(PMU_DIR "cs_etm/sinks/tmc_etr0", F_OK))
		ksft_exit_skip("there is no ETR\n");
	harness_plan(harness_count(etr_mode_tests) +
		     harness_count(etr_sample_tests));
	places_init();

	harness_run("etr", etr_mode_tests);
	harness_run("etr", etr_sample_tests);
	harness_finish();
}
