# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# Links, routes and paths whose MTUs differ.

mtu_cases() {
	test_case mtu/unequal-links/narrow-server unequal_links left
	test_case mtu/unequal-links/narrow-client unequal_links right
	test_case mtu/unequal-links/plain unequal_links left STP_SCHEDULED=off
	test_case mtu/narrow-route narrow_route
	test_case mtu/narrow-route/plain narrow_route STP_SCHEDULED=off
	test_case mtu/narrow-switch narrow_switch
	test_case mtu/shrinking-path shrinking_path
	test_case mtu/spoiling-path spoiling_path
	test_case mtu/unequal-qps/local unequal_qps local
	test_case mtu/unequal-qps/veth unequal_qps veth
	test_case mtu/unequal-qps/veth-plain unequal_qps veth-plain
	test_case mtu/two-links/narrow narrow_link_of_two
	test_case mtu/two-links/one-host narrow_link_of_one_host
	test_case mtu/two-links/wide wide_link_of_two
}

# copy_and_ping [SETTING]: stpcp needs scheduled transfer, which the setting turns off.
copy_and_ping() {
	DEVICE_PREFIX=("$@")
	hold_devices
	ping_over_cm "$(server_address)" "$(server_address)" 10
	(($# == 0)) || return 0
	start_listener "$PATH_NAME" --once
	write_random from/file $((4 << 20))
	copy_files 0 from/file
	finish server
	cmp {from,to}/file
}

# unequal_links NARROW_HOST [SETTING]
unequal_links() {
	prepare_path veth-jumbo
	ip -n "$1" link set eth0 mtu 1500
	copy_and_ping "${@:2}"
}

narrow_route() {
	local host

	prepare_path veth-jumbo
	for host in "${HOSTS[@]}"; do
		ip -n "$host" route replace 192.0.2.0/24 dev eth0 mtu 1500
	done
	copy_and_ping "$@"
}

# set_switch_mtu MTU: its ports drop what is longer, and tell nobody.
set_switch_mtu() {
	local host

	for host in "${HOSTS[@]}"; do
		ip -n switch link set "$host" mtu "$1"
	done
}

use_jumbo_switch() {
	local number=1 host

	PATH_NAME=veth-jumbo PROCESS_PAIRS=1 QPS=1
	SERVER=left CLIENT=right HOSTS=(left right) INTERFACE=eth0
	add_switch switch
	for host in "${HOSTS[@]}"; do
		add_switched_host "$host" $((number++)) switch
		ip -n "$host" link set eth0 mtu 9000
	done
	segment_before_link
	set_switch_mtu "$1"
}

narrow_switch() {
	use_jumbo_switch 1500
	copy_and_ping
	run_scenario sizes
	run_scenario ud_echo
}

shrinking_path() {
	use_jumbo_switch 9000
	hold_devices
	start_steady_traffic
	wait_until counter_exceeds udp_rx_bytes 1000000
	set_switch_mtu 1000
	wait_until counter_exceeds udp_rx_bytes $(($(counter udp_rx_bytes) + 3000000))
	stop_steady_traffic
	expect_counter repaired_bytes -gt 0
}

# Every long datagram has one word copied over another, past the UDP checksum. None may be believed.
spoiling_path() {
	prepare_path veth
	segment_before_link
	tamper damage-long "$CLIENT" "$SERVER"
	hold_devices
	run_scenario ud_echo
	run_scenario sizes
	expect_counter rx_bad_icrc -gt 0
}

unequal_qps() {
	use_path "$1"
	run_scenario unequal_mtus
	expect_line target-1.log 'does not suit its path_mtu of 256'
}

# add_second_link MTU [HOST...]: eth1, with an address on those hosts. GID 0 stays on eth0.
add_second_link() {
	local number=1 host

	ip -n left link add eth1 index 21 mtu "$1" up type veth peer name eth1 index 22 mtu "$1" netns right
	ip -n right link set eth1 up
	for host in "${@:2}"; do
		ip -n "$host" route add default dev eth0
		ip -n "$host" address add "198.51.100.$((number++))/24" dev eth1
	done
}

# Programs ask for the port's MTU, and use the link that cannot carry it.
narrow_link_of_two() {
	prepare_path veth
	segment_before_link
	add_second_link 9000 left right
	run_scenario ud_echo
	run_scenario sizes
	DEVICE_PREFIX=(STP_SCHEDULED=off)
	run_scenario immediate_data
	ping_over_cm "$(server_address)" "$(server_address)" 1
}

# The two ports report different MTUs, and each program asks for its own.
narrow_link_of_one_host() {
	prepare_path veth
	add_second_link 9000 left
	run_scenario overlapping_writes
}

wide_link_of_two() {
	prepare_path veth
	add_second_link 9000 left right
	DEVICE_PREFIX=(STP_SCHEDULED=off)
	hold_devices
	run_perftest ib_write_bw -F -x 1 -m 4096 -s 65536 -n 100
	expect_line client.log 'Mtu +: 4096'
	expect "the mean size of a packet" \
		$(($(device_counter "$CLIENT" udp_tx_bytes) / $(device_counter "$CLIENT" udp_tx_packets))) -gt 4000
}
