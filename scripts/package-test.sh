#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Tries the packages in a fresh Debian 12 root, from the mirrors that this machine's apt uses.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"

root=$STP_BUILD_DIR/debian-root

# Each line is a mirror and a suite.
# shellcheck disable=SC2016 # apt expands these
list_mirrors() {
	apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Origin: Debian' 'Identifier: Packages' |
		grep -E ' bookworm(-updates|-security)?$' | sort -u
}

((EUID == 0)) || die "debootstrap and chroot need root"
install_packages debootstrap
packages=("$STP_BUILD_DIR"/packages/*.deb)
((${#packages[@]})) || die "there are no packages: ./run package builds them"
mirrors=$(list_mirrors) || die "apt knows no mirror of Debian 12"

echo "Making a root in $root" >&2
rm -rf --one-file-system "$root"
quietly unshare --mount debootstrap --variant=minbase bookworm "$root" \
	"$(awk '$2 == "bookworm" { print $1; exit }' <<<"$mirrors")"
awk '{ print "deb", $0, "main" }' <<<"$mirrors" >"$root/etc/apt/sources.list"
cp /etc/hosts "$root/etc"
mkdir "$root/trial"
cp "${packages[@]}" "$SOURCE_DIR"/tests/packages/*.sh "$root/trial"
unshare --mount --pid --fork --kill-child --root "$root" --mount-proc \
	env -i PATH=/usr/sbin:/usr/bin ${http_proxy:+"http_proxy=$http_proxy"} /trial/as-root.sh
rm -rf --one-file-system "$root"
echo "The packages work, and leave nothing behind."
