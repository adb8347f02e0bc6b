#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: sandbox.sh COMMAND...
# The first process of a fuzzer's sandbox.
# shellcheck source=../../scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/sandbox.sh"
. "$SOURCE_DIR/scripts/lib/fuzz.sh"

(($$ == 1)) || die "$0 runs only as the first process of a sandbox"
mount_private_scratch
add_fuzzing_network
unset TMPDIR XDG_RUNTIME_DIR
XDG_STATE_HOME=/var/tmp UBSAN_OPTIONS=print_stacktrace=1 "$@" || exit
