# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian's kernel packages, unpacked under the build folder and never installed. A SERIES is 6.1 or
# 6.12 from Debian 12, `newest` from the backports of Debian 13, or `sanitized`.
. "$SOURCE_DIR/scripts/lib/unpack.sh"
. "$SOURCE_DIR/scripts/lib/sanitized_kernel.sh"

KERNEL_DIR=$STP_BUILD_DIR/kernels
# shellcheck disable=SC2034 # the commands that start a guest read it
GUEST_PACKAGES=(qemu-system-x86 busybox-static kmod xz-utils zstd libelf1 patchelf)
# What no kernel log may hold: warnings, crashes, damaged memory, stalls and leaked references.
# shellcheck disable=SC2034 # the guest's scripts read it
KERNEL_COMPLAINTS='WARNING:|BUG[: ]|Oops|Call Trace:|Kernel panic|pagealloc:|UBSAN:|detected stall|blocked for more than|waiting for .* to become free'

# Debian 13's kernels are built with its compiler, and their build tools need its libraries.
NEWEST_COMPILER=x86_64-linux-gnu-gcc-14
NEWEST_TOOLS=({gcc,cpp}-14-x86-64-linux-gnu libc6 libelf1t64 libssl3t64)

# kernel_dependencies PACKAGE KINDS: those of its dependencies that are called linux-KIND-RELEASE.
kernel_dependencies() {
	apt_privately apt-cache depends --important "$1" |
		awk -v "name=^linux-($2)-[0-9]" '$1 == "Depends:" && $2 ~ name { print $2 }'
}

# resolve_meta_package headers|image SERIES: the package that it stands for today. A suite's own
# series has no number in the name.
resolve_meta_package() {
	local meta=linux-$1

	[[ $2 != 6.12 ]] || meta+=-$2
	meta+=-$(dpkg --print-architecture)
	echo "Fetching $meta" >&2
	update_private_lists >&2
	kernel_dependencies "$meta" "$1" | grep . ||
		die "apt knows no $meta: are Debian 12's security updates among its sources?"
}

# from_suite_of SERIES COMMAND...
from_suite_of() {
	if [[ $1 == newest ]]; then
		with_backports_of trixie "${@:2}"
	else
		"${@:2}"
	fi
}

# add_newest_tools ROOT: makes the compiler and kbuild's programs load the libraries beside them.
add_newest_tools() {
	local libraries=$1/usr/lib/x86_64-linux-gnu program

	unpack_packages "$1" "${NEWEST_TOOLS[@]}"
	while read -r program; do
		patchelf --print-interpreter "$program" &>/dev/null || continue
		patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$program"
		patchelf --force-rpath --set-rpath "$libraries" "$program"
	done < <(find "$1"/usr/{bin,libexec,lib/linux-kbuild-*} -type f -executable)
}

unpack_kernel_headers() {
	local root=$KERNEL_DIR/$1 headers parts

	headers=$(resolve_meta_package headers "$1")
	mapfile -t parts < <(kernel_dependencies "$headers" 'headers|kbuild|base')
	rm -rf "$root"
	unpack_packages "$root" "$headers" "${parts[@]}"
	[[ $1 != newest ]] || add_newest_tools "$root"
	sed -Ei "s|([ =])/usr/src/|\1$root/usr/src/|" "$root/usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" "$root/headers"
}

# fetch_kernel_headers SERIES: makes $KERNEL_DIR/SERIES/headers a folder for `make -C`.
fetch_kernel_headers() {
	if [[ $1 == sanitized ]]; then
		build_sanitized_kernel
	elif [[ ! -e $KERNEL_DIR/$1/headers ]]; then
		from_suite_of "$1" unpack_kernel_headers "$1"
	fi
}

# fetch_kernel_image SERIES: puts vmlinuz and modules/RELEASE in $KERNEL_DIR/SERIES-image.
fetch_kernel_image() {
	local root=$KERNEL_DIR/$1-image image release parts

	image=$(resolve_meta_package image "$1")
	release=${image#linux-image-}
	mapfile -t parts < <(kernel_dependencies "$image" 'binary|modules|base')
	rm -rf "$root"
	unpack_packages "$root" "$image" "${parts[@]}"
	[[ -e $root/lib ]] || ln -s usr/lib "$root/lib"
	depmod -b "$root" "$release"
	ln -s lib/modules "$root/modules"
	ln -sr "$(find "$root" -type f -name 'vmlinuz*')" "$root/vmlinuz"
}

# number_at FILE OFFSET BYTES
number_at() {
	od --address-radix=n --endian=little --format="u$3" --skip-bytes="$2" --read-bytes="$3" "$1"
}

# unpack_kernel_elf SERIES: puts vmlinux beside vmlinuz, to spare the emulator the decompression.
# The offsets are those of the x86 boot protocol. The payload ends with its unpacked size.
unpack_kernel_elf() {
	local packed=$KERNEL_DIR/$1-image/vmlinuz elf=$KERNEL_DIR/$1-image/vmlinux start length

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
	local objects compiler=()

	fetch_kernel_headers "$1"
	[[ $1 != newest ]] || compiler=("CC=$KERNEL_DIR/$1/usr/bin/$NEWEST_COMPILER")
	objects=$(module_dir "$1")
	mkdir -p "$objects/libstp"
	find "$objects" -type l -delete
	cp -R --symbolic-link "$SOURCE_DIR"/kernel/* "$objects"
	cp -R --symbolic-link "$SOURCE_DIR/libstp/engine" "$objects/libstp"
	make -s -C "$KERNEL_DIR/$1/headers" -j "$(nproc)" -k M="$objects" \
		CONFIG_DEBUG_INFO_BTF_MODULES= "${compiler[@]}" "${@:2}"
}

# build_module SERIES
build_module() {
	in_turn "module-$1" quietly kbuild "$1" modules
}

# prepare_guest SERIES
prepare_guest() {
	build_module "$1"
	[[ $1 != sanitized && ! -e $KERNEL_DIR/$1-image/vmlinux ]] || return 0
	from_suite_of "$1" fetch_kernel_image "$1"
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
