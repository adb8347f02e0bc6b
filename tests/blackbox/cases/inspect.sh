# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads SCENARIO_PROGRAM
# stpctl status, trace, capture and bind, and the dissector.

inspect_cases() {
	local path

	for path in local veth; do
		test_case "inspect/trace/$path" trace_misses_nothing "$path"
		PACE=$(pace_of "$path" local) test_case "inspect/filters/$path" filters_and_status "$path"
		LIMIT=600 PACE=slow test_case "inspect/churn/$path" taps_come_and_go "$path"
	done
	test_case inspect/trace/veth-plain trace_misses_nothing veth-plain
	test_case inspect/capture/local local_capture
	PACE=slow test_case inspect/capture/veth-ipv6 capture_matches_the_wire veth-ipv6
	LIMIT=180 PACE=slow test_case inspect/dissector/whole dissector_agrees_with_trace
	LIMIT=180 PACE=slow test_case inspect/dissector/partial dissector_takes_any_capture
	PACE=slow test_case inspect/dissector/cnp dissector_knows_cnps
	test_case inspect/peers status_shows_the_peer
	test_case inspect/bind bound_emit
	test_case inspect/limits tap_limits
}

# count_lines FILE PATTERN
count_lines() {
	grep -cE -- "$2" "$1" || true
}

trace_misses_nothing() {
	local medium=udp

	use_path "$1"
	[[ $1 != local ]] || medium=local
	start_tap trace "$CLIENT" trace
	run_scenario immediate_data
	run_scenario lone_writes
	ping_over_cm "$(server_address)" "$(server_address)" 1
	stop_tap trace
	expect_line trace.out ' completed WRITE status=REM_ACCESS_ERR wr_id=0x8$'
	expect_line trace.out ' received  NAK_REMOTE_ACCESS psn=[0-9]+ from '
	expect_line trace.out '^[0-9:.]{15} pid [0-9]+ qp 0x\w{6} sent      WRITE_ONLY psn=[0-9]+ address=0x\w+ rkey=0x\w+ message=8 length=8 to 0x\w{6} at '
	expect_line trace.out ' pid 0 qp 0x000001 sent      CM_REQ '
	# A datagram of a stream is not a packet, so those are compared in dissector_agrees_with_trace.
	[[ $1 != veth ]] || return 0
	# stpd hands itself the CM's messages, and counts none of them.
	has_kernel_device "$CLIENT" || [[ $1 != local ]] || sed -i '/ qp 0x000001 /d' trace.out
	[[ $1 != local ]] || sed -i '/ HELLO /d' trace.out
	expect 'the count of packets sent' "$(count_lines trace.out ' sent ')" \
		-eq $(($(device_counter "$CLIENT" "${medium}_tx_packets") - $(device_counter "$CLIENT" pings)))
	expect 'the count of packets received' "$(count_lines trace.out ' received ')" \
		-le "$(device_counter "$CLIENT" "${medium}_rx_packets")"
}

# own_qp JQ_FILTER: the status of the QP of the steady traffic's initiator.
own_qp() {
	operate "$CLIENT" stpctl status --json | jq -er ".qps[] | select(.qpn == $FLOWING_QPN) | $1"
}

filters_and_status() {
	local path=udp

	[[ $1 != local ]] || path=local
	use_path "$1"
	QPS=2
	start_steady_traffic
	expect 'the QP' "$(own_qp '"\(.pid) \(.type) \(.state) \(.path) \(.peer.address) \(.receive_list[0])"')" \
		= "$FLOWING_PID RC RTS $path $(server_address) admit"
	operate "$CLIENT" stpctl trace --json --count 1000 --qp "$FLOWING_QPN" >by-qp.json
	expect 'what --qp chose' "$(jq -cs '[length, (map(.qpn) | unique), (map(.event) | unique)]' by-qp.json)" \
		= "[1000,[$FLOWING_QPN],[\"completed\",\"received\",\"sent\"]]"
	operate "$CLIENT" stpctl trace --json --count 3000 --pid "$FLOWING_PID" >by-pid.json
	expect 'what --pid chose' "$(jq -cs '[(map(.pid) | unique), (map(.qpn) | unique | length)]' by-pid.json)" \
		= "[[$FLOWING_PID],2]"

	start_tap trace "$CLIENT" trace --qp "$FLOWING_QPN"
	operate "$CLIENT" stpctl status >status.log
	expect 'the count of tapped QPs' "$(count_lines status.log '^  receive:  tap admit ')" -eq 1
	expect_line status.log '^  transmit: .*requester .* tap emit retire$'
	kill -KILL "$(pid_of trace)"
	wait_until own_qp '.receive_list[0] == "admit"' >/dev/null
	stop_steady_traffic
}

# STP_TEST_TAPS gives the number of traces, and of captures.
taps_come_and_go() {
	local name

	use_path "$1"
	start_steady_traffic
	# shellcheck disable=SC2016 # the inner shell expands these
	operate "$CLIENT" bash -ec 'for ((i = 0; i < $0; i++)); do
		stpctl trace --count 5 >>trace.out &
		stpctl capture --count 5 run.pcap
		wait $!
	done' "${STP_TEST_TAPS:-20}" 2>taps.log
	stop_steady_traffic
	expect 'the count of lines' "$(wc -l <trace.out)" -eq $((5 * ${STP_TEST_TAPS:-20}))
	for name in packet_seq_err rx_socket_drops tx_discards error_completions; do
		expect_counter "$name" -eq 0
	done
}

# read_capture FILE TSHARK_ARGUMENT...: it runs no Lua for root.
read_capture() {
	install -m 644 "$1" readable.pcap
	install -m 644 "$SOURCE_DIR/utils/wireshark/stp.lua" .
	# It runs no script for a user who seems to be root.
	unshare --user tshark -n -r readable.pcap -X lua_script:stp.lua -o{ip,udp}.check_checksum:TRUE \
		"${UPPER_PROTOCOLS[@]/#/--disable-protocol=}" --disable-heuristic eth_over_ib "${@:2}" 2>>tshark.log
}

FLAWED='_ws.malformed || _ws.lua.error || _ws.expert.severity >= warning || !(infiniband || rdma_stp)'

# Each ping is read and then written back, and its text is checked by rping.
local_capture() {
	local pings=(-C 2 -S 60000 -V -a)

	use_path local
	echo open >run.pcap
	[[ ${DEVICE_OF[*]} ]] || chown --reference=/proc/"$(device_status alone .pid)" run.pcap
	start_tap capture alone capture run.pcap
	start server with_device alone rping -s "${pings[@]}" "$(server_address)"
	await server is_serving cm
	run_client rping -c "${pings[@]}" "$(server_address)"
	finish server
	stop_tap capture
	expect 'the mode' "$(stat -c %a run.pcap)" = 600
	read_capture run.pcap -T fields -e "$OPCODE" -e data.len -e _ws.col.Info -Y "!($FLAWED)" >frames.txt
	expect 'the count of sound frames' "$(wc -l <frames.txt)" -eq "$(capinfos -TrcM run.pcap | cut -f 2)"
	expect 'the bytes written' "$(awk '$1 >= 6 && $1 <= 8 { sum += $2 } END { print sum }' frames.txt)" -eq 120000
	expect 'the bytes read' "$(awk '$1 >= 13 && $1 <= 15 { sum += $2 } END { print sum }' frames.txt)" -eq 120000
	expect 'the count of requests to connect' "$(count_lines frames.txt 'CM: ConnectRequest')" -eq 1
	expect 'the count of the last ping' "$(grep -aoF 'rdma-ping-1: BCDEF' run.pcap | wc -l)" -eq 2
}

# payload_in FILE FILTER: the sum of the payloads that the filter chooses.
payload_in() {
	read_capture "$1" -Y "$2" -T fields -e infiniband.bth.padcnt -e data.len |
		awk '{ sum += $2 - $1 } END { print sum + 0 }'
}

# packets_in FILE [FILTER]: what the dissector finds in streams, but for Pings and Pongs.
packets_in() {
	read_capture "$1" -Y "rdma_stp.stream.number && ${2-udp}" -T fields -E aggregator=';' -e rdma_stp.packet |
		tr ';' '\n' | sed '/^$/d; /^P[IO]NG /d'
}

# plain_packets_in FILE: a QP sends these until the Hellos have been answered.
plain_packets_in() {
	read_capture "$1" -Y 'infiniband && !rdma_stp' | wc -l
}

# A capture of ours has the packets that the wire's streams hold, cut to the path MTU.
capture_matches_the_wire() {
	local opcodes=("$OPCODE >= 6 && $OPCODE <= 11" "$OPCODE >= 13 && $OPCODE <= 16")
	local names=(WRITE READ_RESPONSE) index streamed

	prepare_path "$1"
	start_capture
	start_tap ours "$CLIENT" capture ours.pcap
	run_scenario write_then_read
	check_capture
	stop_tap ours
	expect 'the list of flawed frames' "$(read_capture ours.pcap -Y "$FLAWED")" = ''
	packets_in wire.pcap >wire.txt
	for index in 0 1; do
		streamed=$(awk -F 'bytes=' "/^${names[index]}_/ { sum += \$2 } END { print sum + 0 }" wire.txt)
		expect "the bytes of ${names[index]} in streams" "$streamed" -gt 0
		expect "the bytes of ${names[index]}" "$(payload_in ours.pcap "${opcodes[index]}")" \
			-eq $((streamed + $(payload_in wire.pcap "${opcodes[index]}")))
	done
}

# Every packet that the client's QPs sent is in the streams of the capture once, or else is plain.
expect_traced_packets() {
	read_capture "$1" -Y "ip.src == ${IPV4_OF[$CLIENT]}" -w from-client.pcap -F pcap
	packets_in from-client.pcap | sed -E 's/ QP=\w+( psn=[0-9]+).*( bytes=[0-9]+)$/\1\2/' | sort >dissected.txt
	jq -r 'select(.event == "sent" and .qpn != 1) |
		"\(.what | sub("^NAK.*"; "NAK")) psn=\(.psn // 0) bytes=\(.length // 0)"' trace.out |
		sed -E 's/^(\w*MEMORY\w* psn=0) .*/\1/' | sort >traced.txt
	sed -i -E 's/^(\w*MEMORY\w* psn=0) .*/\1/' dissected.txt
	expect 'the list of packets that were never sent' "$(comm -13 traced.txt dissected.txt | head)" = ''
	expect 'the count of packets that are in no stream' "$(comm -23 traced.txt dissected.txt | wc -l)" \
		-eq "$(plain_packets_in from-client.pcap)"
}

dissector_agrees_with_trace() {
	local name

	prepare_path veth
	start_capture
	start_tap trace "$CLIENT" trace --json
	start_tap ours "$CLIENT" capture --payload 64 ours.pcap
	run_scenario lone_writes
	drop_packets 2
	SCENARIO_PROGRAM=dv-test run_scenario region_write_overtakes_nothing
	SCENARIO_PROGRAM=dv-test run_scenario short_receive
	run_scenario write_then_read
	run_scenario atomic_values
	stop_tap trace
	stop_tap ours
	check_capture
	# The link leaves the UDP checksums to an offload.
	read_capture wire.pcap -o udp.check_checksum:FALSE -Y "$FLAWED || rdma_stp.unframed" >flawed.txt
	expect 'the list of flawed frames' "$(head flawed.txt)" = ''
	expect_traced_packets wire.pcap

	read_capture wire.pcap -Y rdma_stp -T fields -e _ws.col.Info >wire.txt
	for name in 'HELLO QP=0x000001 CRC' 'HELLO .* Agreed' 'STREAM.* Request_To_Send' 'STREAM.* Padded' \
		'STREAM Clear_To_Send .* ranges=[1-9]' 'STREAM.* Checked .*\| WRITE_FIRST' 'STREAM.*\| P'{I,O}NG; do
		expect_line wire.txt "^$name"
	done
	read_capture ours.pcap -Y "rdma_stp && !($FLAWED)" -T fields -e _ws.col.Info >ours.txt
	for name in LONG_{REQUEST,ANSWER} 'REQUEST_MEMORY_REGION .* name=\w' 'MEMORY_REGION_AVAILABLE .* found=1'; do
		expect_line wire.txt "\| $name"
		expect_line ours.txt "^$name"
	done
}

# Datagrams that are still joined by offload, out of order, without their start, or cut short.
dissector_takes_any_capture() {
	local total name

	use_path veth
	start capture as_admin_on "$SERVER" dumpcap -q -P -B 64 -i eth0 -f 'udp port 4791' -w joined.pcap
	await_line capture '^File: '
	start_tap trace "$CLIENT" trace --json
	run_scenario write_then_read
	stop_tap trace
	await capture has_every_datagram joined.pcap
	expect 'the count of runs' "$(read_capture joined.pcap -Y 'count(rdma_stp.stream.number) > 1' | wc -l)" -gt 0
	expect_traced_packets joined.pcap

	packets_in from-client.pcap | sort >whole.txt
	total=$(capinfos -TrcM from-client.pcap | cut -f 2)
	editcap -r from-client.pcap first.pcap "1-$((total / 3))"
	editcap -r from-client.pcap second.pcap "$((total / 3 + 1))-$((total / 2))"
	editcap from-client.pcap third.pcap "1-$((total / 2))"
	mergecap -a -F pcap -w shuffled.pcap first.pcap third.pcap second.pcap
	packets_in shuffled.pcap | sort | diff whole.txt -

	editcap joined.pcap late.pcap "1-$((total / 2))"
	editcap -s 100 joined.pcap short.pcap
	for name in late short; do
		expect 'the list of flawed frames' "$(read_capture "$name.pcap" -Y '_ws.lua.error || rdma_stp.malformed')" = ''
		packets_in "$name.pcap" "ip.src == ${IPV4_OF[$CLIENT]}" | sort >part.txt
		expect "the count of packets in $name.pcap" "$(wc -l <part.txt)" -gt 0
		expect 'the list of invented packets' "$(comm -13 whole.txt part.txt)" = ''
	done
}

dissector_knows_cnps() {
	prepare_path veth-plain
	start_capture 'udp[6:2] != 0'
	tamper mark-congested "$CLIENT" "$SERVER"
	run_scenario atomic_values
	check_capture
	expect_counter ecn_marks -gt 0
	expect_counter cnps_received -gt 0
	expect 'the count of CNPs' "$(read_capture wire.pcap -Y 'rdma_stp.congestion == 0x40' |
		count_lines - ' CNP QP=0x\w{6} psn=0 bytes=16$')" -eq "$(counter cnps_sent)"
}

# A run of datagrams has one set of headers, so only the UDP payloads can be compared.
has_every_datagram() {
	local frames bytes

	read -r _ frames bytes < <(capinfos -TrcdM "$1" 2>/dev/null) || return
	((bytes - 42 * frames == $(counter udp_tx_bytes) - 28 * $(counter udp_tx_packets)))
}

# peer_of_client JQ_FILTER: of the peer that the steady traffic's initiator has.
peer_of_client() {
	operate "$CLIENT" stpctl status --json | jq -er ".peers[] | select(.pid == $FLOWING_PID) | $1"
}

status_shows_the_peer() {
	use_path lossy
	start_steady_traffic
	wait_until peer_of_client '.repaired_bytes > 0 and .datagram_size == 1472' >/dev/null
	expect 'the peer' "$(peer_of_client '"\(.address) \(.version) \([.round_trip_ns, .window, .credit] | min > 0)"')" \
		= "$(server_address) 2 true"
	operate "$CLIENT" stpctl status >status.log
	expect_line status.log "^0x\w{6} $FLOWING_PID +v2 +1472 +[0-9.]+ us( +[0-9]+){3}  $(server_address)\$"
	stop_steady_traffic
}

has_emit_thread() {
	grep -qx stp-emit /proc/"$FLOWING_PID"/task/*/comm
}

bound_emit() {
	local packets

	use_path veth
	start_steady_traffic
	operate "$CLIENT" stpctl bind emit 0 >bind.log
	expect_line bind.log 'bound to processor 0'
	has_kernel_device "$CLIENT" || has_emit_thread
	packets=$(counter udp_rx_packets)
	wait_until counter_exceeds udp_rx_packets $((packets + 2000))
	run_scenario psn_wrap
	run_scenario memory_lost_since_registration
	operate "$CLIENT" stpctl bind emit off >bind.log
	! has_emit_thread || die 'the thread is still there'
	stop_steady_traffic
}

tap_limits() {
	local number

	use_path local
	for number in 1 2 3 4; do
		start_tap "trace-$number" alone trace
	done
	expect_complaint 'already has four' operate alone stpctl trace
	for number in 2 3 4; do
		stop_tap "trace-$number"
	done
	expect_complaint "cannot create 'missing/file'" operate alone stpctl capture missing/file
	expect_complaint 'No space left' operate alone stpctl capture --seconds 1 /dev/full
	expect_complaint "24 bits, unlike '0x1000000'" operate alone stpctl trace --qp 0x1000000
	expect_complaint "not 'admit'" operate alone stpctl bind admit 0
	expect_complaint "no processor '9999'" operate alone stpctl bind emit 9999

	kill -STOP "$(pid_of trace-1)"
	run_perftest ib_send_bw -F -s 8 -n 40000
	kill -CONT "$(pid_of trace-1)"
	await_line trace-1 'records came too fast'
	if has_kernel_device alone; then
		expect_complaint CAP_NET_ADMIN on alone stpctl trace
		expect_complaint CAP_NET_ADMIN on alone stpctl fault --loss 1%
		rdma link delete stp0
	else
		kill -TERM "$(device_status alone .pid)"
	fi
	finish trace-1 1
	expect_line trace-1.log 'cannot go on: No such device'
}
