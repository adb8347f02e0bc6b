# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# When stpd dies, an open context starts the next, which takes everything over.

takeover_cases() {
	local path

	for path in local loopback veth; do
		LIMIT=180 test_case "takeover/traffic/$path" traffic_outlives_daemons "$path"
	done
	for path in local loopback; do
		LIMIT=180 test_case "takeover/opens/$path" opens_meet_deaths "$path"
		test_case "takeover/stopped/$path" stopped_during_takeover "$path"
	done
	test_case takeover/no-successor no_successor
	test_case takeover/all-stopped all_stopped_during_takeover
	test_case takeover/totals/stored totals_are_exact on
	test_case takeover/totals/in-memory totals_are_exact off
	test_case takeover/settings settings_are_kept
	test_case takeover/first-job-ends first_job_ends
	test_case takeover/unit-stops unit_stops
	test_case takeover/soft-limits soft_limits_are_raised
}

# daemon_field HOST JQ_FILTER: unlike device_status, it starts no stpd.
daemon_field() {
	on "$1" stpctl status --json 2>/dev/null | jq -er "$2"
}

# has_successor HOST OLD_PID CONTEXTS
has_successor() {
	daemon_field "$1" ".running and .pid != $2 and (.contexts | length) == $3" >/dev/null
}

# replace_daemon HOST SIGNAL [CONTEXTS]: by default, all that it has must come back.
replace_daemon() {
	local pid contexts

	read -r pid contexts < <(daemon_field "$1" '"\(.pid) \(.contexts | length)"')
	kill "-$2" "$pid"
	wait_until has_successor "$1" "$pid" "${3:-$contexts}"
}

# start_flowing SCENARIO
start_flowing() {
	rm -f stop
	start_scenario "$1"
	await_line initiator-1 '^flowing '
	await_line target-1 '^flowing '
}

stop_flowing() {
	stop_steady_traffic
	rm stop
}

expect_traffic_to_go_on() {
	local name=udp_rx_packets

	[[ $PATH_NAME != local* ]] || name=local_rx_packets
	wait_until counter_exceeds "$name" $(($(counter "$name") + 50))
}

traffic_outlives_daemons() {
	local files signal host

	prepare_path "$1"
	files=$(list_files)
	start_flowing traffic_and_connects
	for signal in KILL TERM KILL KILL; do
		for host in "${HOSTS[@]}"; do
			replace_daemon "$host" "$signal"
		done
		expect_traffic_to_go_on
	done
	stop_flowing
	expect_carried "$(bytes_moved)"
	expect_nothing_left "$files"
}

# kill_daemons_until FILE
kill_daemons_until() {
	local pid

	until [[ -e $1 ]]; do
		! pid=$(daemon_field alone .pid) || kill -KILL "$pid" || true
		sleep "0.$((RANDOM % 2))$((RANDOM % 10))5"
	done
}

opens_meet_deaths() {
	local round

	prepare_path "$1"
	start killer kill_daemons_until enough
	for round in {1..8}; do
		echo "round $round"
		run_scenario immediate_data
	done
	: >enough
	finish killer
}

# A stopped process keeps its QP numbers and its socket from those that come meanwhile.
stopped_during_takeover() {
	local stopped

	prepare_path "$1"
	start_flowing steady_traffic
	stopped=$(pid_of_flowing target-1)
	kill -STOP "$stopped"
	replace_daemon alone KILL 1
	replace_daemon alone KILL
	with_device alone ibv_devinfo
	kill -CONT "$stopped"
	wait_until has_successor alone 0 2
	expect_traffic_to_go_on
	stop_flowing
}

# has_received_beyond BYTES: by the kernel's count.
has_received_beyond() {
	(($(link_bytes alone lo) > $1))
}

no_successor() {
	prepare_path loopback
	start_flowing steady_traffic
	chmod a-x "$STAGE_DIR/bin/stpd"
	kill -KILL "$(daemon_field alone .pid)"
	await_line target-1 'cannot start .*stpd'
	wait_until has_received_beyond $(($(link_bytes alone lo) + (8 << 20)))
	chmod a+x "$STAGE_DIR/bin/stpd"
	wait_until has_successor alone 0 2
	stop_flowing
}

# The next stpd starts afresh and has no UDP port, until they go on and join it.
all_stopped_during_takeover() {
	local side words

	prepare_path loopback
	start_flowing steady_traffic
	for side in target-1 initiator-1; do
		kill -STOP "$(pid_of_flowing "$side")"
	done
	words=$(figure alone port_xmit_data)
	end_daemon KILL
	hold_device alone
	expect "the total" "$(figure alone port_xmit_data)" -ge "$words"
	kill -CONT "$(pid_of_flowing target-1)" "$(pid_of_flowing initiator-1)"
	wait_until has_successor alone 0 2
	expect_traffic_to_go_on
	replace_daemon alone KILL
	expect_traffic_to_go_on
	stop_flowing
	run_scenario immediate_data
}

total_matches_qps() {
	figure_is "$(sum_over qp tx_packets)" alone local_tx_packets
}

# totals_are_exact on|off: each QP counts its packets too, in a page that no stpd writes.
totals_are_exact() {
	local signal side packets

	export STP_KEEP_COUNTERS=$1
	prepare_path local
	start_flowing traffic_then_rest
	for signal in KILL TERM KILL; do
		replace_daemon alone "$signal"
		expect_traffic_to_go_on
	done
	: >stop
	await_pause target-1
	await_pause initiator-1
	wait_until total_matches_qps
	packets=$(figure alone local_tx_packets)
	with_device alone perfquery -R
	replace_daemon alone KILL
	views_agree alone PortXmitPkts port_xmit_packets "$packets"
	expect_pma alone PortXmitPkts 0

	for side in target-1 initiator-1; do
		signal_paused "$side" USR1
	done
	finish_scenario
	[[ $1 == on ]] || return 0
	wait_until no_other_process
	expect "the stored total" "$(figure alone local_tx_packets)" = "$packets"
}

gid_table() {
	with_device "$SERVER" ibv_devinfo -v | grep 'GID\[\|node_guid'
}

lists_address() {
	[[ $(gid_table) == *"$1"* ]]
}

# A new table would put the later address before IPv6's.
settings_are_kept() {
	local before

	prepare_path veth
	start_idle_pair
	ip -n "$SERVER" address add 192.0.2.77/24 dev eth0
	wait_until lists_address 192.0.2.77
	before=$(gid_table)
	on "$SERVER" stpctl fault --link down
	replace_daemon "$SERVER" KILL
	expect "the GIDs" "$(gid_table)" = "$before"
	with_device "$SERVER" ibv_devinfo >port.log
	expect_line port.log PORT_DOWN
	on "$SERVER" stpctl fault --link up
	with_device "$SERVER" ibv_devinfo >port.log
	expect_line port.log PORT_ACTIVE
}

# The end of a PID namespace kills stpd and its children, as that of a unit or a job step does.
first_job_ends() {
	prepare_path loopback
	start first as_admin_on alone unshare --pid --fork --mount-proc "${UNPRIVILEGED[@]}" \
		stp-run sh -c 'echo holding; until [ -e over ]; do sleep 0.05; done'
	await_line first '^holding'
	start_flowing traffic_and_connects
	: >over
	finish first
	expect_traffic_to_go_on
	stop_flowing
}

# has_ended PID,...
has_ended() {
	! ps -o stat= -p "$1" | grep -qv Z
}

# systemd sends SIGTERM to every process of the unit that started stpd, and waits for them all.
unit_stops() {
	local files unit

	prepare_path local
	files=$(list_files)
	start_flowing steady_traffic
	unit=$(pgrep -d, '^stpd')
	# shellcheck disable=SC2086 # several words
	kill -TERM ${unit//,/ } || true # stpd ends its sweeper itself
	wait_until has_ended "$unit"
	expect_traffic_to_go_on
	stop_flowing
	expect_carried "$(bytes_moved)"
	expect_nothing_left "$files"
}

soft_limits_are_raised() {
	prepare_path local
	DEVICE_PREFIX=(prlimit --cpu=50: --nofile=200: --rttime=1000:)
	hold_device alone
	on alone prlimit --pid "$(daemon_field alone .pid)" --cpu --nofile --rttime --noheadings \
		--output SOFT,HARD >limits.log
	expect "the limits that are as high as they can be" "$(awk '$1 == $2' limits.log | wc -l)" -eq 3
}
