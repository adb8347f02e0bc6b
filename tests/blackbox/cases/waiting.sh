# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Programs that sleep on their channels.

waiting_cases() {
	local path

	for path in local veth; do
		LIMIT=$((60 + ${STP_SOAK_MESSAGES:-0} / 10000)) \
			test_case "waiting/soak/$path" waiting_scenario event_soak "$path"
		test_case "waiting/cut-short/$path" waiting_scenario \
			a_sleep_that_is_cut_short_leaves_the_device_running "$path"
		test_case "waiting/stopped-peer/$path" waiting_scenario \
			a_sender_sleeps_while_its_peer_is_stopped "$path"
		test_case "waiting/service/$path" checked_service "$path"
	done
}

# waiting_scenario SCENARIO PATH
waiting_scenario() {
	# AddressSanitizer trips over a cancelled thread's stack when it takes its own signal stack down.
	export ASAN_OPTIONS=${ASAN_OPTIONS-}:use_sigaltstack=0
	use_path "$2"
	run_scenario "$1"
}

# The client compares each reply with its request.
checked_service() {
	local options words

	use_path "$1"
	for options in '--size 64' '--epoll --qps 40 --size 7000' '--epoll --qps 200 --size 512' \
		'--tcp --epoll --qps 3 --size 512'; do
		read -ra words <<<"$options --count 2000 service"
		start server with_device "$SERVER" stp-perf "${words[@]}"
		await_line server '^listening'
		run_client stp-perf "${words[@]}" "$(server_address)"
		finish server
		expect_line client.log '^ +[0-9]{4} +[0-9]+( +[0-9.]+){4}$'
	done
	expect_carried $((2000 * 7000))
}
