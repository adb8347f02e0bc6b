#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds the Debian packages into build/packages, from a copy of the sources.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"

packages=$STP_BUILD_DIR/packages
copy=$packages/source
version=$(sed -n 's/^project(stp VERSION \([0-9.]*\).*/\1/p' "$SOURCE_DIR/CMakeLists.txt")

install_packages debhelper dh-dkms
rm -rf "$packages"
mkdir -p "$copy"
cp -R "$SOURCE_DIR"/{CMakeLists.txt,README.md,docs,examples,kernel,libstp,packaging,providers,utils} "$copy"
cp -R "$SOURCE_DIR/packaging/debian" "$copy"
cat "$SOURCE_DIR"/{COPYING,LICENSES/BSD-2-Clause.txt} >"$copy/debian/copyright"
cat >"$copy/debian/changelog" <<END
rdma-stp ($version) unstable; urgency=medium

  * Built from the sources of STP $version.

 -- $(sed -n 's/^Maintainer: //p' "$copy/debian/control")  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
END

echo "Building in $packages" >&2
(cd "$copy" && DEB_BUILD_OPTIONS="noautodbgsym ${DEB_BUILD_OPTIONS-}" quietly dpkg-buildpackage --build=binary --no-sign)
rm -rf "$copy"
ls "$packages"/*.deb
