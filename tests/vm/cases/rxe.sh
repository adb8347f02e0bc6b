# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# STP against Linux's rxe, across a veth, with each as server and as client.

rxe_cases() {
	local path

	for path in veth veth-ipv6; do
		LIMIT=300 test_case "rxe/scenarios/$path" rxe_scenarios "$path"
		LIMIT=300 test_case "rxe/pingpong/$path" rxe_pingpongs "$path"
		LIMIT=300 test_case "rxe/rdma_cm/$path" rxe_rdma_cm "$path"
	done
}

link_is_gone() {
	! ip link show eth0 &>/dev/null
}

# The kernel gives up on connecting a QP if finding the peer's Ethernet address takes a second.
introduce_neighbours() {
	local mac address

	mac=$(ip -n right -json link show eth0 | jq -r '.[0].address')
	for address in "${IPV4_OF[right]}" "${IPV6_OF[right]}"; do
		ip neighbour replace "$address" lladdr "$mac" dev eth0 nud permanent
	done
}

# use_rxe PATH: `left` is the guest's first namespace, with rxe, and `right` has STP.
use_rxe() {
	wait_until link_is_gone
	ip netns attach left $$
	prepare_path "$1"
	KERNEL_HOST=left HOSTS=(right)
	introduce_neighbours
	rdma link add rxe0 type rxe netdev eth0
	chmod a+rw /dev/infiniband/*
	ulimit -l unlimited
	hold_devices
}

# both_ways COMMAND...: with rxe as the server, then as the client.
both_ways() {
	echo "rxe serves $*"
	SERVER=left CLIENT=right "$@"
	echo "STP serves $*"
	SERVER=right CLIENT=left "$@"
}

expect_plain_and_clean() {
	local name

	for name in scheduled_connections rx_bad_icrc rx_malformed rx_wrong_source; do
		expect_counter "$name" -eq 0
	done
	expect_counter udp_rx_packets -gt 0
}

rxe_scenarios() {
	local scenarios=(sizes immediate_data psn_wrap late_receive) scenario

	# It includes ATOMIC WRITE, which rxe has from Linux 6.2.
	[[ $(uname -r) == 6.1.* ]] || scenarios+=(atomic_values)
	use_rxe "$1"
	for scenario in "${scenarios[@]}"; do
		both_ways run_scenario "$scenario"
	done
	expect_plain_and_clean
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

rxe_pingpongs() {
	use_rxe "$1"
	both_ways pingpong ibv_rc_pingpong 16384
	both_ways pingpong ibv_uc_pingpong 16384
	both_ways pingpong ibv_ud_pingpong 1000
	expect_plain_and_clean
}

connect_in_each_way() {
	ping_over_cm "$(server_address)" "$(server_address)" 5
	run_cm_example udaddy
	finish server
	start client with_device "$CLIENT" rping -c -a "$(server_address)" -p 7999
	finish client 255
	expect_line client.log 'RDMA_CM_EVENT_REJECTED, error 8$'
}

rxe_rdma_cm() {
	use_rxe "$1"
	both_ways connect_in_each_way
	expect_counter cm_connections -eq 2
	expect_plain_and_clean
}
