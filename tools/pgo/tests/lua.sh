#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# The recipe in docs/pgo.md, judged by what Lua really ran.

# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

follow_recipe()
{
	"$pgo/recipe" . >gains
	sed 's/^/# /' gains
}
check "the recipe runs" follow_recipe

same_results()
{
	grep -xE '[0-9]+' dwarf.out
	for lua in probe dwarf-pgo probe-pgo dwarf-bolt; do
		cmp dwarf.out $lua.out
	done
}
check "each optimised Lua computes what the first did" same_results

fewer_branches()
{
	same 3 "$(grep -cE ' -[1-9][0-9]\.[0-9]%$' gains)"
}
check "each takes at least 10% fewer branches" fewer_branches

true_contexts()
{
	"$judge" contexts "before/$(slot "$2")" "$1.llvm" 80
	text_profile "$1" "$1.llvm" >"$1.txt"
	"$judge" names "before/$(slot "$2")" "$1" "$1.txt"
}

true_counts()
{
	ours profile "$1" --format bolt -o "$1.bolt"
	"$judge" overlap "before/$(slot "$2")" "$1.bolt" 95
	llvm-profgen --binary "$1" --perfscript "$1.llvm" --output "$1.raw" \
		--skip-symbolization --use-offset=0
	"$judge" unwound "$1.bolt" "$1.raw"
}

compiler_used_it()
{
	grep -m1 '^lvm.c:.* Applied [1-9][0-9]* samples from profile' "$1.remarks"
	grep -m1 "inlined into 'luaV_execute' to match profiling context" "$1.remarks"
	fails grep warning: "$1.remarks"
	# A window may hold the C runtime's start, a few ranges that have no DWARF.
	fails grep -P '^(?!warning: 0\.00%).*do not belong to any functions' \
		"$1.profgen.log"
}

slot=0
for lua in dwarf probe; do
	check "$lua: every calling context is one that Lua had" true_contexts $lua $slot
	check "$lua: the counts overlap the exact ones by 95%" true_counts $lua $slot
	check "$lua: the compiler used the profile" compiler_used_it $lua
	slot=$((slot + 1))
done

judge_objects()
{
	# Leave out the innermost caller, as a frame-pointer callchain may.
	sed '/^\t0$/{n;/^\t/d}' dwarf.llvm >skipping.llvm
	fails "$judge" contexts "before/$(slot 0)" skipping.llvm 0
	sed 's/ @ luaV_execute:[0-9.]* @ / @ /' dwarf.txt >skipping.txt
	fails "$judge" names "before/$(slot 0)" dwarf skipping.txt
	cat dwarf.bolt{,,,} >repeated.bolt
	fails "$judge" overlap "before/$(slot 0)" repeated.bolt 0
}
check "the judge objects to a skipped caller and to repeated branches" judge_objects

gcov_is_right()
{
	same $'luaV_execute\nluaD_precall' "$(hot_in_gcov dwarf.gcov | sed -n 1,2p)"
}
check "create_gcov finds the interpreter's loop and its calls hottest" gcov_is_right
