# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian packages that are unpacked under the build folder and never installed.

APT_DIR=$STP_BUILD_DIR/apt

# apt_privately apt-get|apt-cache ARGUMENT...: with package lists of our own, which need no root.
apt_privately() {
	"$1" -o "Dir::State::Lists=$APT_DIR/lists" -o "Dir::Cache=$APT_DIR/cache" \
		-o "APT::Sandbox::User=$(id -un)" "${@:2}"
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
