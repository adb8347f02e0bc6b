# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian's kernel packages, unpacked under the build folder and never installed.
. "$SOURCE_DIR/scripts/lib/unpack.sh"

KERNEL_DIR=$STP_BUILD_DIR/kernels
# shellcheck disable=SC2034 # the commands that start a guest read it
GUEST_PACKAGES=(qemu-system-x86 busybox-static kmod xz-utils zstd libelf1)
# What no kernel log may hold: warnings, crashes, damaged memory, stalls and leaked references.
# shellcheck disable=SC2034 # the guest's scripts read it
KERNEL_COMPLAINTS='WARNING:|BUG[: ]|Oops|Call Trace:|Kernel panic|pagealloc:|detected stall|blocked for more than|waiting for .* to become free'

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

# number_at FILE OFFSET BYTES
number_at() {
	od --address-radix=n --endian=little --format="u$3" --skip-bytes="$2" --read-bytes="$3" "$1"
}

# unpack_kernel_elf SERIES: puts vmlinux beside vmlinuz, to spare the emulator the decompression.
# The offsets are those of the x86 boot protocol. The payload ends with its unpacked size.
unpack_kernel_elf() {
	local packed=$KERNEL_DIR/$1-image/vmlinuz elf=$KERNEL_DIR/$1-image/vmlinux start length

	[[ ! -e $elf ]] || return 0
	start=$((($(number_at "$packed" 0x1f1 1) + 1) * 512 + $(number_at "$packed" 0x248 4)))
	length=$(($(number_at "$packed" 0x24c 4) - 4))
	dd if="$packed" iflag=skip_bytes,count_bytes skip="$start" count="$length" bs=1M status=none |
		zstd --decompress --stdout >"$elf.$$"
	mv "$elf.$$" "$elf"
}

# module_dir SERIES: where rdma_stp.ko is built.
module_dir() {
	echo "$STP_BUILD_DIR/module/$1"
}

# kbuild SERIES [MAKE_ARGUMENT...]. It writes beside the sources, so it gets a tree of links to them.
kbuild() {
	local objects

	fetch_kernel_headers "$1"
	objects=$(module_dir "$1")
	mkdir -p "$objects/libstp"
	find "$objects" -type l -delete
	cp -R --symbolic-link "$SOURCE_DIR"/kernel/* "$objects"
	cp -R --symbolic-link "$SOURCE_DIR/libstp/engine" "$objects/libstp"
	make -s -C "$KERNEL_DIR/$1/headers" -j "$(nproc)" -k M="$objects" \
		CONFIG_DEBUG_INFO_BTF_MODULES= "${@:2}"
}

# build_module SERIES
build_module() {
	in_turn "module-$1" quietly kbuild "$1" modules
}

# prepare_guest SERIES
prepare_guest() {
	build_module "$1"
	fetch_kernel_image "$1"
	unpack_kernel_elf "$1"
}

# Debian ships it only in the kernel's source. This puts it in $KERNEL_DIR/checkpatch.
fetch_checkpatch() {
	local root=$KERNEL_DIR/checkpatch

	[[ ! -e $root/checkpatch.pl ]] || return 0
	echo "Fetching checkpatch" >&2
	update_private_lists >&2
	rm -rf "$root"
	unpack_packages "$root" linux-source-6.1
	tar -x -f "$root"/usr/src/linux-source-6.1.tar.xz -C "$root" --strip-components 2 \
		linux-source-6.1/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
	rm -r "${root:?}/usr"
}
