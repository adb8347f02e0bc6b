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
	test_case inspect/capture/local local_capture
	PACE=slow test_case inspect/capture/veth-ipv6 capture_matches_the_wire veth-ipv6
	PACE=slow test_case inspect/dissector dissector_agrees_with_trace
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
	[[ $1 == local ]] || expect_line trace.out ' received  CLEAR_TO_SEND stream=request arrived=[0-9]+ granted='
	# stpd hands itself the CM's messages, and counts none of them.
	has_kernel_device "$CLIENT" || [[ $1 != local ]] || sed -i '/ qp 0x000001 /d' trace.out
	[[ $1 != local ]] || sed -i '/ HELLO /d' trace.out
	expect 'the count of packets sent' "$(count_lines trace.out ' sent ')" \
		-eq "$(device_counter "$CLIENT" "${medium}_tx_packets")"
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
	on "$CLIENT" tshark -n -r readable.pcap -X lua_script:stp.lua -o{ip,udp}.check_checksum:TRUE \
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

# data_of FILE: each packet of Data, which has no ICRC and so is the same in any capture.
data_of() {
	read_capture "$1" -Y 'rdma_stp.opcode == 0xc0' -T fields -e ipv6.src -e udp.payload | sort
}

capture_matches_the_wire() {
	prepare_path "$1"
	start_capture
	start_tap ours "$CLIENT" capture ours.pcap
	run_scenario write_then_read
	check_capture
	stop_tap ours
	expect 'the list of flawed frames' "$(read_capture ours.pcap -Y "$FLAWED")" = ''
	data_of wire.pcap >wire.txt
	expect 'the count of senders of Data' "$(cut -f 1 wire.txt | uniq | wc -l)" -eq 2
	data_of ours.pcap | cmp wire.txt
}

dissector_agrees_with_trace() {
	local name

	SCENARIO_PROGRAM=dv-test
	use_path veth
	start_tap trace "$CLIENT" trace --json
	start_tap capture "$CLIENT" capture --payload 64 run.pcap
	operate "$CLIENT" stpctl fault --loss 2% --duplicate 2%
	run_scenario region_write_overtakes_nothing
	run_scenario short_receive
	SCENARIO_PROGRAM=verbs-test run_scenario write_then_read
	stop_tap trace
	stop_tap capture
	read_capture run.pcap -Y 'rdma_stp && !_ws.lua.error && !rdma_stp.malformed' \
		-T fields -e _ws.col.Info >dissected.txt
	for name in Hello Data Request_To_Send Clear_To_Send Long_{Request,Answer} \
		'Request_Memory_Region.* name=\w' 'Memory_Region_Available.* found=1'; do
		expect_line dissected.txt "^$name"
	done
	jq -r 'select(.event != "dropped") |
		if .what == "DATA" then "Data psn=\(.number) offset=\(.offset) bytes=\(.length)"
		elif .what == "REQUEST_TO_SEND" then "Request_To_Send psn=\(.psn) offset=\(.offset) length=\(.message)"
		elif .what == "CLEAR_TO_SEND" then "Clear_To_Send arrived=\(.arrived) window=\(.granted - .arrived) holes=\(.holes)"
		else empty end' trace.out >traced.txt
	sed -nE 's/ QP=\w+//; /^Clear/s/ psn=\w+//; /^(Data|Request_To|Clear)/p' dissected.txt | diff traced.txt -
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
