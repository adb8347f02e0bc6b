# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Another host reaches only the addresses that were bound, by the interfaces that were chosen.

INNER_ADDRESS=198.51.100.1

scope_cases() {
	test_case scope/request/ipv4 request_names_its_addresses veth none ignore 127.0.0.1 0.0.0.0
	test_case scope/request/ipv6 request_names_its_addresses veth-ipv6 none ignore ::1 ::
	test_case scope/sidr/ipv4 request_names_its_addresses veth datagram ignore-ud 127.0.0.1 0.0.0.0
	test_case scope/sidr/ipv6 request_names_its_addresses veth-ipv6 datagram ignore-ud ::1 ::
	test_case scope/netdev/daemon daemon_keeps_to_its_interfaces
	test_case scope/netdev/listener listener_keeps_to_its_interfaces
	test_case scope/netdev/context context_keeps_to_its_interfaces
}

# expect_rejection ARGUMENT...: stray-request's are answered, and reach no listener.
expect_rejection() {
	local sent

	sent=$(device_counter "$SERVER" udp_tx_packets)
	on "$CLIENT" stray-request "$@"
	wait_until figure_is $((sent + 1)) "$SERVER" udp_tx_packets
	requests_waiting 0
}

# request_names_its_addresses PATH FLAW ROLE LOOPBACK WILDCARD
request_names_its_addresses() {
	local request

	use_path "$1"
	request=("$2" "$(address_of "$CLIENT")" "$(server_address)" 1)
	start server with_device "$SERVER" cm-peer "$3" "$4" 0
	await_pause server
	expect_rejection "${request[@]}" "${request[1]}" "$4"
	signal_paused server USR1
	finish server

	start server with_device "$SERVER" cm-peer "$3" "$5" 0
	await_pause server
	expect_rejection "${request[@]}" "$4" "${request[2]}"
	expect_rejection "${request[@]}" "${request[1]}" "$4"
	on "$CLIENT" stray-request "${request[@]}"
	wait_until requests_waiting 1
}

# The server's eth1 leads nowhere, but the client has a route to its address.
choose_inner_interface() {
	prepare_path veth
	ip -n "$SERVER" link add eth1 type veth peer name eth2
	ip -n "$SERVER" address add "$INNER_ADDRESS/24" dev eth1
	ip -n "$SERVER" link set eth1 up
	ip -n "$SERVER" link set eth2 up
	ip -n "$CLIENT" route add "$INNER_ADDRESS" via "${IPV4_OF[$SERVER]}"
	DEVICE_OPTIONS=(--netdev eth1)
}

daemon_keeps_to_its_interfaces() {
	local address lid dropped=0

	choose_inner_interface
	hold_device "$SERVER"
	DEVICE_OPTIONS=()
	hold_device "$CLIENT"
	for address in "${IPV4_OF[$SERVER]}" "${IPV6_OF[$SERVER]}" "$INNER_ADDRESS"; do
		lid=$(operate "$CLIENT" stpctl lid "$address")
		expect_fate 'failed: Connection timed out' "$lid" 256
		wait_until figure_exceeds "$dropped" "$SERVER" rx_wrong_source
		dropped=$(figure "$SERVER" rx_wrong_source)
	done
	figure_is 0 "$SERVER" udp_tx_packets

	start other with_device "$SERVER" sh -c 'echo holding; exec sleep 7200'
	await_line other '^holding'
	expect_pma "$CLIENT" PortRcvErrors 0 "$lid" 1
}

# figure_exceeds VALUE HOST NAME
figure_exceeds() {
	(($(figure "${@:2}") > $1))
}

# Another program has every interface, so stpd hears the requests.
listener_keeps_to_its_interfaces() {
	choose_inner_interface
	start server with_device "$SERVER" cm-peer ignore 0.0.0.0 0
	await_pause server
	DEVICE_OPTIONS=()
	hold_devices
	expect_rejection none "${IPV4_OF[$CLIENT]}" "${IPV4_OF[$SERVER]}" 1
	expect_rejection none "${IPV4_OF[$CLIENT]}" "$INNER_ADDRESS" 1
	on "$SERVER" stray-request none "$INNER_ADDRESS" "$INNER_ADDRESS" 1
	wait_until requests_waiting 1
}

# A UD QP has no peer by which to judge a packet.
context_keeps_to_its_interfaces() {
	local address qpn dropped=0

	choose_inner_interface
	start server with_device "$SERVER" stdbuf -oL ibv_ud_pingpong -g 0
	await_line server 'local address'
	qpn=$(sed -n 's/.*QPN \(0x[0-9a-f]*\).*/\1/p' server.log)
	for address in "${IPV4_OF[$SERVER]}" "$INNER_ADDRESS"; do
		on "$CLIENT" stray-packet short-mad "${IPV4_OF[$CLIENT]}" "$address" "$qpn" 0 0
		wait_until figure_is $((++dropped)) "$SERVER" rx_wrong_source
	done
	on "$SERVER" stray-packet short-mad "$INNER_ADDRESS" "$INNER_ADDRESS" "$qpn" 0 0
	wait_until figure_is 1 "$SERVER" rx_unexpected
}
