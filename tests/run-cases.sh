#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: run-cases.sh [PATTERN]
# Runs the cases whose names match the extended regular expression, each in its own sandbox.
# STP_PACE=quick|slow narrows them. With no pattern the default is quick.
# STP_JOBS run at once, but for those that need the whole machine.
# shellcheck source=blackbox/lib/harness.sh
. "$(dirname "$0")/blackbox/lib/harness.sh"

LOG_DIR=$STP_BUILD_DIR/test-logs
pace=${STP_PACE-}
[[ $pace || ${1-} ]] || pace=quick
jobs=${STP_JOBS:-$(in_guest || (($(nproc) < 2)) && echo 1 || echo 2)}
passed=0
failed=0
declare -A name_of started_at

# They take gigabytes, spin on both processors, or load the machine on purpose.
SOLITARY='^(huge|limits|long/vast|isolated|congestion|load|cm/load|apps)/|^stock/(ib_\w+_lat|\w*pingpong)'

log_of() {
	echo "$LOG_DIR/${1//\//.}.log"
}

start_case() {
	local words

	read -ra words <<<"${CASE_COMMAND[$1]}"
	timeout --kill-after 5 "${CASE_LIMIT[$1]}" "${SANDBOX[@]}" \
		"$SOURCE_DIR/tests/blackbox/run-case.sh" "${words[@]}" </dev/null &>"$(log_of "$1")" &
	name_of[$!]=$1 started_at[$!]=${EPOCHREALTIME/./}
}

# report NAME STATUS TENTHS_OF_A_SECOND
report() {
	if (($2 == 0)); then
		passed=$((passed + 1))
		printf 'ok    %-52s %3d.%d s\n' "$1" $(($3 / 10)) $(($3 % 10))
		return
	fi
	failed=$((failed + 1))
	(($2 != 124)) || echo "error: out of time after ${CASE_LIMIT[$1]} s" >>"$(log_of "$1")"
	echo "FAIL  $1"
	sed 's/^/      /' "$(log_of "$1")"
}

# `wait -n` would miss a case that has already ended.
finish_a_case() {
	local job ended='' status=0

	for job in "${!name_of[@]}"; do
		[[ -e /proc/$job ]] || ended=$job
	done
	if [[ $ended ]]; then
		wait "$ended" || status=$?
	else
		wait -n -p ended "${!name_of[@]}" 2>/dev/null || status=$?
	fi
	[[ ${ended-} ]] || return 0
	(check_aftermath) &>>"$(log_of "${name_of[$ended]}")" || status=1
	report "${name_of[$ended]}" "$status" $(((${EPOCHREALTIME/./} - started_at[$ended]) / 100000))
	unset "name_of[$ended]"
}

# run_cases JOBS NAME...
run_cases() {
	local name

	for name in "${@:2}"; do
		while ((${#name_of[@]} >= $1)); do finish_a_case; done
		start_case "$name"
	done
	while ((${#name_of[@]})); do finish_a_case; done
}

name_of=() together=() alone=()
trap '((${#name_of[@]} == 0)) || kill "${!name_of[@]}"' EXIT
[[ $jobs =~ ^[1-9][0-9]*$ ]] || die "STP_JOBS takes a positive number, not $jobs"
require_sandbox
mkdir -p "$LOG_DIR"
declare_cases

for name in "${CASE_NAMES[@]}"; do
	[[ $name =~ ${1:-.} && (! $pace || $pace == "${CASE_PACE[$name]}") ]] || continue
	[[ $name =~ $SOLITARY ]] && alone+=("$name") || together+=("$name")
done
run_cases "$jobs" "${together[@]}"
run_cases 1 "${alone[@]}"
((passed + failed)) || echo "no case matches ${1-}" >&2
echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
