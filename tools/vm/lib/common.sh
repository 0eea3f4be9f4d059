# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# shellcheck shell=bash
#
# What every VM script needs: messages, a scratch folder and the cache.

set -euo pipefail
shopt -s inherit_errexit nullglob
export LC_ALL=C

vm=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
top=${vm%/tools/vm}
cache=$(realpath -m "${PERFAUX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfaux}")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit "${die_status:-1}"
}

# Print the comment at the top of the running script.
usage()
{
	sed -n '3,/^[^#]/s/^# \?//p' "$0"
}

need()
{
	"$top/tools/scripts/need" "$@"
}

# A short name for the bytes on standard input.
digest()
{
	local sum

	sum=$(sha256sum)
	echo "${sum:0:16}"
}

# lock NAME: wait for the lock, and hold it until this shell or subshell ends.
lock()
{
	local fd

	mkdir -p "$cache/locks"
	exec {fd}>"$cache/locks/${1//\//-}"
	flock -n "$fd" && return
	say "waiting for another process to finish with $1"
	flock "$fd"
}

# prune KIND: keep the ten results used last, and any used in the last 3 hours.
prune()
{
	local old

	find "$cache/$1" -mindepth 1 -maxdepth 1 -printf '%T@ %p\n' | sort -rn |
		tail -n +11 | while read -r _ old; do
		[ -n "$(find "$old" -maxdepth 0 -mmin +180)" ] || continue
		# A half-removed result must not be found under its name.
		mv -T "$old" "$old.old" && rm -rf "$old.old"
	done
}

# cached KIND/KEY COMMAND...: print the folder of that result. If there is none
# yet, COMMAND FOLDER makes it. A result appears whole or not at all.
cached()
{
	local name=$1 result=$cache/$1

	shift
	if [ ! -d "$result" ]; then
		(
			lock "$name"
			[ ! -d "$result" ] || exit 0
			rm -rf "$result.new"
			mkdir -p "$result.new"
			"$@" "$result.new"
			mv -T "$result.new" "$result"
			prune "${name%/*}"
		) >&2
	fi
	touch -c "$result"
	echo "$result"
}

# logged TITLE LOG COMMAND...: run a long command with its output in LOG. Show
# its latest line now and then, and the end of the log if it fails.
logged()
{
	local title=$1 log=$2 began=$SECONDS shown=$SECONDS line

	shift 2
	say "$title (log: $log)"
	if ! "$@" </dev/null 2>&1 | tee "$log" | while read -r line; do
		((SECONDS - shown >= 15)) || continue
		shown=$SECONDS
		printf '  %4ds  %.70s\n' $((SECONDS - began)) "$line" >&2
	done; then
		tail -n 40 "$log" >&2
		die "$title failed"
	fi
}

# Keep the caller's make, its flags and its compiler out of a foreign build.
clean_build_environment()
{
	unset MAKEFLAGS MFLAGS MAKELEVEL O V CC CXX AR CFLAGS CPPFLAGS LDFLAGS \
		ARCH CROSS_COMPILE WERROR DESTDIR PREFIX \
		KCFLAGS KCPPFLAGS KAFLAGS LLVM LOCALVERSION EXTRA_CFLAGS
	export CCACHE_NOHASHDIR=1
	export CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,time_macros
}

# shellcheck disable=SC2034
jobs=${PERFAUX_JOBS:-$(nproc)}
