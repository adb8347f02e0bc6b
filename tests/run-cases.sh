#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: run-cases.sh [PATTERN]
# Runs the cases whose names match the extended regular expression, each in its own sandbox.
# STP_PACE=quick|slow narrows them. With no pattern the default is quick.
# shellcheck source=blackbox/lib/harness.sh
. "$(dirname "$0")/blackbox/lib/harness.sh"

LOG_DIR=$STP_BUILD_DIR/test-logs
pace=${STP_PACE-}
[[ $pace || ${1-} ]] || pace=quick
passed=0
failed=0
running=

# run_case NAME. The case runs in the background so that a signal can end it at once.
run_case() {
	local log=$LOG_DIR/${1//\//.}.log started=${EPOCHREALTIME/./} status=0 tenths words

	read -ra words <<<"${CASE_COMMAND[$1]}"
	timeout --kill-after 5 "${CASE_LIMIT[$1]}" "${SANDBOX[@]}" \
		"$SOURCE_DIR/tests/blackbox/run-case.sh" "${words[@]}" </dev/null &>"$log" &
	running=$!
	wait "$running" || status=$?
	running=
	(check_aftermath) &>>"$log" || status=1
	tenths=$(((${EPOCHREALTIME/./} - started) / 100000))

	if ((status == 0)); then
		passed=$((passed + 1))
		printf 'ok    %-52s %3d.%d s\n' "$1" $((tenths / 10)) $((tenths % 10))
		return
	fi
	failed=$((failed + 1))
	((status != 124)) || echo "error: out of time after ${CASE_LIMIT[$1]} s" >>"$log"
	echo "FAIL  $1"
	sed 's/^/      /' "$log"
}

trap '[[ -z $running ]] || kill "$running"' EXIT
require_sandbox
mkdir -p "$LOG_DIR"
declare_cases

for name in "${CASE_NAMES[@]}"; do
	if [[ $name =~ ${1:-.} && (! $pace || $pace == "${CASE_PACE[$name]}") ]]; then
		run_case "$name"
	fi
done
((passed + failed)) || echo "no case matches ${1-}" >&2
echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
