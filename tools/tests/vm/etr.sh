#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# Recording through an ETR, judged by a plugin that watched the same run.
#   --all   every case of oracle/etr-cases, over 5,000 samples of single threads, and perf
#
# PERFAUX_CASES is a pattern that picks cases. PERFAUX_KEEP names a folder that
# keeps their recordings and logs, which a second run judges again.
# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

SHORT_ROUND='alone-(full-windows|signals-no-trf|trigger|chosen-sink)|busy-threads'
SHORT_ROUND+='|both-migration|stream-(both|continuous-no-trf|paused-no-trf)'
SAMPLES=50 least_alone=0 all=
if [ "${1:-}" = --all ]; then
	SAMPLES=500 all=yes
	[ -n "${PERFAUX_CASES:-}" ] || least_alone=5000
else
	PERFAUX_CASES=${PERFAUX_CASES:-"^($SHORT_ROUND)\$"}
fi
cases_file=etr-cases
# shellcheck source=../../vm/oracle/cases.sh
. "$top/tools/vm/oracle/cases.sh"

kept=$(realpath -m "${PERFAUX_KEEP:-$tmp}")
for name in "${!section_of[@]}"; do
	[[ $name != *-no-trf ]] || wrapper_of[$name]=./without-trf
done
for section in "${sections[@]}"; do
	vm_options[$section]+=" -f $top/tools/tests/vm/etr/without-trf"
	vm_options[$section]+=" -f $top/tools/tests/vm/etr/commands"
	epilogue_of[$section]="./commands $section"
done

record()
{
	[ -d "$kept/$1/symfs" ] || tmp=$kept record_section "$1" $SAMPLES
}

# judge CASE [OPTION...]: sets $totals, and a variable for each of them.
judge()
{
	local pair

	totals=$(tmp=$kept judge_case "$@")
	for pair in $totals; do
		printf -v "${pair%=*}" %s "${pair#*=}"
	done
}

# read_with COMMAND SECTION FILE [OPTION...]
read_with()
{
	"$perfaux" "$1" -i "$kept/$2/$3" --symfs "$kept/$2/symfs" \
		--buildid-dir "$kept/$2/cache" "${@:4}"
}

# The checker fails for one wrong sample, or if under 90% of those with a sync are complete.
is_right()
{
	local samples=0 history=0 synchronised=0 complete=0 framed=0 totals busy seed
	local decoders=(--decoders)

	# Whole CPUs never leave the sink to one of them, so there is nothing to decode.
	[ "$1" != busy-cpu-wide ] || decoders=()
	judge "$1" "${decoders[@]}"
	echo "# $totals"
	((samples >= SAMPLES / 4))
	case $1 in
	alone-* | apart-*)
		[[ $1 != alone-* ]] || echo "$samples $synchronised $complete" >>"$tmp/alone"
		# Only a sample that comes before any code has run can lack frames or a sync.
		((framed * 10 >= samples * 9 && synchronised * 10 >= samples * 8))
		;;
	both-*)
		# Each CPU has a good part of the work.
		((framed * 10 >= samples && (history - framed) * 10 >= samples))
		((synchronised * 10 >= samples * 8))
		;;
	busy-*)
		# The status is 3 if no sample at all has trace.
		read_with script shared "$1.data" >/dev/null 2>"$tmp/account" ||
			same "3 0" "$? $framed"
		busy=$(sed -n 's/.* \([0-9]*\) without: .*was using the trace sink.*/\1/p' \
			"$tmp/account")
		echo "# $busy found the sink busy"
		# Each that has no frames is explained, unless a full ring lost that record.
		((busy <= samples - framed))
		# In a short run, the scheduler may keep all the threads on one CPU.
		[ -z "$all" ] || ((busy > 0 && busy * 10 >= (samples - framed) * 9))
		;;
	stream-*)
		((synchronised * 10 >= samples * 8))
		return
		;;
	doubt-*)
		((history * 10 >= samples))
		return
		;;
	esac
	judge "$1" --whole-window
	[[ $1 == *full-windows ]] || return 0
	for seed in {1..5}; do
		judge "$1" --cut="$seed"
		((history > 0))
	done
}

single_threads_are_complete()
{
	local samples synchronised complete

	read -r samples synchronised complete < <(
		awk '{ a += $1; b += $2; c += $3 } END { print a, b, c }' "$tmp/alone")
	echo "# $samples samples, $synchronised with a sync, $complete complete"
	((samples >= least_alone && complete * 100 >= synchronised * 99))
}

catches_a_wrong_branch()
{
	tmp=$kept fails judge_case alone-full-windows --plant=branch 2>"$tmp/complaint"
	grep 'has a wrong branch' "$tmp/complaint"
}

# The kinds of trace that each CPU published, by the kernel's flags.
buffers_of_both_kinds()
{
	PYTHONPATH=$top/tools/tests/cli python3 -B - "$kept/mixed/stream-both.data" <<-'END'
		import struct, sys
		from perf_data import Recording, kind_of
		aux = [struct.unpack_from("<16xQQ16xI", record)
		       for record in Recording(sys.argv[1]).records if kind_of(record) == 11]
		kinds = {(cpu, "raw" if flags & 0x100 else "frames") for size, flags, cpu in aux if size}
		assert kinds == {(0, "raw"), (1, "frames")}, kinds
	END
	read_with script mixed stream-both.data -F cpu,brstack >"$tmp/listed"
	grep -q '\[000\].*0x' "$tmp/listed"
	grep -q '\[001\].*0x' "$tmp/listed"
}

# perf_opens SECTION CASE
perf_opens()
{
	same "$(read_with script "$1" "$2.data" -F event | grep -c cycles)" \
		"$(alone perf script -f -i "$kept/$1/$2.data" --no-itrace -G -F event |
			grep -c cycles)"
}

# said SECTION NAME STATUS PATTERN...: of a command in etr/commands.
said()
{
	local file=$kept/$1/$2 pattern

	cat "$file.out"
	same "$3" "$(cat "$file.status")"
	for pattern in "${@:4}"; do
		grep -q -- "$pattern" "$file.out"
	done
}

# The program's own code that ran, with the ranges joined that an interrupt may have cut.
path_in()
{
	read_with ranges "$1" "$2" |
		awk '$1 ~ /^0x4.....$/ { if ($1 != end) print end, $1; end = $2 }'
}

# A capture reaches back through the thread's moves between the CPUs.
flight_recorder()
{
	said "$1" flight 0
	read_with script "$1" flight.data --itrace=L1024 -F brstack >"$tmp/listed"
	same 1024 "$(wc -w <"$tmp/listed")"
	path_in "$1" whole.data >"$tmp/whole"
	(($(wc -l <"$tmp/whole") > 10000))
	path_in "$1" flight.data | cmp - "$tmp/whole"
}

# The kernel has said only once which trace ID each CPU has.
later_files_decode()
{
	local files=("$kept"/shared/switched.data.*) file

	said shared switched 0
	((${#files[@]} >= 2))
	for file in "${files[@]:1}"; do
		read_with ranges shared "${file##*/}" --summary 2>&1 | tee -a "$tmp/summaries"
	done
	grep -q '^[1-9][0-9]* ranges' "$tmp/summaries"
	fails grep 'trace ID' "$tmp/summaries"
}

# perf 7.3 has its own decoder for frames, and reads the IDs that we pass on.
newer_perf_decodes()
{
	local perf

	perf=$("$top/tools/perf/build" debian 7.3 amd64)/perf
	alone "$perf" script -f -i "$kept/$1/$2.data" --symfs "$kept/$1/symfs" \
		--itrace=Zb -G -F cpu,event,ip,sym >"$tmp/listed"
	grep -q '\[000\].*branches.* work$' "$tmp/listed"
	grep -q '\[001\].*branches.* work$' "$tmp/listed"
}

# Our series for perf, which links the library, records and decodes in the guest.
our_perf()
{
	local out=$tmp/perf fields=comm,tid,cpu,event,ip,brstack samples full

	"$top/tools/vm/run" --etr mixed -f "$("$top/tools/perf/build" guest):/usr" \
		-f "$build/programs/hard" -o "$out" --symfs "$out/symfs" -- sh -ec "
		export PERF_BUILDID_DIR=/tmp/build-ids
		perf record -o perf.data --aux-sample=8192 \
			-e '{cs_etm/@tmc_etr0/u,cycles/period=20011/u}' -- hard migration 2000
		perf script --itrace=G16L64 -F $fields >script.txt"
	"$perfaux" script -i "$out/perf.data" --symfs "$out/symfs" --itrace=G16L64 \
		-F $fields | diff - "$out/script.txt"
	samples=$(grep -c cycles/period "$out/script.txt")
	full=$(awk 'NF >= 64' "$out/script.txt" | wc -l)
	echo "# $full of $samples samples have 64 branches"
	((samples >= 50 && full * 10 >= samples * 8))
	LC_ALL=C grep -qaP '(\xff\xff\xff\x7f){4}\x01' "$out/perf.data"
}

check_shared()
{
	check "doctor finds the ETR, and AUX sampling needs no clock" said shared doctor 0 \
		'^ok *shared sink *tmc_etr0, for 2 of 2 CPUs' 'can record, with AUX sampling'
	check "the other modes say what the clock costs" said shared doctor-clock 0 \
		'^limited *trace clock'
	check "whole CPUs on one sink pause and resume" said shared doctor-all 0 \
		'^limited *mode .*another CPU is using' 'can record, with pause and resume'
	check "a bad sink is refused, and the good ones are named" said shared bad-sink 1 \
		"no trace sink named 'tmc_etr7'.*has tmc_etr0"
	[ -z "$all" ] || check "record says when a sample finds the sink busy" said shared busy 0 \
		'no history while another CPU or recording uses its trace sink'
	check "each file of --switch-output knows the trace IDs" later_files_decode
}

check_mixed()
{
	check "doctor finds both kinds of sink" said mixed doctor 0 \
		'TRBE on 1 of 2 CPUs' 'tmc_etr0, for 1 of 2 CPUs'
	[ -n "${section_of[stream-both]:-}" ] || return 0
	check "one file has raw and formatted buffers, and both decode" buffers_of_both_kinds
	check "perf 6.1 opens that file" perf_opens mixed stream-both
	[ -z "$all" ] || check "perf 7.3 decodes both" newer_perf_decodes mixed stream-both
}

for section in "${sections[@]}"; do
	[ -n "${cases_of[$section]:-}" ] || continue
	check "record the $section cases" record "$section"
	for name in ${cases_of[$section]}; do
		check "$name: no wrong history, with either decoder (AUXS-18)" is_right "$name"
		[[ $name != @(both-migration|alone-trigger) ]] ||
			check "$name: perf opens the file" perf_opens "$section" "$name"
	done
	check "$section: the flight recorder has all that continuous trace has" \
		flight_recorder "$section"
	[[ $section != @(shared|mixed) ]] || "check_$section"
done
[[ ! $all || ! our-perf =~ ${PERFAUX_CASES:-.} ]] ||
	check "perf with our series shows history from an ETR" our_perf
[ ! -e "$tmp/alone" ] ||
	check "99% of a single thread's windows give all they show" single_threads_are_complete
[ -z "${section_of[alone-full-windows]:-}" ] ||
	check "the oracle catches one wrong branch" catches_a_wrong_branch
