#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# Any event as the sampler, and --trigger. record/triggers-guest.sh makes the
# recordings. The oracle judges such history branch by branch, in history.sh.

# shellcheck source=record/common.sh
. "$(dirname "$0")/record/common.sh"

# Each counter has its period, since perf's default is not ours.
cat >events <<-'END'
	cycles/period=100003/u
	instructions/freq=500/u
	minor-faults/period=3/u
	r11/period=100003/u
	armv8_pmuv3/event=0x11,long,period=0x20000/u
	armv8_pmuv3/inst_retired,period=100003/u
	cpu_cycles/period=100003/u
	raw_syscalls:sys_exit
	mem:0x400000:x:u
	mem:0x420008/2:w:u
	mem:0x420008:u
	mem:0x420008/8:w/period=3/u
	mem:0x400000:xu
	armv8_pmuv3/instructions,period=100003/u
END

build()
{
	compile workload
	compile triggered -DLIBRARY -shared -fPIC
	mv triggered libtriggered.so
	compile triggered -DLIBRARY -c
	mv triggered library.o
	compile triggered -no-pie library.o
	mv triggered triggered-fixed
	compile triggered -pie -fPIE -L. -ltriggered
}

# boot PART OPTION...: its files go to the folder PART, and the tests look there.
boot()
{
	part=$1
	shift
	check "the guest records: $part" "$top/tools/vm/run" "$@" -t 900 -f events \
		-f workload -f triggered -f triggered-fixed -f libtriggered.so:/usr/lib/ \
		-o "$part" --symfs root -- "$here/triggers-guest.sh" "$part"
}

# exits NAME STATUS [WORDS]: and it has said those.
exits()
{
	cat "$part/$1.said"
	same "$2" "$(<"$part/$1.status")"
	grep -qF -- "${3:-}" "$part/$1.said"
}

# For each sample of NAME, 1 if its thread was switched in less than 200 us before; else 0.
just_switched_in()
{
	alone perf script -f -D -i "$part/$1.data" --no-itrace 2>/dev/null | awk '
		/PERF_RECORD_ITRACE_START/ { started = $2 }
		/PERF_RECORD_SAMPLE/ { print $2 - started < 200000 }'
}

# chains NAME COUNT PATTERN: so many samples have a callchain that matches. A window does not
# reach back past a switch of task, so one that follows a switch may have only the start of it.
chains()
{
	local whole cut

	"$perfaux" script -i "$part/$1.data" --symfs root --itrace=G -F ip,sym |
		awk 'NF { line = line $2 " " } !NF && line { print line; line = "" }' |
		tee chains
	whole=$(grep -cE "$3" chains) || true
	cut=$(paste <(just_switched_in "$1") chains | awk -F'\t' -v full="${3#^}" '
		$1 && $2 != full && index(full, $2) == 1 { cut = 1 } END { print cut + 0 }')
	((cut && whole == $2 - 1)) || same "$2" "$whole"
}

in_program()
{
	exits program 7 "wrote 10 samples with $1"
	chains program 10 '^marker rare_b rare_a '
}

in_library()
{
	exits library 7 'wrote 11 samples'
	chains library 10 '^in_library rare_b rare_a '
	chains library 1 '^in_library on_load '
}

with_limit()
{
	exits limit 7 'ran to its end'
	exits limit 7 'wrote 3 samples'
	chains limit 3 '^marker rare_b rare_a '
}

every_fifth_until_exec()
{
	exits fixed 7 'wrote 2 samples'
	chains fixed 2 '^marker rare_b rare_a '
}

attached()
{
	exits attached 0 'wrote 4 samples'
	chains attached 4 '^in_library rare_b rare_a '
}

# The others are for preemption.
switches()
{
	chains switches 4 .
	(($(grep -c 'usleep ' chains) >= 2))
}

bad_triggers()
{
	exits missing 1 'there is no function absent in triggered or its libraries'
	fails grep 'ran to its end' "$part/missing.said"
	[ ! -e "$part/missing.data" ]
	exits indirect 1 'libc.so.6 is an indirect function'
	exits no-command 1 'cannot run no-such-command'
	exits denied 1 'no permission to record an event in the kernel'
	exits in-kernel 1 'needs the modifier k'
	exits ambiguous 1 'several functions named twin'
}

tracepoint()
{
	chains syscalls 10 'getppid rare_b rare_a '
	alone perf script -f -i "$part/syscalls.data" --no-itrace -F event >listed
	same "$(wc -l <chains)" "$(grep -c raw_syscalls:sys_enter listed)"
}

# The workload takes 30 ms. The kernel's first periods are short.
frequency()
{
	alone perf evlist -f -F -i "$part/frequency.data" | grep 'cycles:u: sample_freq=1000$'
	"$perfaux" script -i "$part/frequency.data" --symfs root --itrace=L -F brstack >listed
	(($(grep -c 0x listed) >= 20 && $(wc -l <listed) <= 90))
}

same_attributes_as_perf()
{
	python3 "$here/same_attributes.py" "$part/event$1.data" "$part/event$1.perf"
}

either_kernel()
{
	check "$part: a function of a PIE program, unprivileged" in_program "$1"
	check "$part: one of a library, from its constructor on" in_library
	check "$part: a limit ends the recording, and not the command" with_limit
	check "$part: doctor takes a trigger" exits doctor 0 'This machine can record'
	check "$part: page faults" chains faults 10 '^rare_b rare_a '
}

check 'the programs build' build
boot patched -f "$("$top/tools/perf/build" debian 7.3 arm64):/opt/perf"
either_kernel 'AUX sampling'
check 'every fifth call, until an exec' every_fifth_until_exec
check 'a trigger in a running process' attached
check 'what cannot be sampled is named' bad_triggers
check 'a tracepoint, in a file that perf opens' tracepoint
check 'a context switch has the call that slept' switches
check 'a frequency' frequency
number=0
while read -r event; do
	check "$event has perf's attributes" same_attributes_as_perf $((++number))
done <events

boot stock --kernel stock
either_kernel 'continuous trace'
