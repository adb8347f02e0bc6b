# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Stray packets, lost peers, a taken port and missing verbs.

faults_cases() {
	local path

	test_case faults/short-packet stray_packet short rx_malformed
	test_case faults/truncated-header stray_packet truncated rx_malformed
	test_case faults/reserved-opcode stray_packet reserved-opcode rx_malformed
	test_case faults/corrupt-packet stray_packet corrupt rx_bad_icrc
	test_case faults/unasked-response stray_packet unasked-response rx_unexpected
	test_case faults/unknown-qp stray_packet unknown-qp rx_unknown_qp
	test_case faults/foreign-pkey stray_packet foreign-pkey rx_bad_pkey
	test_case faults/wrong-address stray_packet none rx_wrong_source 192.0.2.99
	for path in local local-copy loopback veth veth-plain; do
		test_case "faults/killed-peer/$path" killed_peer "$path"
	done
	for path in veth veth-plain; do
		test_case "faults/unreachable-peer/$path" unreachable_peer "$path"
	done
	test_case faults/stopped-peer stopped_peer
	test_case faults/port-taken/local-traffic port_taken_local_traffic
	test_case faults/port-taken/another-port port_taken_another_port
	test_case faults/unsupported-verbs unsupported_verbs
	test_case faults/departed-peer/local error_scenario departed_peer local
	test_case faults/departed-peer/veth error_scenario departed_peer veth
}

# stray_packet FLAW COUNTER [SOURCE]: by default it comes from the address of the QP's peer.
stray_packet() {
	local bait

	use_path veth
	[[ -z ${3-} ]] || ip -n "$CLIENT" address add "$3/24" dev eth0
	start_scenario stray_packets
	await_pause target-1
	read -ra bait < <(pause_details target-1)

	expect_counter "$2" -eq 0
	on "$CLIENT" stray-packet "$1" "${3:-${IPV4_OF[$CLIENT]}}" "${IPV4_OF[$SERVER]}" "${bait[@]}"
	wait_until counter_is "$2" 1

	signal_paused target-1 USR1
	finish_scenario
	expect_carried "$(bytes_moved)"
}

start_doomed_traffic() {
	use_path "$1"
	start_scenario vanishing_peer
	await_pause target-1
}

killed_peer() {
	start_doomed_traffic "$1"
	signal_paused target-1 KILL
	finish target-1 137
	finish initiator-1
	expect_carried "$(bytes_moved)"
}

unreachable_peer() {
	start_doomed_traffic "$1"
	drop_packets 100
	finish initiator-1
	signal_paused target-1 USR1
	finish target-1
	expect_carried "$(bytes_moved)"
}

take_roce_port() {
	start squatter on "$SERVER" hold-udp-port 4791
	await squatter is_listening "$SERVER" udp 4791
}

port_taken_local_traffic() {
	prepare_path local
	take_roce_port
	hold_devices
	expect_line "holder-$SERVER.log" 4791
	expect_line "holder-$SERVER.log" --port
	expect_line "holder-$SERVER.log" "not other hosts or another user's device"
	run_scenario sizes
	expect_carried "$(bytes_moved)"
}

port_taken_another_port() {
	prepare_path loopback
	take_roce_port
	DEVICE_OPTIONS+=(--port 4792)
	hold_devices
	expect "what stp-run printed" "$(<"holder-$SERVER.log")" = holding
	run_scenario sizes
	expect_carried "$(bytes_moved)"
}

unsupported_verbs() {
	use_path local
	run_scenario unsupported_verbs
}

stopped_peer() {
	use_path local
	run_scenario stopped_peer
	expect_counter placed_bytes -gt 0
}
