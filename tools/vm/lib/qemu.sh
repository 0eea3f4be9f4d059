# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2154
#
# The emulator: one target, one board, and plugins.

QEMU_OPTIONS=(
	--python=/usr/bin/python3 --cc="ccache gcc"
	--target-list=aarch64-softmmu --without-default-features
	--without-default-devices --with-devices-aarch64=min
	--enable-tcg --enable-plugins --enable-fdt=system
	--disable-download --disable-debug-info --disable-install-blobs
	--disable-docs --disable-tools --disable-werror --disable-qom-cast-debug
)

# QEMU's configure wants a newer meson than Debian 12 has.
fetch_meson()
{
	say "fetching meson"
	apt_open amd64 'deb trixie'
	apt_unpack "$1" meson python3-pycotap
}

compile_qemu()
{
	local result=$1 log

	need vm
	PYTHONPATH=$(cached source/meson fetch_meson)/usr/lib/python3/dist-packages
	export PYTHONPATH
	open_tree system
	clean_build_environment
	log=$tree/.perfaux/log
	sync_file "$vm/config/qemu.mak" \
		"$tree/configs/devices/aarch64-softmmu/min.mak"

	if ! cmp -s - "$tree/build/options" <<<"${QEMU_OPTIONS[*]}"; then
		rm -rf "$tree/build"
		mkdir "$tree/build"
		logged "configuring QEMU" "$log" \
			env -C "$tree/build" ../configure "${QEMU_OPTIONS[@]}"
		echo "${QEMU_OPTIONS[*]}" >"$tree/build/options"
	fi
	logged "building QEMU" "$log" \
		ninja -C "$tree/build" -j"$jobs" qemu-system-aarch64
	cp "$tree/build/qemu-system-aarch64" "$result"
	install -D -m 644 -t "$result/include" "$tree/include/qemu/qemu-plugin.h"
}

build_qemu()
{
	local key

	make_overlay qemu patched
	key=$({
		overlay_id '^(docs/|MAINTAINERS$)'
		echo "${QEMU_OPTIONS[*]}"
		sed '/^#/d' "$vm/config/qemu.mak"
		declare -f compile_qemu
	} | digest)
	cached "qemu/$key" compile_qemu
}
