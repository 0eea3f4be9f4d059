#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# tools/vm/run. A boot takes seconds, so each one checks several things.

# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

run=$top/tools/vm/run
cd "$tmp" || exit

streams_and_files()
{
	local status=0 word=$'it\'s $a "b"\n*'

	head -c 300000 /dev/urandom >random
	mkdir folder
	echo kept >folder/untouched
	echo first >both
	# shellcheck disable=SC2016
	"$run" --stdin random -f folder -f random:/data/ -e "WORD=$word" \
		-o out --symfs symfs -- sh -c '
		cat
		zstd -c /data/random >/dev/stderr
		mkdir new
		printf %s "$1" >"new/an argument"
		printf %s "$WORD" >variable
		lua5.4 -e "print(6 * 7)" >answer
		ls /sys/bus/coresight/devices >devices
		grep SigIgn /proc/self/status >ignored
		sleep 1000000 &
		exit 42' sh "$word" >>both 2>stderr || status=$?

	same 42 $status
	cmp both <(echo first && cat random)
	zstd -dc stderr | cmp - random
	same 'answer devices ignored new variable' "$(cd out && echo *)"
	same "$word" "$(cat 'out/new/an argument')"
	same "$word" "$(cat out/variable)"
	same 42 "$(cat out/answer)"
	# SIGINT and SIGQUIT are bits 1 and 2. Busybox's shell ignores the second.
	same 0 $((0x$(cut -f2 out/ignored) & 2))
	same 'ete0 ete1 trbe0 trbe1' "$(xargs <out/devices)"
	cmp symfs/data/random random
	test -f symfs/lib/aarch64-linux-gnu/libc.so.6
}

host_program()
{
	local status=0

	aarch64-linux-gnu-gcc -xc -o program - <<-'EOF'
		#include <signal.h>
		#include <stdlib.h>
		int main(void)
		{
			system("nproc; lsmod | grep -c coresight;"
			       "sysctl -n kernel.perf_cpu_time_max_percent");
			raise(SIGSEGV);
		}
	EOF
	"$run" --smp 3 --vhe --no-nmi --no-icount --no-modules --console log \
		--default-sysctls -- ./program >stdout || status=$?
	same 139 $status
	same '3 0 25' "$(xargs <stdout)"
	grep 'started at EL2' log
	fails grep Pseudo-NMI log
}

kernel_warning()
{
	local status=0 warn=(sh -c 'echo "WARNING: planted" >/dev/kmsg')

	"$run" --console log -- "${warn[@]}" 2>stderr || status=$?
	same 125 $status
	grep 'WARNING: planted' stderr
	grep 'Pseudo-NMIs enabled' log
	# The log has the guest's time, to the microsecond.
	"$run" --console again --allow-warnings -- "${warn[@]}"
	diff log again
	PERFAUX_VM_DELAY=$((${PERFAUX_VM_DELAY:-0} + 1000000)) \
		"$run" --console late --allow-warnings -- "${warn[@]}"
	awk -F'[][]' '/planted/ { at[n++] = $2 } END { exit at[1] - at[0] < 0.9 }' log late
}

no_answer()
{
	local status=0

	"$run" -- poweroff -f 2>stderr || status=$?
	same 125 $status
	grep 'stopped early' stderr
	"$run" --timeout 1 -- sh -c 'while :; do :; done' 2>stderr || status=$?
	same 124 $status
	grep 'timed out' stderr
}

refuses()
{
	local message=$1 status=0

	shift
	"$run" "$@" 2>stderr || status=$?
	same 125 $status
	grep -- "$message" stderr
}

# As when a plugin cannot save its results.
late_failure()
{
	printf '#!/bin/sh\n"%s" "$@"\nexit 3\n' \
		"$("$top/tools/vm/build" qemu)/qemu-system-aarch64" >failing
	chmod +x failing
	refuses 'exit status: 3' --qemu ./failing -- true
}

# Else a failure would repeat only in a checkout and a cache with the same paths.
no_host_paths()
{
	local sysroot file

	sysroot=$("$top/tools/vm/build" sysroot)
	for file in "${perfaux%/*}"/arm64/{perfaux,libperfaux.so.0}; do
		grep -qF /usr/include/opencsd "$file"
		fails grep -qF "$sysroot" "$file"
		fails grep -qzxF "$top" "$file"
	done
}

bad_usage()
{
	echo text >text
	mkdir links
	ln -s absent links/dangling
	refuses dangling -f links -- true
	refuses 'no program' --smp 1
	refuses 'needs a value' --smp -- true
	refuses 'unknown option --fast' --fast yes -- true
	PERFAUX_VM_DELAY=1ms refuses 'number of microseconds' -- true
	refuses 'no file absent' -f absent -- true
	refuses 'neither an arm64 program' -- ./text
	refuses "no kernel variant 'fast'" -k fast -- true
	refuses 'no kernel image' --kernel-build . -- true
}

check 'input, output, files and the exit status come through' streams_and_files
check 'a dynamic program runs on a machine of its choosing' host_program
check 'a kernel warning fails the run, and runs repeat unless delayed' kernel_warning
check 'a guest that stops or hangs fails the run' no_answer
check 'QEMU fails the run even after the guest has answered' late_failure
check "the guest's perfaux holds no path of this machine" no_host_paths
check 'bad usage is named' bad_usage
