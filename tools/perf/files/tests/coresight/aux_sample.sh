#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# CoreSight history from AUX samples (exclusive)

# shellcheck source=../lib/coresight_history.sh
. "$(dirname "$0")"/../lib/coresight_history.sh

skip_unless_ready

record_workload --aux-sample -e '{cs_etm//u,cycles/period=100003/u}'
check_branch_stacks
check_call_chains --itrace=G16

perf report -i "${data:?}" --stdio --no-inline --no-children -g folded,0,caller -S brstack_bar |
	grep -q 'brstack_bench;brstack_foo;brstack_bar' || fail "call chains of perf report"

record_workload -g --aux-sample -e '{cs_etm//u,cycles/period=100003/u}'
check_branch_stacks --itrace=G2L64
check_recorded_chains_are_kept --itrace=G2L64
