#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# Runs record/client.c on both kernels, and the example of a service.
#   --cycles [COUNT]   only open, record and close, 10,000 times
#   --allocations      only the failure of each allocation in turn
# Those two use the kernel without lockdep, which takes most of a cycle's time.

# shellcheck source=record/common.sh
. "$(dirname "$0")/record/common.sh"

# boot MODE CYCLES PATTERN OPTION...
boot()
{
	local mode=$1 cycles=$2 pattern=$3 status=0

	shift 3
	# shellcheck disable=SC2016
	"$top/tools/vm/run" "$@" -t $((600 + cycles)) -e CMOCKA_MESSAGE_OUTPUT=TAP \
		"${with_client[@]}" -o "$mode" -- sh -c 'client "$@" 2>stderr' sh \
		"$mode" "$cycles" "$pattern" >"$mode.tap" || status=$?
	cat "$mode/stderr"
	# Failed tests are counted below, and the library prints nothing.
	[[ $status -lt 124 && ! -s $mode/stderr ]]
	same "1..$(grep -cE '^(not )?ok [0-9]' "$mode.tap")" "$(head -1 "$mode.tap")"
}

relay()
{
	local line

	while IFS= read -r line; do
		case $line in
		'ok '[0-9]*) check "$1: ${line#* - }" true ;;
		'not ok '[0-9]*) check "$1: ${line#* - }" false ;;
		1..* | '# ok - '* | '# not ok - '*) ;;
		*) echo "# ${line#\# }" ;;
		esac
	done <"$1.tap"
}

# Its loop calls nothing but handle_request().
service()
{
	"$top/tools/vm/run" -- "$arm64/examples/service" >service.out 2>&1
	sort -rn service.out | head -1 | grep -E '^[0-9]{3,} calls to handle_request'
}

check 'the client builds' compile_client
case ${1:-} in
--cycles) only=("${2:-10000}" 'cycles_*') ;;
--allocations) only=(0 'each_allocation_*') ;;
esac
if [ "${1:-}" ]; then
	check 'it runs' boot aux-sample "${only[@]}" --smp 1 -k bench
	relay aux-sample
	exit
fi
check 'the example of a service counts its calls' service
check 'it runs with AUX sampling' boot aux-sample 200 '*'
relay aux-sample
check 'it runs on a stock kernel' boot pause-resume 20 '*' -k stock --default-sysctls
relay pause-resume
