#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# The library as a guest in someone else's program: its symbols, and guest.c.
# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

build=$(dirname "$perfaux")
source=$top/tools/tests/dist/guest.c

# No writable data but the lock around OpenCSD's own.
keeps_no_state()
{
	same globals_lock "$(objdump -t "$build/libperfaux/perfaux.o" |
		awk '/ O \.t?(data|bss)/ && !/\.rel\.ro/ { print $NF }')"
}

cannot_print_or_exit()
{
	local calls='v?d?printf|puts|putchar|perror|std(out|err)|v?(err|warn)x?'

	calls+='|error|syslog|exit|abort|assert_fail|raise'
	nm -u "$build/libperfaux/perfaux.o" | awk '{ print $2 }' >"$tmp/calls"
	grep -x malloc "$tmp/calls"
	fails grep -xE "(__)?($calls)(_chk)?" "$tmp/calls"
}

passes()
{
	cd "$top/abi/0.1"
	LD_LIBRARY_PATH=$build CMOCKA_MESSAGE_OUTPUT=TAP "$tmp/guest" "$1" |
		sed '/^# ok/d' | tee "$tmp/out"
	grep -q "^ok 1 - $1" "$tmp/out"
}

check "the library keeps no global state" keeps_no_state
check "it cannot print or exit" cannot_print_or_exit
check "a host builds" cc -D_GNU_SOURCE -Wall -Wextra -Werror -pthread \
	-I"$top/libperfaux/include" -o "$tmp/guest" "$source" -L"$build" \
	-lperfaux -lcmocka
mapfile -t names < <(sed -n 's/.*cmocka_unit_test(\(.*\)),/\1/p' "$source")
for name in "${names[@]}"; do
	check "${name//_/ }" passes "$name"
done
