# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Every scenario of verbs-test's general suites, on every path that suits it.

verbs_cases() {
	local path

	for path in "${ALL_PATHS[@]}"; do
		PACE=$(pace_of "$path" local local-copy loopback veth veth-{ipv6,plain} card lossy) \
			suite_cases data data_scenario "$path"
	done
	# A lost NAK turns any error into a timeout, on a card too.
	for path in "${LOSSLESS_PATHS[@]}"; do
		PACE=$(pace_of "$path" local local-copy veth veth-plain) \
			suite_cases errors error_scenario "$path"
		PACE=$(pace_of "$path" local veth) suite_cases exits exit_scenario "$path"
	done
	# Plain RoCEv2 waits out a timeout for each lost NAK: hundreds of them in a lossy gigabyte.
	for path in "${LOSSLESS_PATHS[@]}" lossy; do
		LIMIT=180 PACE=$(pace_of "$path" local local-copy veth) suite_cases huge data_scenario "$path"
	done
}

# pace_of PATH QUICK_PATH...
pace_of() {
	[[ " ${*:2} " == *" $1 "* ]] && echo quick || echo slow
}

# suite_cases SUITE FUNCTION PATH...
suite_cases() {
	local scenarios scenario path

	scenarios=$("$STP_BUILD_DIR/tests/verbs-test" -l "$1")
	[[ $scenarios ]] || die "the suite $1 is empty"
	for scenario in $scenarios; do
		for path in "${@:3}"; do
			test_case "$1/$scenario/$path" "$2" "$scenario" "$path"
		done
	done
}

# data_scenario SCENARIO PATH
data_scenario() {
	use_path "$2"
	run_scenario "$1"
	expect_carried "$(bytes_moved)"
	case $1 in
	sizes | gigabyte) expect_long_message_method ;;
	esac
}

# error_scenario SCENARIO PATH
error_scenario() {
	use_path "$2"
	run_scenario "$1"
	expect_counter error_completions -gt 0
	[[ $1/$2 != lone_writes/local ]] || expect_counter placed_bytes -gt 0
}

# exit_scenario SCENARIO PATH
exit_scenario() {
	use_path "$2"
	for _ in {1..5}; do
		run_scenario "$1"
	done
	expect_counter error_completions -eq 0
}
