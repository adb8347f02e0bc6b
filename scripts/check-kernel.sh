#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: check-kernel.sh build SERIES | sparse SERIES | checkpatch
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/kernel.sh"

ALLOWED='stp_.*|mem(cpy|move|set|cmp)'
# What the kernel's own compiler flags add to any code: tracing, hardening and thunks.
INSTRUMENTATION='__fentry__|_mcount|__(ref_)?stack_chk_.*|__x86_.*_thunk.*|_*fortify_panic|__ubsan_.*'

# The module builds, and its engine calls nothing but the host interface and four memory functions.
check_build() {
	local foreign

	build_module "$1"
	foreign=$(find "$(module_dir "$1")/libstp" -name '*.o' -print0 |
		xargs -0 nm --undefined-only --format=just-symbols |
		sed -E "/^($ALLOWED|$INSTRUMENTATION|.*:|)\$/d" | sort -u)
	[[ -z $foreign ]] || die "under Linux $1 the engine needs: ${foreign//$'\n'/ }"
}

# What it says of the kernel's own headers is not ours to mend.
check_sparse() {
	local report

	report=$(kbuild "$1" C=2 modules 2>&1) || die "sparse failed:"$'\n'"$report"
	! grep -E "^$(module_dir "$1")/[^:]*:[0-9:]+ (warning|error):" <<<"$report"
}

# clang-format decides the layout.
check_checkpatch() {
	fetch_checkpatch
	cd "$SOURCE_DIR"
	find kernel -name '*.[ch]' -print0 | xargs -0 -n 8 -P "$(nproc)" \
		"$KERNEL_DIR/checkpatch/checkpatch.pl" --no-tree --terse --no-summary --show-types \
		--ignore LEADING_SPACE,CODE_INDENT,SPDX_LICENSE_TAG,LINUX_VERSION_CODE --file
}

"check_${1:?which check?}" "${@:2}"
