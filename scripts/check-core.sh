#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: check-core.sh SERIES
# Proves that the core is freestanding: kbuild compiles it against that series of Debian's
# kernel, and the objects call nothing but the host interface and the four memory functions.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/kernel.sh"

series=${1:?which kernel series?}
objects=$KERNEL_DIR/$series/objects

ALLOWED='stp_.*|mem(cpy|move|set|cmp)'
# What the kernel's own compiler flags add to any code: tracing, hardening and thunks.
INSTRUMENTATION='__fentry__|_mcount|__stack_chk_.*|__x86_.*_thunk.*|_*fortify_panic|__ubsan_.*'

fetch_kernel_headers "$series"

# kbuild writes beside the sources, so it gets a tree of links to them.
rm -rf "$objects"
mkdir -p "$objects/libstp"
ln -s "$SOURCE_DIR/kernel/Kbuild" "$objects"
cp -R --symbolic-link "$SOURCE_DIR/libstp/core" "$objects/libstp"
quietly make -C "$KERNEL_DIR/$series/headers" -j "$(nproc)" -k M="$objects" stp_core.o

foreign=$(nm --undefined-only --format=just-symbols "$objects/stp_core.o" |
	sed -E "/^($ALLOWED|$INSTRUMENTATION)\$/d")
[[ -z $foreign ]] || die "under Linux $series the core needs: ${foreign//$'\n'/ }"
