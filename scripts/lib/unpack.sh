# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian packages that are unpacked under the build folder and never installed.

APT_DIR=$STP_BUILD_DIR/apt
APT_SOURCES=()

# apt_privately apt-get|apt-cache ARGUMENT...: with package lists of our own, which need no root.
apt_privately() {
	"$1" -o "Dir::State::Lists=$APT_DIR/lists" -o "Dir::Cache=$APT_DIR/cache" \
		-o "APT::Sandbox::User=$(id -un)" "${APT_SOURCES[@]}" "${@:2}"
}

update_private_lists() {
	mkdir -p "$APT_DIR"/{lists,cache/archives}/partial
	in_turn apt apt_privately apt-get -qq update || echo "Going on with the package lists at hand" >&2
}

# unpack_packages FOLDER PACKAGE...
unpack_packages() {
	local package

	mkdir -p "$1"
	(cd "$1" && in_turn apt quietly apt_privately apt-get download "${@:2}")
	for package in "$1"/*.deb; do
		dpkg-deb --extract "$package" "$1"
		rm "$package"
	done
}

# with_suites 'SUITE...' COMMAND...: its packages are those of another Debian, from the first suite that has them.
with_suites() (
	local mirror suites suite

	read -ra suites <<<"$1"
	update_private_lists >&2
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt_privately apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sort -u | sed -n 1p)
	[[ $mirror ]] || die "apt knows no mirror of Debian 12"
	APT_DIR+=-${suites[-1]}
	mkdir -p "$APT_DIR"
	for suite in "${suites[@]}"; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$APT_DIR/sources.list"
	APT_SOURCES=(-o "Dir::Etc::SourceList=$APT_DIR/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o Dir::State::Status=/dev/null -o "APT::Default-Release=${suites[0]}")
	"${@:2}"
)

# with_backports_of SUITE COMMAND...
with_backports_of() {
	with_suites "$1-backports $1" "${@:2}"
}
