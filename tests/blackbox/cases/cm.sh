# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# rdma_cm's contract, its faults and its behaviour under load.

cm_cases() {
	local path

	test_case cm/api cm_api
	test_case cm/explained cm_explained
	for path in local veth; do
		test_case "cm/faults/nobody-listens/$path" cm_nobody_listens "$path"
		test_case "cm/faults/killed-server/$path" cm_killed_server "$path"
		test_case "cm/faults/killed-client/$path" cm_killed_client "$path"
		PACE=slow test_case "cm/load/crowd/$path" cm_crowd "$path" 0
	done
	test_case cm/faults/no-device-there cm_no_device_there
	test_case cm/faults/no-route cm_unresolved 198.51.100.1 -101
	test_case cm/faults/no-host cm_unresolved 192.0.2.77 -110
	PACE=slow test_case cm/faults/silent-host cm_silent_host
	test_case cm/faults/cut-link cm_cut_link
	test_case cm/faults/malformed cm_malformed
	test_case cm/load/flood cm_flood
	test_case cm/load/unread-events cm_unread_events
	PACE=slow test_case cm/load/crowd/short-backlog cm_crowd veth 4
}

cm_api() {
	use_path local
	if has_kernel_device "$SERVER"; then
		with_device "$SERVER" timeout 90 cm-api "${IPV4_OF[$SERVER]}"
	else
		with_device "$SERVER" cm-api
	fi
}

cm_explained() {
	local sentence

	use_path local
	STP_LOG=warn with_device "$SERVER" cm-api >api.log 2>&1
	for sentence in 'rdma_bind_addr failed with EADDRINUSE: another ID has that address' \
		'rdma_connect failed with EINVAL: the private data is longer' \
		'rdma_resolve_addrinfo failed with EOPNOTSUPP: RAI_SA needs' \
		'status 8 for 127.0.1.1 port 7001: nobody listens there'; do
		expect_line api.log "$sentence"
	done
}

# start_peer JOB HOST ROLE NUMBER: returns once it listens, or is connected.
start_peer() {
	start "$1" with_device "$2" cm-peer "$3" "${IPV4_OF[$SERVER]}" "$4"
	await_pause "$1"
}

# expect_failure ADDRESS EVENT STATUS SECONDS: connecting ends so, in less than that time.
expect_failure() {
	local started=${EPOCHREALTIME/./}

	run_client cm-peer connect "$1" 300
	expect "the last event" "$(tail -n 1 client.log)" = "$2 $3"
	expect "the time in microseconds" $((${EPOCHREALTIME/./} - started)) -lt $(($4 * 1000000))
}

cm_nobody_listens() {
	use_path "$1"
	expect_failure "${IPV4_OF[$SERVER]}" REJECTED 8 3
}

cm_no_device_there() {
	prepare_path veth
	expect_failure "${IPV4_OF[$SERVER]}" REJECTED 8 3
	expect_failure "${IPV6_OF[$SERVER]}" REJECTED 8 3
}

# cm_unresolved ADDRESS STATUS
cm_unresolved() {
	use_path veth
	expect_failure "$1" ADDR_ERROR "$2" 3
}

cm_silent_host() {
	use_path veth
	drop_packets 100
	expect_failure "${IPV4_OF[$SERVER]}" UNREACHABLE -110 20
	expect_counter cm_retries -ge 15
}

# connect_peers PATH CLIENT_ROLE
connect_peers() {
	use_path "$1"
	start_peer server "$SERVER" serve 0
	start_peer client "$CLIENT" "$2" 5000
	await_line server '^ESTABLISHED'
}

cm_killed_server() {
	connect_peers "$1" connect
	signal_paused server KILL
	finish server 137
	start_peer successor "$SERVER" serve 0
	finish client
	expect_line client.log '^DISCONNECTED 0$'
}

cm_killed_client() {
	connect_peers "$1" connect
	signal_paused client KILL
	await_line server '^DISCONNECTED 0$'
}

cm_cut_link() {
	connect_peers veth probe
	ip -n "$SERVER" link set eth0 down
	signal_paused client USR1
	finish client
	expect_line client.log '^transport retry counter exceeded$'
}

# send_requests FLAW COUNT
send_requests() {
	on "$CLIENT" stray-request "$1" "${IPV4_OF[$CLIENT]}" "${IPV4_OF[$SERVER]}" "$2"
}

requests_waiting() {
	[[ $(device_status "$SERVER" '.listeners[0].waiting') == "$1" ]]
}

cm_malformed() {
	local flaw count=0

	use_path veth
	start_peer server "$SERVER" ignore 0
	send_requests short 1
	wait_until counter_is rx_truncated_mads 1
	for flaw in class-version method attribute mtu ip-version; do
		send_requests "$flaw" 1
		wait_until counter_is rx_malformed $((++count))
	done
	requests_waiting 0
	send_requests none 1
	wait_until requests_waiting 1
}

daemon_peak_kib() {
	awk '$1 == "VmHWM:" { print $2 }' "/proc/$(device_status "$SERVER" .pid)/status"
}

requests_dropped() {
	(($(counter cm_backlog_drops) >= $1))
}

# Were each request kept, they would take 20 MiB.
cm_flood() {
	local before

	use_path veth
	start_peer server "$SERVER" ignore 8
	before=$(daemon_peak_kib)
	until requests_dropped 20000; do
		send_requests none 20000
	done
	requests_waiting 8
	expect "stpd's growth in KiB" $(($(daemon_peak_kib) - before)) -lt 1024
}

cm_unread_events() {
	use_path local
	with_device "$SERVER" cm-unread "$(device_status "$SERVER" .pid)"
}

# cm_crowd PATH BACKLOG
cm_crowd() {
	use_path "$1"
	start_peer server "$SERVER" serve "$2"
	run_client cm-peer crowd "${IPV4_OF[$SERVER]}" 256
	expect "the count of requests" "$(grep -c '^CONNECT_REQUEST 0' server.log)" -eq 256
	expect "the count of connections" "$(grep -c '^ESTABLISHED 0' server.log)" -eq 256
	expect "the count of disconnections" "$(grep -c '^DISCONNECTED 0' server.log)" -eq 256
}
