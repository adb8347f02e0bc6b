# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# All the QPs between two kernel devices share one peer, whoever owns them.

peers_cases() {
	kernel_case peers/many-users many_users
	PACE=slow kernel_case peers/many-qps/local many_qps local
	kernel_case peers/many-qps/veth many_qps veth
	PACE=slow test_case interop/kernel-user/many-qps with_devices kernel-user many_qps veth
	test_case interop/kernel-user/breakpoint with_devices kernel-user process_at_breakpoint
}

many_users() {
	use_path veth
	PROCESS_PAIRS=3 QPS=2
	run_scenario immediate_data
	expect "the server's peers" "$(device_status "$SERVER" '.peers | length')" -eq 1
	expect "the peer" "$(device_status "$SERVER" '.peers[0] | "\(.address) \(.version) \(.pid)"' | tr -d '"')" \
		= "${IPV4_OF[$CLIENT]} 2 0"
	expect "its round trip" "$(device_status "$SERVER" '.peers[0].round_trip_ns')" -gt 0
}

many_qps() {
	use_path "$1"
	run_scenario many_busy_qps
	expect_carried "$(bytes_moved)"
}

process_at_breakpoint() {
	use_path veth
	SERVER=right CLIENT=left
	start_scenario breakpoint
	finish initiator-1
	finish target-1 137
}
