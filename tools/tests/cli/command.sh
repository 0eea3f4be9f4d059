#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# What all the commands share: help, mistakes in a path, and resource limits.
# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

folder=$top/abi/0.1
input=(-i "$folder/aux-sample.data" --symfs "$folder")

help_names_a_command()
{
	local name

	for name in record script report inject profile ranges doctor; do
		"$perfaux" help $name >"$tmp/out"
		grep -q "^usage: perfaux $name" "$tmp/out"
		fails "$perfaux" $name --help >/dev/full
	done
	fails "$perfaux" help frobnicate
}

wrong_paths_are_named()
{
	fails "$perfaux" script -i "$tmp" 2>"$tmp/err"
	grep -qF "$tmp is a folder, and not a recording" "$tmp/err"
	fails "$perfaux" script "${input[@]}" --symfs "$tmp/typo" \
		--buildid-dir "$tmp" >/dev/null 2>"$tmp/err"
	grep -qF "there is no folder $tmp/typo" "$tmp/err"
}

file_size_limit_is_an_error()
{
	echo old >"$tmp/kept"
	ulimit -f 1
	fails "$perfaux" inject "${input[@]}" -o "$tmp/kept" 2>"$tmp/err"
	grep -q "kept: File too large" "$tmp/err"
	same old "$(cat "$tmp/kept")"
	fails "$perfaux" script "${input[@]}" -F brstack >"$tmp/out" 2>"$tmp/err"
	same "perfaux: standard output: File too large" "$(cat "$tmp/err")"
}

# A large machine starts this many by default.
many_threads_fit_in_a_gibibyte()
{
	"$perfaux" script "${input[@]}" -j1 >"$tmp/one"
	ulimit -v 1048576
	"$perfaux" script "${input[@]}" -j256 >"$tmp/many"
	cmp "$tmp/one" "$tmp/many"
}

samples_without_trace_do_not_pile_up()
{
	ulimit -v 1048576
	python3 "$top/tools/tests/cli/perf_data.py" starve "$folder/continuous.data" \
		/dev/stdout 1100 |
		fails "$perfaux" script -i - -F tid >/dev/null 2>"$tmp/err"
	grep ' 17600 without: no trace' "$tmp/err"
}

check "help COMMAND is COMMAND --help" help_names_a_command
check "a wrong input or symfs is named" wrong_paths_are_named
check "ulimit -f gives an error, and keeps the old output" \
	file_size_limit_is_an_error
check "256 threads run under ulimit -v 1048576" many_threads_fit_in_a_gibibyte
check "samples that wait in vain for trace fit there too" \
	samples_without_trace_do_not_pile_up
