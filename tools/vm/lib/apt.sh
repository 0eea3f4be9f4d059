# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2154
#
# Downloads from Debian, through apt directories of our own. Signatures are
# checked, and the machine's apt setup is only read.

debian_mirror()
{
	local uri=${DEBIAN_MIRROR:-}

	# shellcheck disable=SC2016
	[ -n "$uri" ] || uri=$(apt-get indextargets --no-release-info \
		--format '$(RELEASE) $(COMPONENT) $(REPO_URI)' | awk '
		$1 ~ /^(bookworm|trixie|(old)*stable)$/ && $2 == "main" {
			if (!best || (best !~ /\/debian\/$/ && $3 ~ /\/debian\/$/))
				best = $3
		}
		END { print best }')
	[ -n "$uri" ] ||
		die "apt's sources name no Debian mirror: set DEBIAN_MIRROR"
	echo "$uri"
}

# apt_open ARCH 'deb|deb-src SUITE'...: make apt_get use these sources, and no
# others, until this shell or subshell ends.
apt_open()
{
	local arch=$1 mirror entry
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg

	shift
	apt_dir=$cache/apt/$(digest <<<"$arch $*")
	lock "${apt_dir#"$cache"/}"
	mirror=$(debian_mirror)
	mkdir -p "$apt_dir"/{empty,lists/partial,cache/archives/partial}
	for entry; do
		echo "${entry% *} [signed-by=$keyring] $mirror ${entry#* } main"
	done >"$apt_dir/sources.list"

	# No package is ever configured, so none needs the tools for that.
	for entry in dpkg debconf; do
		printf '%s\n' "Package: $entry" "Status: install ok installed" \
			"Version: 999" "Architecture: $arch" ""
	done >"$apt_dir/status"

	cat >"$apt_dir/apt.conf" <<-EOF
		#clear APT::Update;
		#clear APT::Default-Release;
		#clear APT::Architectures;
		#clear Acquire::IndexTargets::deb::DEP-11;
		APT::Architecture "$arch";
		APT::Architectures { "$arch"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Dir::Cache "$apt_dir/cache";
		Dir::Etc::preferences "$apt_dir/empty/none";
		Dir::Etc::preferencesparts "$apt_dir/empty";
		Dir::Etc::sourcelist "$apt_dir/sources.list";
		Dir::Etc::sourceparts "$apt_dir/empty";
		Dir::State "$apt_dir";
		Dir::State::lists "$apt_dir/lists";
		Dir::State::status "$apt_dir/status";
	EOF
	apt_get -qq --error-on=any update ||
		die "cannot read Debian's package lists from $mirror"
}

apt_get()
{
	apt-get -c "$apt_dir/apt.conf" -q "$@"
}

# apt_unpack FOLDER PACKAGE...: download these packages and unpack them.
apt_unpack()
{
	local folder=$1 downloads deb

	shift
	downloads=$(mktemp -d -p "$scratch")
	(cd "$downloads" && apt_get download "$@") ||
		die "cannot download $*"
	for deb in "$downloads"/*.deb; do
		dpkg-deb -x "$deb" "$folder"
	done
	rm -rf "$downloads"
}

# apt_closure PACKAGE...: print these packages and all that they depend on.
apt_closure()
{
	apt_get --simulate install "$@" | awk '$1 == "Inst" { print $2 }'
}
