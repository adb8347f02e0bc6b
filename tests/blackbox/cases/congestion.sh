# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Senders that compete. These cases count packets and messages; the benchmark has the speeds.

congestion_cases() {
	test_case congestion/crowd/veth crowd_into_small_socket veth
	PACE=slow test_case congestion/crowd/single-packets crowd_into_small_socket single-packets
	PACE=slow test_case congestion/bottleneck crowd_through_bottleneck
}

# Time is told in messages received, so that a stalled machine changes nothing.
expect_finish_within_twofold() {
	local first last

	cat server.log
	read -r first last < <(awk 'NR == 1 { first = $1 } END { print first, $1 }' server.log)
	expect "the count of messages when the first sender finished" "$first" -ge $((last / 2))
}

# udp_statistic HOST NAME: the kernel's own count.
udp_statistic() {
	as_admin_on "$1" nstat --ignore --noupdate --zeros "$2" | awk 'END { print $2 }'
}

crowd_into_small_socket() {
	local sent

	prepare_path veth
	[[ $1 == veth ]] || segment_before_link
	DEVICE_PREFIX=(STP_RECEIVE_BUFFER=212992)
	hold_devices
	run_crowd 16 65536 48
	expect_finish_within_twofold
	expect_carried $((16 * 65536 * 48))
	[[ $(as_admin_on "$SERVER" ss -Huam) == *rb212992,* ]] || die "no socket has the small buffer"
	sent=$(device_counter "$CLIENT" udp_tx_packets)
	echo "sent $sent, dropped $(udp_statistic "$SERVER" UdpRcvbufErrors)," \
		"repaired $(counter repaired_bytes) bytes"
	expect "the count of dropped datagrams" "$(udp_statistic "$SERVER" UdpRcvbufErrors)" \
		-lt $((sent / 1000))
	expect_counter repaired_bytes -lt $((16 * 65536 * 48 / 1000))
}

# The first windows alone overflow the queue, which holds 5 ms.
crowd_through_bottleneck() {
	local bytes=$((4 * 262144 * 40))

	SERVER=left CLIENT=right HOSTS=(left right)
	add_bottleneck switch 200mbit 128k
	hold_devices
	run_crowd 4 262144 40
	expect_finish_within_twofold
	echo "repaired $(counter repaired_bytes) of $bytes bytes"
	expect_counter repaired_bytes -gt 0
	expect_counter repaired_bytes -lt $((bytes / 12))
}
