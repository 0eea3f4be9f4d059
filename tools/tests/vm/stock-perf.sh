#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# What Debian's perf 6.1 and 7.3 record on the stock kernel, judged by a plugin
# that watched the same run. docs/oracle.md explains the tables. With --all, also
# programs with more tasks, and rarer options.
#
# PERFAUX_CASES is a pattern that picks cases. PERFAUX_KEEP names a folder that
# keeps their recordings and logs, which a second run judges again.
# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

kept=$(realpath -m "${PERFAUX_KEEP:-$tmp/recordings}")
with_slow=
[ "${1:-}" != --all ] || with_slow=yes
# shellcheck source=../../vm/oracle/stock.sh
. "$top/tools/vm/oracle/stock.sh"

MOST_BRANCHES_IN_A_BYTE=24
# Stock Linux restarts a snapshot buffer at a pointer that may not be aligned. TRBE then
# faults, and so many branches run with the trace unit on but reach no buffer. The event
# stays off, so their share of the whole depends on how early that happens.
LOST_IN_A_FAULT=256

# read_totals TOTALS: sets a variable for each NAME=NUMBER.
read_totals()
{
	local pair

	for pair in $1; do
		printf -v "${pair%=*}" %s "${pair#*=}"
	done
}

# The account's lines on trace that was not decoded, as "BYTES REASON".
list_dropped()
{
	"$perfaux" ranges --summary -i "$kept/$1.data" --symfs "$kept/symfs" \
		--buildid-dir "$kept/cache" >/dev/null 2>"$tmp/account" || true
	sed -n 's/^perfaux: *\([0-9]*\) bytes\? dropped: \([^:]*\).*/\1 \2/p' \
		"$tmp/account"
}

trace_row()
{
	printf '# %-33s %7s %7s %6s %7s %6s %7s  %s\n' "$@" >>"$tmp/trace-table"
}

gives_true_branches()
{
	local ran=0 perf=0 perf_false=0 ours=0 both=0 wrong=1 wanted lacking dropped

	[ -e "$kept/$1.perf" ] || list_with_perf "$1"
	read_totals "$(judge_trace "$1" || true)"
	wanted=$perf lacking=$((ran - ours))
	# Not all that ran was saved, so only perf tells what there is to explain.
	[[ ${options_of[$1]} != *' -'[Sm]* ]] || lacking=$((perf - both))
	[ -s "$kept/$1.perf" ] || wanted=$ran both=$ours perf=refused perf_false=
	list_dropped "$1" >"$tmp/dropped"
	[[ $perf != refused || ${options_of[$1]} != *' -S'* ]] ||
		! grep -q 'trace was lost' "$tmp/account" ||
		wanted=$((ran - LOST_IN_A_FAULT < ours ? ours : ran - LOST_IN_A_FAULT))
	dropped=$(awk '{ sum += $1 } END { print sum + 0 }' "$tmp/dropped")
	trace_row "$1" "$ran" "$perf" "$perf_false" "$ours" "$wrong" \
		"$(awk "BEGIN { printf \"%.2f%%\", 100 * $both / ($wanted + !$wanted) }")" \
		"$(paste -sd, "$tmp/dropped")"

	cat "$tmp/account"
	same 0 "$wrong"
	echo "$both of $wanted; $lacking to be explained by $dropped bytes"
	# perf 6.1 reads some trace with the wrong binary. If a ring has kept little else, its few
	# true branches are chance. We must then give at least as many true ones as it gives false.
	if [[ $1 == 6.1-wrapped-* ]] && ((perf < 1000 && perf_false >= 10 * perf)); then
		((ours >= 1000 && ours >= perf_false))
	else
		((wanted >= 1000 && both * 100 >= wanted * $(least_share "$1" "$tmp/account")))
	fi
	((lacking <= dropped * MOST_BRANCHES_IN_A_BYTE))
}

sample_row()
{
	printf '# %-33s %7s %7s %8s %6s\n' "$@" >>"$tmp/sample-table"
}

# In trace of whole CPUs with no clock, any exception may hide a stay on another CPU, and
# so a change of mapping. The oracle knows that doubt only of a system call.
count_undated()
{
	"$perfaux" script --call-trace -i "$kept/$1.data" --symfs "$kept/symfs" \
		--buildid-dir "$kept/cache" 2>&1 >/dev/null |
		awk '/cut short: no code: the mapping changed/ { n = $2 } END { print n + 0 }'
}

samples_are_right()
{
	local samples=0 history=0 complete=0 wrong=1 undated=0

	read_totals "$(judge_samples "$1" --whole-window || true)"
	sample_row "$1" "$samples" "$history" "$complete" "$wrong"
	same 0 "$wrong"
	[[ $1 != 6.1-* || ${options_of[$1]} != *' -a '* ]] || undated=$(count_undated "$1")
	((samples >= 50 && (complete + undated) * 10 >= samples * 9))
	((complete * 10 >= samples * 8))
}

# catches WHAT
catches()
{
	fails judge_trace 7.3-per-cpu-dlopen --plant="$1" 2>"$tmp/complaint"
	grep 'a wrong run' "$tmp/complaint"
}

[ -e "$kept/${stock_cases[-1]}.log" ] ||
	check "Debian's perf records every case" record_stock_cases
trace_row case ran perf false ours wrong share 'bytes dropped'
sample_row case samples history complete wrong
for name in "${stock_cases[@]}"; do
	check "$name: no wrong branch, and perf's true ones" \
		gives_true_branches "$name"
	[ "${section_of[$name]}" != samples ] ||
		check "$name: no sample has wrong history, and 90% have all of it" samples_are_right "$name"
done
if [ -z "${PERFAUX_CASES:-}" ]; then
	check "the oracle catches one wrong branch" catches branch
	check "the oracle catches a branch that is left out" catches hole
	check "the oracle catches trace that is given twice" catches repeat
fi
cat "$tmp/trace-table" "$tmp/sample-table"
