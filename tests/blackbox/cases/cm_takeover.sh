# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# rdma_cm's listeners and connections outlive stpd.

DAEMON_KILLS=${STP_DAEMON_KILLS:-6}

cm_takeover_cases() {
	local path

	for path in local veth; do
		test_case "cm/takeover/listener/$path" takeover_of_listener "$path"
		test_case "cm/takeover/killed-later/$path" takeover_then_kill "$path"
		test_case "cm/takeover/stopped-program/$path" takeover_while_stopped "$path"
		LIMIT=$((60 + 5 * DAEMON_KILLS)) test_case "cm/takeover/churn/$path" takeover_churn "$path"
	done
	test_case cm/takeover/killed-together takeover_killed_together
}

# daemon_pid HOST: it starts no stpd, and is quicker than jq. The contexts' PIDs come later.
daemon_pid() {
	[[ $(on "$1" stpctl status --json 2>/dev/null) =~ \"pid\":\ *([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

# has_new_daemon HOST OLD_PID
has_new_daemon() {
	local pid

	pid=$(daemon_pid "$1") && ((pid != $2))
}

# kill_daemon HOST [PID...]: kills stpd and those processes, and waits for the next stpd.
kill_daemon() {
	local pid

	pid=$(daemon_pid "$1")
	(($# == 1)) || kill -STOP "$pid"
	kill -KILL "${@:2}" "$pid"
	wait_until has_new_daemon "$1" "$pid"
}

paused_pid() {
	awk '$1 == "paused" { print $2 }' "$1.log"
}

# The server calls nothing meanwhile.
takeover_of_listener() {
	use_path "$1"
	start_peer server "$SERVER" serve 0
	kill_daemon "$SERVER"
	kill_daemon "$SERVER"
	start_peer client "$CLIENT" connect 5000
	await_line server '^ESTABLISHED 0$'
}

takeover_then_kill() {
	local host

	connect_peers "$1" connect
	for host in "${HOSTS[@]}"; do
		kill_daemon "$host"
	done
	wait_until is_serving cm
	signal_paused server KILL
	finish server 137
	finish client
	expect_line client.log '^DISCONNECTED 0$'
}

# The server has not come back when its client says farewell.
takeover_while_stopped() {
	local pid

	connect_peers "$1" leave
	signal_paused server STOP
	pid=$(device_status "$SERVER" .pid)
	kill -KILL "$pid"
	start keeper with_device "$SERVER" cm-peer ignore-ud "${IPV4_OF[$SERVER]}" 0
	await_pause keeper
	signal_paused client USR1
	await_line client '^disconnecting'
	signal_paused server CONT
	await_line server '^DISCONNECTED 0$'
	finish client
	expect_line client.log '^DISCONNECTED 0$'
}

takeover_killed_together() {
	connect_peers local connect
	kill_daemon "$SERVER" "$(paused_pid server)"
	finish client
	expect_line client.log '^DISCONNECTED 0$'
}

takeover_churn() {
	local files round

	prepare_path "$1"
	files=$(list_files)
	start server with_device "$SERVER" cm-churn serve "${IPV4_OF[$SERVER]}"
	await_pause server
	start client with_device "$CLIENT" cm-churn call "${IPV4_OF[$SERVER]}"
	await_pause client
	for ((round = 1; round <= DAEMON_KILLS; round++)); do
		kill_daemon "${HOSTS[round % ${#HOSTS[@]}]}"
		# Every third is followed by the next at once.
		((round % 3 == 0)) && continue
		signal_paused client USR2
		await_line client "^progress $((round - round / 3))\$"
	done
	signal_paused client USR1
	finish client
	finish server
	expect "the server's count" "$(tail -n 1 server.log)" = "$(tail -n 1 client.log)"
	expect_nothing_left "$files"
}
