# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# A guest starts as root under stp-run, and becomes another user. Both are the sandbox's.

guests_cases() {
	test_case guests/with-root guest_traffic local root guest udp
	test_case guests/with-each-other guest_traffic local guest guest local
	test_case guests/across-hosts guest_traffic veth guest guest udp
	test_case guests/multicast guest_multicast
	test_case guests/takeover/with-root guest_takeover local root
	test_case guests/takeover/alone guest_takeover loopback guest
	test_case guests/nothing-of-roots guest_gets_nothing
}

# prepare_for_guests PATH
prepare_for_guests() {
	"${STRANGER[@]}" true ||
		die "this needs a second user: run as root, or have a range in /etc/subuid and /etc/subgid"
	prepare_path "$1"
	UNPRIVILEGED=(env)
	umask 0
}

# as_user root|guest HOST COMMAND...
as_user() {
	if [[ $1 == guest ]]; then
		with_device "$2" "${STRANGER[@]}" "${@:3}"
	else
		with_device "${@:2}"
	fi
}

# start_users TARGET_USER INITIATOR_USER SCENARIO
start_users() {
	SCENARIO_LOG=
	start target-1 as_user "$1" "$SERVER" verbs-test target pair-1.socket "$3"
	start initiator-1 as_user "$2" "$CLIENT" verbs-test initiator pair-1.socket "$3"
}

# guest_traffic PATH SERVER_USER CLIENT_USER local|udp
guest_traffic() {
	prepare_for_guests "$1"
	hold_devices
	start_users "$2" "$3" immediate_data
	finish_scenario
	expect_counter "$4_rx_bytes" -ge "$(bytes_moved)"
	expect_counter "$4_tx_bytes" -ge "$(bytes_moved)"
	[[ $4 == local ]] || expect_counter local_tx_bytes -eq 0

	start server as_user "$2" "$SERVER" ucmatose
	await server is_serving cm
	as_user "$3" "$CLIENT" ucmatose -s "$(server_address)"
	finish server
}

guest_multicast() {
	prepare_for_guests veth
	hold_devices
	start_users guest guest ud_multicast
	finish_scenario
}

# guest_takeover PATH TARGET_USER: with no context of root's, the next stpd is the guest's own.
guest_takeover() {
	local round pid

	prepare_for_guests "$1"
	start_users "$2" guest traffic_and_connects
	await_line initiator-1 '^flowing '
	PATH_NAME=loopback
	pid=$(daemon_field alone .pid)
	[[ $2 == root ]] || UNPRIVILEGED=("${STRANGER[@]}")
	for round in 1 2; do
		kill -KILL "$pid"
		wait_until has_successor alone "$pid" 2
		pid=$(daemon_field alone .pid)
		expect_traffic_to_go_on
	done
	stop_flowing
}

guest_gets_nothing() {
	local command root

	prepare_for_guests local
	start_steady_traffic
	root=/proc/$(daemon_pid alone)/root
	as_user guest alone guest-rights "$FLOWING_QPN" <"$root"
	as_user root alone env ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 \
		guest-rights "$FLOWING_QPN" <"$root"
	expect_complaint 'only root may' as_user guest alone stpctl status
	for command in 'fault --link down' 'trace --seconds 0.1' 'remote-clear on'; do
		# shellcheck disable=SC2086 # several words
		expect_complaint 'Permission denied' as_user guest alone stpctl $command
	done
	expect_complaint 'UMAD port' as_user guest alone perfquery -R

	# With a wrong key it is any other user, and has a device of its own.
	as_user guest alone env "STP_GUEST_KEY=$(printf %032d 0)" stp-run stpctl status >own.log 2>&1
	expect_line own.log "not other hosts or another user's device"
	expect_line own.log 'No program has the device open'
	stop_steady_traffic
}
