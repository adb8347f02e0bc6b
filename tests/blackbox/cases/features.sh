# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# The verbs beyond plain RC. A case runs a whole suite of short scenarios on one path.

features_cases() {
	local path pace

	for path in "${ALL_PATHS[@]}"; do
		[[ $path =~ ^(veth-(ipv6|jumbo|no-crc)|lossy-plain)$ ]] && pace=slow || pace=quick
		PACE=$pace test_case "features/reliable/$path" whole_suite reliable "$path"
		[[ $path == lossy* ]] ||
			PACE=$pace test_case "features/lossless/$path" whole_suite lossless "$path"
	done
	for path in local veth; do
		test_case "features/single/$path" whole_suite single "$path"
	done
	for path in local loopback; do
		test_case "threads/$path" whole_suite threads "$path"
	done
	for path in local veth; do
		PACE=slow test_case "limits/counts/$path" limits_are_reached "$path"
	done
	for path in local veth veth-plain; do
		PACE=slow LIMIT=180 test_case "limits/longest-message/$path" data_scenario longest_message "$path"
	done
	test_case features/every-gid/auto every_gid auto
	test_case features/every-gid/udp every_gid udp
	test_case features/port-events port_events
}

# whole_suite SUITE PATH
whole_suite() {
	local scenarios scenario

	use_path "$2"
	scenarios=$("$SCENARIO_PROGRAM" -l "$1")
	[[ $scenarios ]] || die "the suite $1 is empty"
	for scenario in $scenarios; do
		echo "$scenario"
		run_scenario "$scenario"
	done
	[[ $2 == local* ]] || expect_counter udp_rx_bytes -gt 0
	[[ $2 != local* ]] || expect_counter local_rx_bytes -gt 0
}

# limits_are_reached PATH: none of the advertised counts needs more than the usual descriptors.
limits_are_reached() {
	ulimit -n 1024
	whole_suite limits "$1"
}

# every_gid auto|udp: IPv4 twice, global and link-local IPv6, and loopback of both families.
every_gid() {
	local number=1 host

	prepare_path veth
	DEVICE_OPTIONS=(--path "$1")
	for host in "${HOSTS[@]}"; do
		ip -n "$host" address add "198.51.100.$number/24" dev eth0
		ip -n "$host" address add "fe80::$((number++))/64" dev eth0 nodad
	done
	run_scenario every_gid
	expect "the count of GIDs used" "$(grep -c '^used GID' initiator-1.log)" -eq 6
}

port_events() {
	prepare_path veth
	DEVICE_OPTIONS=(--netdev eth0)
	start watcher with_device "$SERVER" stdbuf -oL ibv_asyncwatch
	await_line watcher 'async event FD'
	ip -n "$SERVER" address add 198.51.100.1/24 dev eth0
	await_line watcher 'IBV_EVENT_GID_CHANGE.*port 1'
	ip -n "$CLIENT" link set eth0 down
	await_line watcher 'IBV_EVENT_PORT_ERR.*port 1'
	ip -n "$CLIENT" link set eth0 up
	await_line watcher 'IBV_EVENT_PORT_ACTIVE.*port 1'
}
