# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian's rdma_cm programs.

cm_tools_cases() {
	local path tool

	for path in local veth; do
		for tool in rping ucmatose udaddy rdma_server rstream rcopy cmtime; do
			test_case "cm/$tool/$path" "cm_$tool" "$path"
		done
		PACE=slow test_case "cm/mckey/$path" cm_mckey "$path"
		test_case "cm/ib_send_bw-R/$path" cm_perftest "$path" ib_send_bw
		for tool in ib_{write,read}_bw ib_{write,read,send}_lat; do
			PACE=slow test_case "cm/$tool-R/$path" cm_perftest "$path" "$tool"
		done
	done
	test_case cm/rping/loopback cm_rping loopback
	test_case cm/rping/veth-ipv6 cm_rping veth-ipv6
	test_case cm/rping/link-local cm_rping_link_local
	test_case cm/rping/port-taken cm_rping_port_taken
	PACE=slow LIMIT=120 test_case cm/rping/lossy cm_rping_lossy
}

cm_rping() {
	use_path "$1"
	ping_over_cm "$(server_address)" "$(server_address)" 100
	expect_counter cm_connections -eq 2
	expect_carried 800000
}

cm_rping_link_local() {
	prepare_path veth
	ip -n "$SERVER" address add fe80::1/64 dev eth0 nodad
	ip -n "$CLIENT" address add fe80::2/64 dev eth0 nodad
	hold_devices
	ping_over_cm :: fe80::1%eth0 10
	expect_carried 80000
}

cm_rping_port_taken() {
	prepare_path local
	take_roce_port
	hold_devices
	ping_over_cm 0.0.0.0 127.0.0.1 10
	expect_carried 80000
}

# Short connections, until the CM's own packets have been among the lost.
cm_rping_lossy() {
	local round=0

	prepare_path veth
	segment_before_link
	drop_packets 5
	# The kernel's CM stops repeating a DREQ when its ID is destroyed, which rping does at once.
	! has_kernel_device "$CLIENT" || spare_disconnections "$SERVER"
	hold_devices
	while ((round++ < 3)) || counter_is cm_retries 0; do
		ping_over_cm "$(server_address)" "$(server_address)" 2
	done
	expect "the count of dropped packets" "$(packets_dropped)" -gt 0
}

cm_ucmatose() {
	use_path "$1"
	run_cm_example ucmatose -c 4 -C 10 -S 1000 -m
	finish server
	expect_line client.log '^return status 0'
	expect_counter cm_connections -eq 8
	expect_carried 80000
}

cm_udaddy() {
	use_path "$1"
	run_cm_example udaddy -c 2 -C 10 -S 1000
	finish server
	expect_line client.log '^return status 0'
	expect_carried 40000
}

# The receiver ends only once it has every datagram. Multicast always goes by UDP.
cm_mckey() {
	local options=(-m 239.1.2.3 -C 10 -S 1000)

	use_path "$1"
	start server with_device "$SERVER" stdbuf -oL mckey "${options[@]}" -b "${IPV4_OF[$SERVER]}"
	await_line server 'joined dgid'
	run_client mckey "${options[@]}" -s -b "${IPV4_OF[$CLIENT]}"
	finish server
	expect_line server.log '^return status 0'
	expect_counter udp_rx_bytes -ge 10000
}

cm_rdma_server() {
	use_path "$1"
	serve_cm rdma_server
	run_client rdma_client -s "$(server_address)"
	finish server
	expect_line client.log 'end 0$'
	expect_line server.log 'end 0$'
	expect_carried 32
}

cm_rstream() {
	use_path "$1"
	run_cm_example rstream -T verify -S 100000 -C 10 -I 5
	finish server
	expect_line client.log '^custom +97k +10 +5 '
	expect_carried 10000000
}

cm_rcopy() {
	use_path "$1"
	head -c 10000000 /dev/urandom >original
	serve_cm rcopy
	run_client rcopy original "$(server_address):copy"
	cmp original copy
	expect_carried 10000000
}

cm_cmtime() {
	use_path "$1"
	run_cm_example cmtime -c 100
	expect "the count of errors" "$(grep -ciE 'error|fail' client.log)" -eq 0
	# Its later releases warm up with as many again, and make one for the two sides to talk.
	if grep -q '^cm_conn ' client.log; then
		expect_counter cm_connections -eq 402
	else
		expect_counter cm_connections -eq 200
	fi
}

# cm_perftest PATH TOOL
cm_perftest() {
	use_path "$1"
	PERFTEST_PORT=cm run_perftest "$2" -R -n 200
	expect "the number of sizes reported" "$(perftest_rows | wc -l)" -eq 1
	expect_counter cm_connections -ge 2
	expect_carried "$(perftest_rows | awk '{ print $1 * $2 }')"
}
