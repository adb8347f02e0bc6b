#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: run-case.sh FUNCTION [ARGUMENT...]
# The first process of a case's sandbox. The case fails with the first command that does.
# shellcheck source=lib/harness.sh
. "$(dirname "$0")/lib/harness.sh"

# Reports go to files, because nobody reads the standard error of stpd.
use_sanitizers() {
	SANITIZER_RUNTIME=$(ldd "$STAGE_DIR/tools/verbs-test" | awk '/lib[at]san/ { print $3 }')
	export SANITIZER_RUNTIME
	export ASAN_OPTIONS=log_path=$WORK_DIR/sanitizer
	export TSAN_OPTIONS=$ASAN_OPTIONS
	export UBSAN_OPTIONS=$ASAN_OPTIONS:print_stacktrace=1
}

# at_exit COMMAND...: undoes something that the end of the sandbox would not. The last comes first.
at_exit() {
	undoings=("${*@Q}" "${undoings[@]}")
}

conclude() {
	local status=$? reports=(sanitizer.*) undoing

	trap - ERR
	if ((${#reports[@]})); then
		cat "${reports[@]}"
		status=1
	fi
	if ((status != 0)); then
		show_logs
		show_counters
	fi
	for undoing in "${undoings[@]}"; do
		eval "$undoing" || status=1
	done
	exit "$status"
}

undoings=()
furnish_sandbox
[[ -z ${STP_SANITIZE-} ]] || use_sanitizers
[[ -z ${STP_TEST_STOCK_BUFFER-} ]] || export STP_RECEIVE_BUFFER=$STOCK_RECEIVE_BUFFER
trap conclude EXIT
set -E
trap '((BASH_SUBSHELL)) || echo "error: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
"$@"
