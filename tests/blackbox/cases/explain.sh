# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The words of STP_LOG=warn. That nothing goes unexplained is checked after every scenario.

explain_cases() {
	local path

	for path in local veth veth-plain; do
		test_case "explain/mistakes/$path" mistakes_are_explained "$path"
	done
	test_case explain/off silent_by_default
}

mistakes_are_explained() {
	local log text

	use_path "$1"
	SCENARIO_LOG=warn run_scenario mistakes
	for log in initiator-1.log target-1.log; do
		expect_line "$log" '^expect: '
		grep '^stp: ' "$log" >sentences
		while read -r text; do
			grep -qF -- "$text" sentences || die "no sentence of $log says: $text"
		done < <(sed -n 's/^expect: //p' "$log")
	done
}

# With STP_LOG=off the audit still runs, and so must fail.
silent_by_default() {
	use_path local
	SCENARIO_LOG='' run_scenario mistakes
	expect "the count of sentences" "$(cat {initiator,target}-1.log | grep -c '^stp: ')" -eq 0
	if SCENARIO_LOG=off run_scenario mistakes >audit; then
		die "the audit has passed with nothing explained"
	fi
	expect_line audit 'unexplained: audit: refused ibv_modify_qp'
	expect_line audit 'unexplained: audit: completed'
}
