#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# `perfaux record` and then `perfaux script`, both in the VM, with no options
# for finding binaries.
# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

run_both()
{
	cat >"$tmp/script" <<-'END'
		profile()
		{
			name=$1
			shift
			perfaux record -o /tmp/data -c 20011 --aux-sample=8192 -- "$@"
			perfaux script -i /tmp/data --itrace=G16L64 \
				-F comm,pid,tid,cpu,event,ip,brstack >"$name.txt"
		}
		profile hard hard chain 22000
		profile lua5.4 lua5.4 work.lua 22000
	END
	"$top/tools/vm/run" -f "${PERFAUX_BUILD:-$top/build}/programs/hard" \
		-f "$top/tools/tests/programs/work.lua" -f "$tmp/script" \
		-o "$tmp" -t 1800 -- sh -e script
}

has_history()
{
	local samples with_history

	samples=$(grep -c "^ *$1 .* cycles" "$tmp/$1.txt")
	with_history=$(grep -cE '0x[0-9a-f]+/0x[0-9a-f]+/' "$tmp/$1.txt")
	echo "# $1: history for $with_history of $samples samples"
	((samples >= 1000 && with_history * 100 >= samples * 99))
}

check "record and script run, with no kernel warning" run_both
check "99% of our program's samples have history" has_history hard
check "99% of the samples of Debian's lua5.4 have history" has_history lua5.4
