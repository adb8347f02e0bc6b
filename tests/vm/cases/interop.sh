# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Each pair among Linux's rxe, our user host and our kernel device, across a veth, with each as
# server and as client.

interop_cases() {
	local devices path kind pace

	for devices in rxe-user rxe-kernel kernel-user; do
		for path in veth veth-ipv6; do
			for kind in scenarios pingpongs rdma_cm; do
				case $kind/$path in
				scenarios/veth | pingpongs/veth | rdma_cm/veth-ipv6) pace=quick ;;
				*) pace=slow ;;
				esac
				PACE=$pace test_case "interop/$devices/$kind/$path" \
					with_devices "$devices" "interop_$kind" "$path"
			done
		done
	done
}

# both_ways COMMAND...
# shellcheck disable=SC2153 # the topology sets DEVICES
both_ways() {
	echo "${DEVICES%-*} serves $*"
	SERVER=left CLIENT=right "$@"
	echo "${DEVICES#*-} serves $*"
	SERVER=right CLIENT=left "$@"
}

expect_clean_exchange() {
	local name

	for name in rx_bad_icrc rx_malformed rx_wrong_source; do
		expect_counter "$name" -eq 0
	done
	expect_counter udp_rx_packets -gt 0
	if [[ $DEVICES == rxe-* ]]; then
		expect_counter scheduled_connections -eq 0
		expect "rxe's count of QPs that gave up" "$(device_counter left retry_exceeded_err)" -eq 0
	fi
}

interop_scenarios() {
	local scenarios=(immediate_data psn_wrap) scenario host

	[[ -z ${STP_VM_FULL-} ]] || scenarios+=(sizes late_receive)
	# It includes ATOMIC WRITE, which rxe has from Linux 6.2.
	[[ $DEVICES/$(uname -r) == rxe-*/6.1.* ]] || scenarios+=(atomic_values)
	use_path "$1"
	for scenario in "${scenarios[@]}"; do
		both_ways run_scenario "$scenario"
	done
	expect_clean_exchange
	[[ $DEVICES != rxe-* ]] || return 0
	for host in "${HOSTS[@]}"; do
		expect "the count of scheduled transfers to $host" \
			"$(device_counter "$host" scheduled_transfers)" -gt 0
	done
}

# pingpong PROGRAM SIZE
pingpong() {
	local command=("$1" -c -n 20 -s "$2")

	start server with_device "$SERVER" "${command[@]}" -g "$(gid_index "$SERVER")"
	await server is_listening "$SERVER" tcp "$PERFTEST_PORT"
	start client with_device "$CLIENT" "${command[@]}" -g "$(gid_index "$CLIENT")" "${IPV4_OF[$SERVER]}"
	finish client
	finish server
	expect_line client.log "^$((40 * $2)) bytes in"
	expect "the count of damaged pages" "$(cat {client,server}.log | grep -c 'invalid data')" -eq 0
}

interop_pingpongs() {
	use_path "$1"
	both_ways pingpong ibv_rc_pingpong 16384
	both_ways pingpong ibv_uc_pingpong 16384
	both_ways pingpong ibv_ud_pingpong 1000
	expect_clean_exchange
}

connect_in_each_way() {
	ping_over_cm "$(server_address)" "$(server_address)" 5
	run_cm_example udaddy
	finish server
	start client with_device "$CLIENT" rping -c -a "$(server_address)" -p 7999
	finish client 255
	expect_line client.log 'RDMA_CM_EVENT_REJECTED, error 8$'
}

interop_rdma_cm() {
	use_path "$1"
	both_ways connect_in_each_way
	expect_clean_exchange
}
