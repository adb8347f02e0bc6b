# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads SCENARIO_PROGRAM
# Long transfers, through the direct verbs.

long_cases() {
	local path

	for path in local local-copy veth lossy; do
		PACE=$(pace_of "$path" local veth) test_case "long/verbs/$path" long_verbs "$path"
	done
	test_case long/exit/local long_exit local
	test_case long/exit/veth long_exit veth
	test_case long/example long_example veth
	LIMIT=300 PACE=slow test_case long/vast/local vast_transfer local 4200
	LIMIT=300 PACE=slow test_case long/vast/veth vast_transfer veth 100
}

long_verbs() {
	dv_suite long "$1"
	expect_long_message_method
}

long_exit() {
	SCENARIO_PROGRAM=dv-test
	exit_scenario long_receiver_exits "$1"
}

# vast_transfer PATH MEBIBYTES: STP_TEST_LONG_MIB overrides the length.
vast_transfer() {
	export STP_TEST_LONG_MIB=${STP_TEST_LONG_MIB:-$2}
	dv_suite vast "$1"
	expect_carried $((STP_TEST_LONG_MIB << 20))
	cat initiator-1.log target-1.log
}

long_example() {
	use_path "$1"
	start server with_device "$SERVER" example-long receive "$(server_address)" 7471 40
	await_line server '^listening'
	run_client example-long send "$(server_address)" 7471 40
	finish server
	expect_line server.log "^received $((40 << 20)) bytes$"
}
