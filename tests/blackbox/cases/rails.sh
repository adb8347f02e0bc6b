# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# stp-run --rails gives a device for each interface.

rails_cases() {
	test_case rails/devices rails_are_devices
	test_case rails/counters rails_count_apart
	test_case rails/takeover rails_outlive_daemon
	test_case rails/rdma_cm rails_serve_rdma_cm
	PACE=slow test_case apps/ucx-rails/veth ucx_uses_both_rails
}

is_running() {
	[[ $(ip -n "$1" link show "$2") == *"state UP"* ]]
}

# use_rails MTU: a second link, eth1, joins the hosts at 198.51.100.N.
use_rails() {
	local host

	prepare_path veth
	ip -n "$SERVER" link add eth1 index 21 mtu "$1" type veth \
		peer name eth1 index 22 mtu "$1" netns "$CLIENT"
	for host in "${HOSTS[@]}"; do
		ip -n "$host" -batch - <<-END
			link set eth1 addrgenmode none
			address add 198.51.100.${IPV4_OF[$host]##*.}/24 dev eth1
			link set eth1 up
		END
	done
	for host in "${HOSTS[@]}"; do
		wait_until is_running "$host" eth1
	done
	DEVICE_OPTIONS=(--rails)
}

# rail_counter HOST DEVICE NAME
rail_counter() {
	with_device "$1" cat "/sys/class/infiniband/$2/ports/1/hw_counters/$3"
}

rails_are() {
	[[ $(tool_says "$SERVER" 'map("\(.ifname) \(.netdev) \(.state)") | join(", ")' link) == "$1" ]]
}

rails_are_devices() {
	use_rails 9000
	hold_device "$SERVER"
	rails_are 'stp0 eth0 ACTIVE, stp1 eth1 ACTIVE'
	expect_tool 2 'map(.node_guid) | unique | length' dev
	expect "the list of verbs" "$(with_device "$SERVER" ibv_devices | grep -o 'stp[0-9]' | xargs)" = 'stp0 stp1'
	with_device "$SERVER" ibv_devinfo -v -d stp0 >stp0.log
	with_device "$SERVER" ibv_devinfo -v -d stp1 >stp1.log
	expect_line stp0.log 'active_mtu:\s+1024'
	expect_line stp1.log 'active_mtu:\s+4096'
	expect_line stp0.log 'GID\[  0\]:\s+::ffff:192.0.2.1'
	expect "the addresses of stp1" "$(grep -o '::ffff:[0-9.]*' stp1.log | sort -u)" = ::ffff:198.51.100.1
	expect "the device of eth1" "$(with_device "$SERVER" ls /sys/class/net/eth1/device/infiniband)" = stp1

	DEVICE_OPTIONS=(--rails --netdev eth0 --netdev eth1)
	ip -n "$CLIENT" link set eth1 down
	wait_until rails_are 'stp0 eth0 ACTIVE, stp1 eth1 DOWN'
	wait_until sysfs_has /sys/class/infiniband/stp1/ports/1/state '1: DOWN'
	expect "the port downs" "$(rail_counter "$SERVER" stp0 port_downs) $(rail_counter "$SERVER" stp1 port_downs)" = '0 1'
	expect "their total" "$(device_counter "$SERVER" port_downs)" -eq 1
	DEVICE_OPTIONS=(--rails --netdev eth1 --netdev eth0 --netdev eth1)
	rails_are 'stp0 eth1 DOWN, stp1 eth0 ACTIVE'
	add_host bare
	expect_complaint 'no running interface' on bare stp-run --rails true
}

# Nothing holds the device, so the counts are those that stpd has stored.
rails_count_apart() {
	local bytes

	use_rails 1500
	run_pair with_device "$PERFTEST_PORT" ibv_rc_pingpong -d stp1 -g 0 -n 50
	wait_until has_no_daemon "$CLIENT"
	hold_device "$CLIENT"
	bytes=$(rail_counter "$CLIENT" stp1 udp_tx_bytes)
	expect "what stp1 sent" "$bytes" -ge $((50 * 4096))
	expect "what eth1 sent" "$(link_bytes "$CLIENT" eth1)" -ge $((50 * 4096))
	expect "what eth0 sent" "$(link_bytes "$CLIENT" eth0)" -lt 4096
	expect "the rdma tool's figures" \
		"$(tool_says "$CLIENT" 'map(.udp_tx_bytes)' statistic show)" = "[0,$bytes]"
	expect_pma "$CLIENT" PortXmitData 0 -C stp0
	expect_pma "$CLIENT" PortXmitData $((bytes / 4)) -C stp1
	run_perfquery "$CLIENT" -C stp0 -R
	expect_pma "$CLIENT" PortXmitData $((bytes / 4)) -C stp1
	run_perfquery "$CLIENT" -C stp1 -R
	expect_pma "$CLIENT" PortXmitData 0 -C stp1
}

rails_outlive_daemon() {
	local bytes

	use_rails 1500
	start_scenario idle
	await_pause initiator-1
	await_pause target-1
	bytes=$(rail_counter "$CLIENT" stp0 udp_tx_bytes)
	expect "what stp0 sent" "$bytes" -gt 0
	kill -KILL "$(device_status "$CLIENT" .pid)"
	expect "what stp0 has sent now" "$(rail_counter "$CLIENT" stp0 udp_tx_bytes)" -ge "$bytes"
	hold_device "$CLIENT"
	signal_paused initiator-1 USR1
	signal_paused target-1 USR1
	finish_scenario
	bytes=$(rail_counter "$CLIENT" stp0 udp_tx_bytes)
	expect "the total, which has stpd's own packets too" "$(device_counter "$CLIENT" udp_tx_bytes)" -ge "$bytes"
	expect "what stp1 sent" "$(rail_counter "$CLIENT" stp1 udp_tx_bytes)" -eq 0
}

# One listener serves both rails, and each connection gets the device that has its address.
rails_serve_rdma_cm() {
	use_rails 9000
	hold_devices
	ping_over_cm 0.0.0.0 198.51.100.1 10
	expect "what stp1 received" "$(rail_counter "$SERVER" stp1 udp_rx_bytes)" -ge 40000
	expect "what stp0 received" "$(rail_counter "$SERVER" stp0 udp_rx_bytes)" -eq 0
	ping_over_cm 0.0.0.0 192.0.2.1 10
	expect "what stp0 received" "$(rail_counter "$SERVER" stp0 udp_rx_bytes)" -ge 40000
}

# UCX splits each long message between the two.
ucx_uses_both_rails() {
	local number least=$((40 << 20))

	use_rails 1500
	hold_devices
	run_pair with_device "$UCX_PORT" env UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=stp0:1,stp1:1 \
		ucx_perftest -t tag_bw -s 1048576 -n 100 -w 2 -f
	expect_line client.log '^ +100 '
	for number in 0 1; do
		expect "what eth$number sent" "$(link_bytes "$CLIENT" "eth$number")" -ge "$least"
		expect "what stp$number received" "$(rail_counter "$SERVER" "stp$number" udp_rx_bytes)" -ge "$least"
	done
}
