# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian's kernel packages, unpacked under the build folder and never installed.
. "$SOURCE_DIR/scripts/lib/unpack.sh"

KERNEL_DIR=$STP_BUILD_DIR/kernels

# kernel_dependencies PACKAGE: the headers, kbuild and image packages that it depends on.
kernel_dependencies() {
	apt_privately apt-cache depends --important "$1" |
		awk '$1 == "Depends:" && $2 ~ /^linux-(headers|kbuild|image)-/ { print $2 }'
}

# kernel_meta_package headers|image SERIES. Debian 12's own series has no number in the name.
kernel_meta_package() {
	local infix=-$2

	[[ $2 != 6.1 ]] || infix=
	echo "linux-$1$infix-$(dpkg --print-architecture)"
}

# resolve_meta_package PACKAGE: the package that it stands for today.
resolve_meta_package() {
	echo "Fetching $1" >&2
	update_private_lists >&2
	kernel_dependencies "$1" | grep . ||
		die "apt knows no $1: are Debian 12's security updates among its sources?"
}

# fetch_kernel_headers SERIES: makes $KERNEL_DIR/SERIES/headers a folder for `make -C`.
fetch_kernel_headers() {
	local root=$KERNEL_DIR/$1 meta headers parts

	[[ ! -e $root/headers ]] || return 0
	meta=$(kernel_meta_package headers "$1")
	headers=$(resolve_meta_package "$meta")
	mapfile -t parts < <(kernel_dependencies "$headers" | grep -v '^linux-image-')

	rm -rf "$root"
	unpack_packages "$root" "$headers" "${parts[@]}"
	sed -i "s| /usr/src/| $root/usr/src/|" "$root/usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" "$root/headers"
}

# fetch_kernel_image SERIES: puts vmlinuz and modules/RELEASE in $KERNEL_DIR/SERIES-image.
fetch_kernel_image() {
	local root=$KERNEL_DIR/$1-image meta image release

	[[ ! -e $root/vmlinuz ]] || return 0
	meta=$(kernel_meta_package image "$1")
	image=$(resolve_meta_package "$meta")
	release=${image#linux-image-}
	rm -rf "$root"
	unpack_packages "$root" "$image"
	[[ -e $root/lib ]] || ln -s usr/lib "$root/lib"
	depmod -b "$root" "$release"
	ln -s lib/modules "$root/modules"
	ln -s "boot/vmlinuz-$release" "$root/vmlinuz"
}
