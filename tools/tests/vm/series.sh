#!/bin/bash
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# tools/scripts/series and the work trees, on a toy repository and a toy Linux.

# shellcheck source=../../scripts/tap.sh
. "$(dirname "$0")/../../scripts/tap.sh"

export GIT_CONFIG_GLOBAL=/dev/null PERFAUX_BUILD=$tmp/build
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@localhost
export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@localhost
export PERFAUX_CACHE=$tmp/cache LINUX_SRC=$tmp/linux
repo=$tmp/repo series=$tmp/repo/tools/scripts/series work=$tmp/work

commit()
{
	git -C "$1" add -A
	git -C "$1" commit -q -m "$2" -m "Why: $2."
}

in_tree()
{
	"$repo/tools/vm/in-tree" "$@"
}

# A saved series: an edit, a file that grows in two steps, and a folder.
set_up()
{
	rm -rf "$repo" "$work" "$LINUX_SRC" "$PERFAUX_CACHE" "$PERFAUX_BUILD"
	mkdir -p "$repo"/{tools/{scripts,vm},kernel/patches} "$LINUX_SRC/lib"
	cp -r "$top"/tools/vm/{lib,in-tree} "$repo/tools/vm"
	cp "$top/tools/scripts/series" "$repo/tools/scripts"
	ln -s /bin/true "$repo/tools/scripts/need"
	printf '%s\n' 'kernel/new.c lib/new.c # a file' 'tests/ tools/tests/' \
		'!tests/private' >"$repo/kernel/files.map"
	printf 'The subject\n\nThe blurb & more.\n' \
		>"$repo/kernel/patches/cover-letter.txt"
	mkdir "$repo/tests"
	touch "$repo"/tests/{rules.mk,private} "$repo/kernel/new.c"
	git init -q "$repo"
	seq 20 >"$LINUX_SRC/Kbuild"
	echo old >"$LINUX_SRC/lib/old.c"

	"$series" checkout linux "$work"
	sed -i 's/^10$/ten/' "$work/Kbuild"
	echo one >"$work/lib/new.c"
	commit "$work" 'Edit and add'
	echo two >>"$work/lib/new.c"
	commit "$work" Grow
	mkdir -p "$work/tools/tests"
	install -m 755 /dev/stdin "$work/tools/tests/run" <<<'#!/bin/sh'
	commit "$work" 'Add tests'
	"$series" save --overwrite linux "$work"
	commit "$repo" Save
}

history()
{
	git -C "$1" log --format='%T %an %ae %B' base..HEAD
}

round_trip()
{
	set_up
	same $'one\ntwo' "$(cat "$repo/kernel/new.c")"
	test -x "$repo/tests/run"
	fails grep -r -e two -e /bin/sh "$repo/kernel/patches"
	"$series" checkout linux "$tmp/again"
	same "$(history "$work")" "$(history "$tmp/again")"
	"$series" save linux "$tmp/again"
	same '' "$(git -C "$repo" status --porcelain)"
}

export_applies()
{
	local want

	set_up
	want=$(history "$work")
	"$series" export
	git -C "$work" reset -q --hard base
	git -C "$work" am -q "$PERFAUX_BUILD"/series/linux/*.patch
	same "$want" "$(history "$work")"
	cd "$PERFAUX_BUILD/series/linux"
	grep -Fx 'Subject: [PATCH 0/3] The subject' 0000-cover-letter.eml
	grep -Fx 'The blurb & more.' 0000-cover-letter.eml
}

plain_files_need_no_save()
{
	set_up
	echo three >>"$repo/kernel/new.c"
	echo extra >"$repo/tests/extra"
	same 'extra run' "$(in_tree t ls tools/tests | xargs)"
	same three "$(in_tree t tail -n1 lib/new.c)"
	"$series" export
	grep -x +three "$PERFAUX_BUILD"/series/linux/0002-*
	grep -x +extra "$PERFAUX_BUILD"/series/linux/0003-*
}

save_loses_nothing()
{
	set_up
	echo ours >>"$repo/kernel/new.c"
	"$series" save linux "$work"
	same ours "$(tail -n1 "$repo/kernel/new.c")"

	echo theirs >>"$work/lib/new.c"
	commit "$work" 'Grow again'
	fails "$series" save linux "$work"
	same ' M kernel/new.c' "$(git -C "$repo" status --porcelain)"

	git -C "$repo" checkout -q kernel/new.c
	"$series" save linux "$work"
	same theirs "$(tail -n1 "$repo/kernel/new.c")"
}

save_keeps_newer_patches()
{
	set_up
	sed -i s/^+ten/+TEN/ "$repo"/kernel/patches/0001-*
	fails "$series" save linux "$work" 2>"$tmp/err"
	grep 'kernel/patches may be newer' "$tmp/err"
	grep -x +TEN "$repo"/kernel/patches/0001-*
	"$series" save --overwrite linux "$work"
	grep -x +ten "$repo"/kernel/patches/0001-*
}

other_trees()
{
	set_up
	git clone -q "$work" "$tmp/clone"
	fails "$series" save linux "$tmp/clone" 2>"$tmp/err"
	grep 'may be newer' "$tmp/err"

	git -C "$work" worktree add -q "$tmp/second"
	echo 21 >>"$tmp/second/Kbuild"
	commit "$tmp/second" Fourth
	"$series" save --overwrite linux "$tmp/second"
	fails "$series" save linux "$work"
	ls "$repo"/kernel/patches/0004-*
}

paused_rebase()
{
	set_up
	GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git -C "$work" rebase -i base
	fails "$series" save linux "$work" 2>"$tmp/err"
	grep 'finish the rebase' "$tmp/err"
	git -C "$work" rebase --abort
	git -C "$work" bisect start HEAD base
	fails "$series" save linux "$work"
	same '' "$(git -C "$repo" status --porcelain)"
}

unmapped_file()
{
	set_up
	echo x >"$work/lib/stray.c"
	commit "$work" Stray
	fails "$series" save linux "$work" 2>"$tmp/err"
	grep 'lib/stray.c.*files.map' "$tmp/err"
	same '' "$(git -C "$repo" status --porcelain)"
}

upstream_file_in_mapped_folder()
{
	set_up
	echo 'ourlib/ lib/' >>"$repo/kernel/files.map"
	echo edited >>"$work/lib/old.c"
	commit "$work" 'Edit in a folder'
	"$series" save linux "$work"
	test ! -e "$repo/ourlib/old.c"
	grep -x +edited "$repo"/kernel/patches/0004-*
	install -D "$work/lib/old.c" "$repo/ourlib/old.c"
	fails "$series" save linux "$work"
}

trees_follow()
{
	local before

	set_up
	before=$(in_tree t stat -c %y Kbuild lib/old.c)
	echo three >>"$repo/kernel/new.c"
	same "$before" "$(in_tree t stat -c %y Kbuild lib/old.c)"

	in_tree --stock t diff -r -x .perfaux -x tools . "$LINUX_SRC"
	echo newer >"$LINUX_SRC/lib/other.c"
	rm "$LINUX_SRC/lib/old.c"
	same 'new.c other.c' "$(in_tree t ls lib | xargs)"

	sed -i s/ten/TEN/ "$work/Kbuild"
	git -C "$work" diff >"$tmp/extra.patch"
	in_tree --patch "$tmp/extra.patch" t grep -x TEN Kbuild
	in_tree t grep -x ten Kbuild
	same "$(seq 20)" "$(cat "$LINUX_SRC/Kbuild")"
}

# key_with [PATCH]: what the cache knows the patched tree by.
key_with()
{
	# shellcheck disable=SC2016
	bash -c '. "$0"; make_overlay linux patched "$@"; overlay_id' \
		"$repo/tools/vm/lib/all.sh" "$@"
}

unusual_patches()
{
	set_up
	: >"$tmp/empty.patch"
	fails in_tree --patch "$tmp/empty.patch" t true 2>"$tmp/err"
	grep 'empty.patch holds no diff' "$tmp/err"

	git -C "$work" mv lib/old.c lib/moved.c
	git -C "$work" diff HEAD >"$tmp/rename.patch"
	same old "$(in_tree --patch "$tmp/rename.patch" t cat lib/moved.c)"

	sed s/^rename/copy/ "$tmp/rename.patch" >"$tmp/copy.patch"
	same old "$(in_tree --patch "$tmp/copy.patch" t cat lib/moved.c)"
	printf '%s\n' '--- linux.orig/lib/old.c' '+++ linux/lib/old.c' '@@ -1 +1 @@' \
		-old +new >"$tmp/plain.patch"
	same new "$(in_tree --patch "$tmp/plain.patch" t cat lib/old.c)"

	git -C "$work" rm -qf lib/moved.c
	git -C "$work" diff HEAD >"$tmp/delete.patch"
	key_with >"$tmp/keys"
	key_with "$tmp/delete.patch" >>"$tmp/keys"
	same 2 "$(sort -u "$tmp/keys" | wc -l)"
}

callers_flags()
{
	set_up
	KCFLAGS=-O0 LLVM=1 in_tree t env >"$tmp/env"
	fails grep -E '^(KCFLAGS|LLVM)=' "$tmp/env"
}

patched_source()
{
	set_up
	echo mine >>"$work/lib/new.c"
	same mine "$(LINUX_SRC=$work in_tree t tail -n1 lib/new.c)"
	LINUX_SRC=$work fails in_tree --stock t true
}

wrong_source()
{
	set_up
	seq 100 120 >"$LINUX_SRC/Kbuild"
	fails in_tree t true 2>"$tmp/err"
	grep 'does not apply' "$tmp/err"
	LINUX_SRC=$tmp fails in_tree t true 2>"$tmp/err"
	grep 'not a linux source tree' "$tmp/err"
}

check 'save and checkout give the same commits and files back' round_trip
check 'git am applies the export' export_applies
check 'a change to a plain file needs no save' plain_files_need_no_save
check 'save keeps the newer side, and refuses to guess' save_loses_nothing
check 'save keeps patches that changed since the checkout' save_keeps_newer_patches
check 'a clone or a second worktree is not taken to be current' other_trees
check 'save refuses a paused rebase or bisect' paused_rebase
check 'save refuses a new file that is not mapped' unmapped_file
check 'save copies no upstream file' upstream_file_in_mapped_folder
check 'a work tree follows the series and the source' trees_follow
check 'an empty patch is refused; other unusual ones count' unusual_patches
check "the caller's flags stay out of a shared build" callers_flags
check 'a source that has the series is used as it is' patched_source
check 'a source that does not fit is named' wrong_source
