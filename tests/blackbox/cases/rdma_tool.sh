# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016,SC2034 # jq expands its filters; the harness reads variables
# iproute2's rdma tool sees the user host's device.

rdma_tool_cases() {
	test_case rdma-tool/device tool_shows_device
	test_case rdma-tool/resources/local tool_lists_resources local
	test_case rdma-tool/resources/loopback tool_lists_resources loopback
	test_case rdma-tool/cm_id tool_lists_ids
	test_case rdma-tool/statistic tool_shows_counters
}

# tool_says HOST JQ_FILTER ARGUMENT...
tool_says() {
	with_device "$1" rdma -j "${@:3}" | jq -cr "$2"
}

# expect_tool EXPECTED JQ_FILTER ARGUMENT...: on the server.
expect_tool() {
	expect "rdma ${*:3} | $2" "$(tool_says "$SERVER" "${@:2}")" = "$1"
}

link_state_is() {
	[[ $(tool_says "$SERVER" '.[0].state' link) == "$1" ]]
}

tool_shows_device() {
	local guid

	prepare_path veth
	DEVICE_OPTIONS=(--netdev eth0)
	hold_device "$SERVER"
	guid=$(with_device "$SERVER" cat /sys/class/infiniband/stp0/node_guid)
	expect_tool "stp0 ca $guid" '.[0] | "\(.ifname) \(.node_type) \(.node_guid)"' dev
	with_device "$SERVER" rdma link show stp0/1 >link.log
	expect_line link.log '^link stp0/1 state ACTIVE physical_state LINK_UP netdev eth0 $'
	with_device "$SERVER" rdma system >system.log
	expect_line system.log '^netns '

	if with_device "$SERVER" rdma link delete stp0 2>refusal.log; then
		die "the device was deleted"
	fi
	expect_line refusal.log 'Operation not supported'
	ip -n "$CLIENT" link set eth0 down
	wait_until link_state_is DOWN
}

has_paused_twice() {
	(($(grep -c '^paused' "$1.log") == 2))
}

# The initiator is stopped meanwhile, as at a breakpoint.
tool_lists_resources() {
	local pid qpn peer pd summary='.[0] | [.ctx, .pd, .cq, .qp, .srq, .mr]'

	use_path "$1"
	start_scenario listed
	await_pause initiator-1
	read -r _ pid qpn peer < <(grep '^paused' initiator-1.log)
	kill -STOP "$pid"

	expect_tool '[2,4,6,4,2,2]' "$summary" resource show stp0
	expect_tool '[["RC","RTS"],["UD","RESET"]]' 'map([.type, .state]) | sort' \
		resource show qp pid "$pid"
	expect_tool "[$peer,77,77,$pid,\"verbs-test\"]" '.[] | [.rqpn, .["sq-psn"], .["rq-psn"], .pid, .comm]' \
		resource show qp link stp0/1 lqpn "$qpn"
	expect_tool '[8192]' 'map(.cqe)' resource show cq dev stp0 pid "$pid" users 2
	pd=$(tool_says "$SERVER" '.[].pdn' resource show pd dev stp0 pid "$pid" users 3)
	expect_tool '[12288]' 'map(.mrlen)' resource show mr dev stp0 pdn "$pd"
	expect_tool "[$pid]" 'map(.pid)' resource show srq dev stp0 pdn "$pd"
	expect_tool "[$pid]" 'map(.pid)' resource show pd dev stp0 pdn "$pd"
	expect_tool 6 'map(.cqn) | unique | length' resource show cq dev stp0

	kill -CONT "$pid"
	kill -USR1 "$pid"
	await initiator-1 has_paused_twice initiator-1
	expect_tool '[2,2,0,0,0,0]' "$summary" resource show stp0
	kill -USR1 "$pid"
	finish_scenario
}

is_connected() {
	[[ $(tool_says "$1" 'map(select(.state == "RTS")) | length' resource show qp) == 1 ]]
}

tool_lists_ids() {
	local qpn ids='map([.state, .ps, .["src-addr"], .lqpn] | join(" ")) | sort | join(", ")'

	use_path veth
	serve_cm rping -s -a 0.0.0.0 -p 7000
	expect_tool 'LISTEN TCP 0.0.0.0:7000 ' "$ids" resource show cm_id
	start client with_device "$CLIENT" rping -c -a "$(server_address)" -p 7000
	await client is_connected "$SERVER"
	qpn=$(tool_says "$SERVER" '.[].lqpn' resource show qp)
	expect_tool "CONNECT TCP 192.0.2.1:7000 $qpn, LISTEN TCP 0.0.0.0:7000 " "$ids" resource show cm_id
	expect_tool '["rping"]' 'map(.comm)' resource show cm_id link stp0/1 dst-addr 192.0.2.2
	expect_tool 2 '.[].cm_id' resource show
}

tool_shows_counters() {
	use_path local
	run_pair with_device 18515 ibv_rc_pingpong -g 0 -n 10
	expect_counter local_tx_bytes -gt 0
	expect_tool "$(device_status "$SERVER" '.counters | tojson')" \
		'.[] | del(.ifindex, .ifname, .port)' statistic show link stp0/1
	expect_tool '[]' . statistic qp show link stp0/1
}
