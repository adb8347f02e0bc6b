# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The words of STP_LOG=warn. That nothing goes unexplained is checked after every scenario.

explain_cases() {
	local path

	for path in local veth veth-plain; do
		test_case "explain/mistakes/$path" mistakes_are_explained "$path"
	done
	test_case explain/off silent_by_default
	test_case explain/repeats repeats_are_folded
	for path in local veth; do
		test_case "explain/disconnect/$path" disconnecting_is_silent "$path"
	done
}

mistakes_are_explained() {
	local log text

	use_path "$1"
	SCENARIO_LOG=all run_scenario mistakes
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

# The audit would ask for every repeat.
repeats_are_folded() {
	use_path local
	SCENARIO_LOG=warn start_scenario repeated_mistakes
	finish initiator-1
	finish target-1
	expect_line initiator-1.log "^stp: verbs-test\\[$(sed -n 's/^process //p' initiator-1.log)\\]: ibv_create_cq fails"
	expect "the count of sentences" "$(grep -c '^stp: ' initiator-1.log)" -lt 20
	expect "the count of totals" "$(grep -c '^stp: .* (1000 times so far)$' initiator-1.log)" -eq 2
}

# rping leaves a receive posted at each end, which disconnecting flushes.
disconnecting_is_silent() {
	use_path "$1"
	start server with_device "$SERVER" env STP_LOG=warn rping -s -C 3
	await server device_status "$SERVER" '.listeners[0]'
	start client with_device "$CLIENT" env STP_LOG=warn rping -c -a "${IPV4_OF[$SERVER]}" -C 3
	finish client
	finish server
	expect "the list of sentences" "$(grep -h '^stp: ' server.log client.log)" = ''
}
