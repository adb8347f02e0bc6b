# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# A small guest kernel with KASAN, UBSAN, lockdep and kmemleak, built from Debian's source.

SANITIZED_SOURCE=linux-source-6.12
SANITIZED_CONFIG=$SOURCE_DIR/tests/vm/sanitizers.config
# shellcheck disable=SC2034 # the commands that start a guest read it
SANITIZED_PACKAGES=(flex bison bc libelf-dev)

# Under emulation half of the time goes to the checkers' own code, which needs no checking.
CHECKERS=(lockdep trace_preemptirq unwind_frame stacktrace dumpstack dumpstack_64 extable kmemleak)

fetch_kernel_source() {
	local root=$KERNEL_DIR/source

	[[ ! -e $root/linux ]] || return 0
	echo "Fetching $SANITIZED_SOURCE" >&2
	update_private_lists >&2
	rm -rf "$root"
	unpack_packages "$root" "$SANITIZED_SOURCE"
	tar -x -f "$root/usr/src/$SANITIZED_SOURCE.tar.xz" -C "$root"
	rm -r "${root:?}/usr"
	ln -s "$SANITIZED_SOURCE" "$root/linux"
}

make_sanitized() {
	local name flags=()

	for name in "${CHECKERS[@]}"; do
		flags+=("KASAN_SANITIZE_$name.o=n" "UBSAN_SANITIZE_$name.o=n" "CFLAGS_$name.o=-O3")
	done
	quietly make -s -C "$KERNEL_DIR/source/linux" -j "$(nproc)" "O=$KERNEL_DIR/sanitized/headers" \
		"${flags[@]}" "$@"
}

# Kconfig silently drops an option whose dependencies are off.
configure_sanitized() {
	local dropped

	make_sanitized "KCONFIG_ALLCONFIG=$SANITIZED_CONFIG" allnoconfig
	dropped=$(grep ^CONFIG_ "$SANITIZED_CONFIG" | grep -vxFf "$KERNEL_DIR/sanitized/headers/.config") || return 0
	die "the kernel would lack ${dropped//$'\n'/ }"
}

# It lays the result out as the packages of a stock kernel are, and builds again if the options change.
build_sanitized_kernel() {
	local image=$KERNEL_DIR/sanitized-image

	! cmp -s "$SANITIZED_CONFIG" "$image/options" || return 0
	fetch_kernel_source
	echo "Building a kernel with sanitizers, which takes about half an hour of processor time" >&2
	mkdir -p "$KERNEL_DIR/sanitized/headers"
	configure_sanitized
	make_sanitized bzImage modules
	rm -rf "$image"
	make_sanitized "INSTALL_MOD_PATH=$image" modules_install
	ln -s lib/modules "$image/modules"
	# With KASAN it does not start from its ELF file.
	cp "$KERNEL_DIR/sanitized/headers/arch/x86/boot/bzImage" "$image/vmlinuz"
	cp "$SANITIZED_CONFIG" "$image/options"
}
