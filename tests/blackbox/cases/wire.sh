# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# What crosses the link, as tshark reads it.

# They guess at the meaning of payloads, and call our test patterns malformed.
UPPER_PROTOCOLS=(smc smb_direct rpcordma nvme-rdma lnet iser infiniband.eoib infiniband_sdp fcoib)

OPCODE=infiniband.bth.opcode
RC_SEND_FIRST=0
RC_ACKNOWLEDGE=17
UD_SEND_ONLY=100
FIRST_STP_OPCODE=192
STREAM=212
HELLO=215

wire_cases() {
	test_case wire/cm cm_packets veth
	PACE=slow test_case wire/cm-ipv6 cm_packets veth-ipv6
	test_case wire/plain/ipv4 plain_packets veth ip
	test_case wire/plain/ipv6 plain_packets veth-ipv6 ipv6
	test_case wire/scheduled scheduled_packets
	test_case wire/damaged-data damaged_data
	test_case wire/refused-data/ipv4 refused_data veth
	test_case wire/refused-data/ipv6 refused_data veth-ipv6
}

# A connected socket fails the send that follows an ICMP error, which must not cost that datagram.
refused_data() {
	prepare_path "$1"
	segment_before_link
	as_admin_on "$SERVER" nft -f - <<-END
		table inet refusal {
			chain input {
				type filter hook input priority 0
				udp dport 4791 @th,64,8 $STREAM numgen inc mod 200 == 0 reject
			}
		}
	END
	hold_devices
	run_scenario sizes
	expect_counter repaired_bytes -gt 0
	expect_counter tx_discards -eq 0
}

damaged_data() {
	prepare_path veth
	segment_before_link
	tamper damage-few "$CLIENT" "$SERVER"
	tamper damage-few "$SERVER" "$CLIENT"
	hold_devices
	run_scenario sizes
	expect_counter rx_bad_icrc -gt 0
	expect_counter repaired_bytes -gt 0
}

capture_holds() {
	[[ $(capinfos -TrcM wire.pcap 2>/dev/null | cut -f 2) == "$1" ]]
}

# start_capture [FILTER]
# shellcheck disable=SC2120 # another file passes one
start_capture() {
	segment_before_link
	hold_devices
	start capture as_admin_on "$SERVER" dumpcap -q -P -B 64 -i eth0 -f "udp port 4791 ${1:+and $1}" -w wire.pcap
	await_line capture '^File: '
}

# The capture must hold each packet that the device counted.
check_capture() {
	await capture capture_holds "$(counter udp_tx_packets)"
	icrc-check wire.pcap
}

# Runs scenarios that use every opcode.
capture_traffic() {
	start_capture
	run_scenario sizes
	run_scenario immediate_data
	check_capture
}

dissect() {
	tshark -n -r wire.pcap "${UPPER_PROTOCOLS[@]/#/--disable-protocol=}" \
		--disable-heuristic eth_over_ib "$@" 2>>tshark.log
}

# decode FILTER FIELD: the field's distinct values in the matching packets, on one line.
decode() {
	dissect -Y "$1" -T fields -e "$2" | sort -nu | xargs
}

# expect_no_packet FILTER
expect_no_packet() {
	local frames

	frames=$(decode "$1" frame.number)
	[[ -z $frames ]] || dissect -Y "frame.number == ${frames%% *}" -V
	expect "the list of frames with $1" "${frames:0:200}" = ''
}

# plain_packets PATH NETWORK_PROTOCOL
plain_packets() {
	prepare_path "$1"
	DEVICE_PREFIX=(STP_SCHEDULED=off)
	capture_traffic
	expect_no_packet "!$2 || !infiniband || _ws.malformed || _ws.expert.severity >= warning"
	expect "the list of opcodes" "$(decode infiniband $OPCODE)" \
		= "$(seq -s ' ' $RC_SEND_FIRST $RC_ACKNOWLEDGE)"
}

scheduled_packets() {
	prepare_path veth
	capture_traffic
	expect_no_packet "!infiniband || ($OPCODE < $FIRST_STP_OPCODE && _ws.malformed)"
	expect "the discovery MAD's class" \
		"$(decode "$OPCODE == $UD_SEND_ONLY && infiniband.bth.destqp == 1" infiniband.mad.mgmtclass)" \
		= 0x0f
	expect "the list of STP's opcodes" "$(decode "$OPCODE >= $FIRST_STP_OPCODE" $OPCODE)" = "$STREAM $HELLO"
	expect "the list of the streams' source ports" "$(decode "$OPCODE == $STREAM" udp.srcport)" \
		= "$(decode "$OPCODE == $HELLO" udp.srcport)"
}

cm_packets() {
	local attribute

	prepare_path "$1"
	DEVICE_PREFIX=(STP_SCHEDULED=off)
	start_capture
	ping_over_cm "$(server_address)" "$(server_address)" 1
	check_capture
	expect_no_packet "!infiniband || _ws.malformed || _ws.expert.severity >= warning"
	dissect >summary.txt
	for attribute in ConnectRequest ConnectReply ReadyToUse DisconnectRequest DisconnectReply; do
		expect_line summary.txt "CM: $attribute"
	done
}
