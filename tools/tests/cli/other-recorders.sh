#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# Recordings as stock perf, simpleperf and other machines make them: first from a
# simulated CPU, which knows what it ran, and then our recorded cases.
# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

export HOME=$tmp PYTHONDONTWRITEBYTECODE=1
here=$(cd "$(dirname "$0")" && pwd)
cases=$fixtures/cases
released=$top/abi/0.1

simulated()
{
	cd "$(mktemp -d -p "$tmp")"
	python3 "$here/$1" "$perfaux" "$2"
}

for tests in other_recorders.py doubt.py pauses.py shared_sink.py sink_races.py busy_sink.py \
	large.py; do
	python3 "$here/$tests" "$perfaux" >"$tmp/tests" || exit
	while read -r name; do
		check "$name" simulated $tests "$name"
	done <"$tmp/tests"
done

many_cpus_open_in_perf()
{
	cd "$tmp"
	cc -D_GNU_SOURCE -I"$top/libperfaux" -I"$top/libperfaux/include" \
		-o many_cpus "$here/many_cpus.c" \
		"$(dirname "$perfaux")/libperfaux/internal.a" \
		-lopencsd_c_api -lopencsd -pthread
	./many_cpus >info
	PYTHONPATH=$here python3 - "$released/continuous.data" <<-'END'
		import struct, sys
		from perf_data import Recording, kind_of
		recording, info = Recording(sys.argv[1]), open("info", "rb").read()
		recording.records = [info if kind_of(r) == 70 else r for r in recording.records]
		# The index of the trace holds file offsets, which have moved.
		index, moved = recording.features[18], len(info) - 232
		count, offset, size = struct.unpack("<3Q", index)
		recording.features[18] = struct.pack("<3Q", count, offset + moved, size)
		recording.write(open("many.data", "wb"))
	END
	same 4 "$(alone perf script -i many.data --symfs "$released" -F event,ip |
		grep -c cycles)"
	same "13507 ranges" "$("$perfaux" ranges -i many.data --symfs "$released" \
		--summary | head -n 1)"
}
check "a raw recording from 144 CPUs opens in perf 6.1" many_cpus_open_in_perf

# branches COUNT FILE [PATTERN]: the profile has so many, and the account says this.
branches()
{
	cd "$cases/$(dirname "$2")"
	"$perfaux" profile --format bolt --symfs . -i "$(basename "$2")" \
		>"$tmp/out" 2>"$tmp/err" || same "0 3" "$1 $?"
	same "$1" "$(awk '$1 == "B" { sum += $4 } END { print sum + 0 }' "$tmp/out")"
	if [ $# = 3 ]; then
		grep "$3" "$tmp/err"
		"$perfaux" ranges --symfs . -i "$(basename "$2")" 2>"$tmp/err" || true
		grep "$3" "$tmp/err"
	else
		fails grep dropped "$tmp/err"
	fi
}
unknown_id='bytes dropped: .*no CPU is known to have its trace ID'
check "perf 6.1 --per-thread" branches 696 stock-perf/thread.data
check "a reserved trace ID on a CPU that never traced" \
	branches 696 many-cpus/cpus49.data
check "trace with no sync says so" \
	branches 0 no-reason/no-sync.data 'bytes dropped: no sync'
check "so does a file with no trace" \
	branches 0 no-reason/no-trace.data 'no trace was recorded'
check "and an unknown trace ID" branches 0 no-reason/unknown-id.data "$unknown_id"
check "even beside a known one" branches 696 no-reason/half-lost.data "$unknown_id"

script_without_samples()
{
	cd "$cases/stock-perf"
	fails "$perfaux" script -i thread.data --symfs . 2>"$tmp/err"
	grep 'has no samples: --call-trace prints its trace' "$tmp/err"
}
check "script says how to see trace that has no samples" script_without_samples

history()
{
	"$perfaux" script -i "$1" --symfs "$released" -F ip,sym,brstack 2>"$tmp/err"
	grep -q '4 samples, 4 with history' "$tmp/err"
}

# edited NAME ORIGINAL
edited()
{
	history "$cases/edited/$1.data" >"$tmp/edited"
	history "$released/$2.data" | diff - "$tmp/edited"
}

untimed()
{
	edited untimed continuous
	same 13507 "$("$perfaux" ranges -i "$cases/edited/untimed.data" \
		--symfs "$released" | wc -l)"
}

# Each sample's last run is its own. What ran between them is anyone's.
missing_ids()
{
	local file=$cases/edited/no-ids-other.data

	history "$file" | grep -E 'leaf|middle|COND' >"$tmp/edited"
	history "$released/continuous.data" | grep -E 'leaf|middle|COND' |
		diff - "$tmp/edited"
	fails "$perfaux" ranges -i "$file" --symfs "$released" 2>"$tmp/err"
	grep 'context IDs .* are missing' "$tmp/err"
}
check "timestamps that are not on perf's clock" untimed
check "two sinks with the same trace IDs" edited two-sinks continuous
check "a file's mode for a mapping's protection" edited prot-100640 aux-sample
check "a Discard after the interrupt" edited discard aux-sample
check "timestamps with the time of the return" edited stamp-late continuous
check "context IDs that are promised but absent" missing_ids

# chains COUNT FILE PATTERN: so many of its callchains start with these names.
chains()
{
	cd "$cases/triggers"
	"$perfaux" script -i "$2" --symfs root --itrace=G -F ip,sym |
		awk 'NF { line = line $2 " " } !NF && line { print line; line = "" }' >"$tmp/out"
	same "$1" "$(grep -c "^$3 " "$tmp/out")"
}
check "samples of a breakpoint" chains 10 breakpoint.data 'marker rare_b rare_a'
check "samples of page faults" chains 10 page-faults.data 'rare_b rare_a'
