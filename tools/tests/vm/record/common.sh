# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# shellcheck shell=bash
#
# For the tests of recording in the VM. Sourcing it moves to $tmp.

# shellcheck source=../../../scripts/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/tap.sh"

here=$top/tools/tests/vm/record
# shellcheck disable=SC2034
arm64=$(dirname "$perfaux")/arm64
cd "$tmp" || exit

# compile NAME [FLAG...]: makes NAME.c, in this folder, for the guest.
compile()
{
	ccache aarch64-linux-gnu-gcc --sysroot="$("$top/tools/vm/build" sysroot)" \
		-O2 -Wall -Wextra -Werror -D_GNU_SOURCE -I"$top/libperfaux/include" \
		-o "$1" "$here/$1.c" "${@:2}"
}
