# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# One user cannot reach another's device. Both users, and their host, are the sandbox's.

trust_cases() {
	test_case trust/daemon stranger_at_daemon
	test_case trust/impostor stranger_as_daemon
	test_case trust/memory-and-files stranger_at_files
	test_case trust/captures-and-faults stranger_at_inspection
	test_case trust/local-qp stranger_at_local_qp
}

STRANGER=(setpriv --reuid 1 --regid 1 --clear-groups)

# as_stranger COMMAND...
as_stranger() {
	as_admin_on "$SERVER" "${STRANGER[@]}" "$@"
}

# meet_stranger PREPARE_PATH|USE_PATH
meet_stranger() {
	"${STRANGER[@]}" true ||
		die "this needs a second user: run as root, or have a range in /etc/subuid and /etc/subgid"
	"$1" local
	OWNER_UID=$(on "$SERVER" id -u)
}

stranger_at_daemon() {
	local status=0

	meet_stranger use_path
	expect "the owner's answer" "$(on "$SERVER" control-socket ask "$OWNER_UID" | tail -n 1)" = \
		"Success, with 1 descriptors"
	expect "the stranger's answer" "$(as_stranger control-socket ask "$OWNER_UID")" = \
		"Operation not permitted, with 0 descriptors"
	as_stranger stpctl status >status.log || status=$?
	expect "the status of the stranger's stpctl" "$status" -eq 3

	# The stranger has a device too, which is another.
	as_stranger stp-run stpctl status --json >stranger.json 2>stranger.log
	expect "the stranger's stpd" "$(jq .pid stranger.json)" -ne "$(device_status "$SERVER" .pid)"
	expect_line stranger.log 'cannot take UDP port 4791'
}

stranger_as_daemon() {
	meet_stranger prepare_path
	start impostor as_stranger control-socket hold "$OWNER_UID"
	await_line impostor '^holding'
	expect_complaint 'another user holds its socket' with_device "$SERVER" true
	expect_complaint 'another user holds its socket' on "$SERVER" stpctl status
	await_line impostor '^heard nothing'
	! grep 'heard a request' impostor.log || die "a request went to the impostor"

	DEVICE_OPTIONS=(--port 4792)
	run_scenario fence
}

# expect_private FILE...: the owner can open each, and the stranger none.
expect_private() {
	local file

	(($#)) || die "there is no such file to try"
	for file; do
		on "$SERVER" head -c 0 "$file"
		expect_complaint 'Permission denied' as_stranger head -c 0 "$file"
	done
}

# descriptors_of PID PATTERN
descriptors_of() {
	find "/proc/$1/fd" -lname "$2"
}

stranger_at_files() {
	local owner daemon job files

	meet_stranger use_path
	SCENARIO_PROGRAM=dv-test
	start_scenario regions_at_rest
	for job in target-1 initiator-1; do
		await_pause "$job"
	done
	owner=$(awk '$1 == "paused" { print $2 }' target-1.log)
	daemon=$(device_status "$SERVER" .pid)

	# A ring has no name and, once mapped, no descriptor: only the process's memory leads to it.
	expect_line "/proc/$owner/maps" memfd:stp-channel
	expect_private "/proc/$owner/mem" "/proc/$daemon/mem"
	mapfile -t files < <(descriptors_of "$owner" '*stp-region*')
	expect_private "${files[@]}"
	mapfile -t files < <(descriptors_of "$daemon" '/memfd:*')
	expect_private "${files[@]}"
	expect_private on-disk
	wait_until compgen -G "$XDG_STATE_HOME/stp/*.counters"
	expect_private "$XDG_STATE_HOME"/stp/*.counters /dev/shm/stp-counters.*/live.tallies
	expect_private /tmp/stpd-runtime.*/view-*/sys/class/infiniband/stp0/node_guid

	for job in target-1 initiator-1; do
		signal_paused "$job" USR1
	done
	finish_scenario
}

stranger_at_inspection() {
	local files

	meet_stranger use_path
	on "$SERVER" touch own.pcap
	exec 3<own.pcap
	start_tap capture "$SERVER" capture --payload 64 own.pcap
	start_steady_traffic

	# The stranger's commands reach only the stranger's device.
	expect_complaint 'no such QP' as_stranger stp-run stpctl fault --qp "$FLOWING_QPN" --qp-error
	as_stranger stp-run sh -ec 'stpctl fault --link down; stpctl trace --seconds 0.2 >stranger.trace
		stpctl capture --seconds 0.2 stranger.pcap'
	expect "the stranger's trace" "$(<stranger.trace)" = ""
	expect "the size of the stranger's capture" "$(stat -c %s stranger.pcap)" -eq 24
	mapfile -t files < <(descriptors_of "$(pid_of capture)" '*stp-tap*')
	expect_private own.pcap "${files[@]}"

	stop_steady_traffic
	kill -TERM "$(pid_of capture)"
	finish capture
	expect "the size of the owner's capture" "$(stat -c %s own.pcap)" -gt 24
	expect "what a descriptor of the earlier file reads" "$(wc -c <&3)" -eq 0

	as_stranger sh -c 'mkdir theirs; touch theirs/bait; mkfifo theirs/pipe; chmod 666 theirs/*'
	exec 4<>theirs/pipe
	expect_complaint 'not permitted' on "$SERVER" stpctl capture --seconds 0.1 theirs/bait
	expect_complaint 'not permitted' on "$SERVER" stpctl capture --seconds 0.1 theirs/pipe
}

# A QP whose peer is in shared memory takes no packet from the UDP port, even one with its key.
stranger_at_local_qp() {
	local bait

	meet_stranger use_path
	start_scenario stray_packets
	await_pause target-1
	read -ra bait < <(pause_details target-1)
	as_stranger stray-packet none 127.0.0.1 127.0.0.1 "${bait[@]}"
	wait_until counter_is rx_wrong_source 1
	signal_paused target-1 USR1
	finish_scenario
}
