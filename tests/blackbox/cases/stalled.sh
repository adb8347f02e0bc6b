# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# A stopped stpd holds up only the calls that need it.

stalled_cases() {
	test_case stalled/verbs stalled_verbs
	test_case stalled/rdma_cm stalled_rdma_cm
}

stalled_verbs() {
	local pid job

	use_path local
	start_scenario stalled_daemon
	await_pause initiator-1
	await_pause target-1
	pid=$(device_status "$SERVER" .pid)
	kill -STOP "$pid"
	for job in initiator-1 target-1; do
		signal_paused "$job" USR1
	done
	for job in initiator-1 target-1; do
		await_line "$job" '^flowed$'
	done
	kill -CONT "$pid"
	finish_scenario
}

stalled_rdma_cm() {
	local pid

	connect_peers local leave
	pid=$(device_status "$SERVER" .pid)
	kill -STOP "$pid"
	signal_paused client USR1
	await_line client '^disconnecting'
	kill -CONT "$pid"
	finish client
	expect_line client.log '^DISCONNECTED 0$'
}
