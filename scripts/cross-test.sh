#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Builds everything for arm64 in build/arm64, and runs the engine's tests under qemu-user.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
STP_BUILD_DIR=$STP_BUILD_DIR/arm64
. "$SOURCE_DIR/scripts/lib/setup.sh"
. "$SOURCE_DIR/scripts/lib/unpack.sh"

root=$STP_BUILD_DIR/root

arm64_apt() {
	apt_privately apt-get -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
		-o Dir::State::Status=/dev/null -o Debug::NoLocking=true "$@"
}

# The libraries and all that they need, unpacked and never installed.
fetch_libraries() {
	local package link

	[[ ! -d $root ]] || return 0
	echo "Fetching the libraries for arm64" >&2
	mkdir -p "$APT_DIR"/{lists,cache/archives}/partial "$root.part"
	arm64_apt -qq update || echo "Going on with the package lists at hand" >&2
	quietly arm64_apt install -y --download-only --no-install-recommends libc6-dev "${LIBRARY_PACKAGES[@]}"
	for package in "$APT_DIR"/cache/archives/*.deb; do
		dpkg-deb --extract "$package" "$root.part"
	done
	while read -r link; do
		ln -sfnr "$root.part$(readlink "$link")" "$link"
	done < <(find "$root.part" -type l -lname '/*')
	mv "$root.part" "$root"
}

install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
fetch_libraries
export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig
build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
	-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc "-DCMAKE_SYSROOT=$root"

status=0
for program in "$STP_BUILD_DIR"/tests/test_*; do
	name=${program##*/}
	# Those start stpd, which the kernel could not run.
	[[ $name != test_control_* && $name =~ ${1:-.} ]] || continue
	started=$SECONDS
	if (quietly qemu-aarch64 -L "$root" "$program"); then
		printf 'ok    %-24s %4d s\n' "$name" $((SECONDS - started))
	else
		echo "FAIL  $name"
		status=1
	fi
done
[[ ${started-} ]] || die "no test matches $1"
((status == 0))
