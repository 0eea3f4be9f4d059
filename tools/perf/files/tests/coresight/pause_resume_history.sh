#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# CoreSight history from AUX pause and resume (exclusive)

# shellcheck source=../lib/coresight_history.sh
. "$(dirname "$0")"/../lib/coresight_history.sh

skip_unless_ready

record_workload -T -e cs_etm/aux-action=start-paused/u \
	-e cycles/aux-action=resume,period=250007/u \
	-e cycles/aux-action=pause,period=100003,call-graph=fp/u
check_branch_stacks --itrace=L64
check_recorded_chains_are_kept --itrace=L64

# Most samples find the trace paused already, and must not get stale history
count()
{
	perf script -i "${data:?}" --itrace=L64 -G -F brstack "${@:2}" | grep -c "$1"
}
all=$(count ^)
traced=$(count 0x)
[ "$traced" -lt $((all / 2)) ] || fail "$traced of $all samples have branches"

filter=$(perf script --list-dlfilters | grep -o 'dlfilter-nonempty-brstack.so') ||
	skip "dlfilter-nonempty-brstack.so is not installed"
[ "$(count ^ --dlfilter "$filter")" = "$traced" ] ||
	fail "$filter does not leave the $traced samples with branches"
