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

# With the warnings that strict projects turn on.
the_header_is_welcome()
{
	local flags=(-fsyntax-only -Wall -Wextra -Wshadow -Wconversion -Wpedantic
		-Werror -I"$top/libperfaux/include")

	cat >"$tmp/use" <<-'END'
		#include <perfaux.h>
		const char *why(const struct perfaux_sample *sample)
		{
			return perfaux_status_text(sample->status);
		}
	END
	cc -x c -std=c99 "${flags[@]}" "$tmp/use"
	c++ -x c++ -std=c++11 "${flags[@]}" "$tmp/use"
}

# New ones may be added.
constants_are_kept()
{
	"$top/tools/dist/list-constants" >"$tmp/constants"
	fails grep -vxFf "$tmp/constants" "$1"
}

a_renumbering_is_noticed()
{
	sed 's/^PERFAUX_NO_SYNC .*/&0/' "$top/abi/libperfaux.constants" >"$tmp/other"
	fails constants_are_kept "$tmp/other"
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
check "the header suits strict C99 and C++11" the_header_is_welcome
check "the ABI matches its baseline" matches "$top/abi/libperfaux.abi"
check "a moved field would be noticed" a_break_is_noticed
check "every constant keeps its value" constants_are_kept \
	"$top/abi/libperfaux.constants"
check "a renumbered one would be noticed" a_renumbering_is_noticed
for release in "$top"/abi/*/; do
	check "release $(basename "$release")'s client reads its recordings" \
		release_works "$release"
done
