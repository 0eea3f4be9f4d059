#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# What was released keeps working: the ABI, and each release's client and
# recordings in abi/.
# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

build=$(dirname "$perfaux")

declared()
{
	grep -v '^#' "$top/libperfaux/include/perfaux.h" | tr '\n' ' ' |
		grep -oE 'PERFAUX_API[^(]*\(' | grep -oE 'perfaux_\w+\($' |
		tr -d '(' | sort
}

only_the_api_is_exported()
{
	same "$(declared)" "$(nm -D --defined-only "$build/libperfaux.so" |
		sed -nE '/ A /!{s/.* (\w+)@@LIBPERFAUX_.*/\1/;p}' | sort)"
	same "$(declared)" "$(nm -g --defined-only "$build/libperfaux.a" |
		awk 'NF == 3 { print $3 }' | sort)"
}

# No writable data but the lock around OpenCSD's own, and no call that prints or
# exits.
a_good_guest()
{
	local object=$build/libperfaux/perfaux.o

	same globals_lock "$(objdump -t "$object" |
		awk '/ O \.t?(data|bss)/ && !/\.rel\.ro/ { print $NF }')"
	same "" "$(nm -u "$object" | awk '{ print $2 }' | grep -xE \
		'(__)?(printf|puts|perror|stdout|stderr|exit|abort|assert_fail)(_chk)?')"
}

matches()
{
	abidiff --no-added-syms "$1" "$build/libperfaux.abi"
}

a_break_is_noticed()
{
	sed "s/layout-offset-in-bits='128'/layout-offset-in-bits='136'/" \
		"$top/abi/libperfaux.abi" >"$tmp/other.abi"
	fails matches "$tmp/other.abi"
}

release_works()
{
	cd "$1"
	cc -Wall -Wextra -Werror -I"$top/libperfaux/include" -o "$tmp/client" \
		client.c -L"$build" -lperfaux
	LD_LIBRARY_PATH=$build "$tmp/client" ./*.data | diff expected -
}

check "only the API is exported, and all of it is versioned" \
	only_the_api_is_exported
check "the library keeps no global state, and cannot print or exit" a_good_guest
check "the ABI matches its baseline" matches "$top/abi/libperfaux.abi"
check "a moved field would be noticed" a_break_is_noticed
for release in "$top"/abi/*/; do
	check "release $(basename "$release")'s client reads its recordings" \
		release_works "$release"
done
