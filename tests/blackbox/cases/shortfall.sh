# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Disks that are full or never answer, and limits on the size of files.

shortfall_cases() {
	local path

	test_case shortfall/state/full state_folder_is_full
	test_case shortfall/state/stalled state_folder_stalls
	test_case shortfall/state/saver-killed saver_is_killed_too
	test_case shortfall/shm/full shared_memory_is_full
	test_case shortfall/file-size/10M works_under_file_limit 10240 local
	test_case shortfall/file-size/100K works_under_file_limit 100 udp
	test_case shortfall/file-size/none nothing_may_be_written
	for path in local loopback; do
		test_case "shortfall/file-size/verbs/$path" dv_suite file_limit "$path"
	done
}

# fill FOLDER
fill() {
	! cat /dev/zero >"$1/filler" 2>/dev/null || die "$1 has no end"
}

# Leaves the total in $WORDS, and the count since a clear in $SINCE_CLEAR.
count_and_clear() {
	write_mebibytes 5
	with_device alone perfquery -R
	run_scenario immediate_data
	WORDS=$(figure alone port_xmit_data)
	SINCE_CLEAR=$(pma alone PortXmitData)
	expect "the total" "$WORDS" -gt $((SINCE_CLEAR + WRITTEN / 4))
	expect "the new LID" "$(on alone stpctl lid 192.0.2.9)" = 45056
}

expect_nothing_forgotten() {
	expect "the total with no stpd" "$(figure alone port_xmit_data)" = "$WORDS"
	hold_device alone
	views_agree alone PortXmitData port_xmit_data "$WORDS"
	expect_pma alone PortXmitData "$SINCE_CLEAR"
	expect "the next LID" "$(on alone stpctl lid 192.0.2.10)" = 45057
}

# Once the saver has ended, the state folder alone has everything.
expect_all_stored() {
	end_daemon_and_saver
	expect "what is left in memory" "$(find /dev/shm -name 'stp-*')" = ""
	expect_nothing_forgotten
}

survive_restarts() {
	local signal

	for signal in KILL TERM; do
		end_daemon "$signal"
		expect_nothing_forgotten
	done
}

state_folder_is_full() {
	mkdir home
	mount -n -t tmpfs -o size=64k home home
	fill home
	XDG_STATE_HOME=$PWD/home
	use_path local
	count_and_clear
	survive_restarts
	rm home/filler
	expect_all_stored
}

# Whoever opens a FIFO for writing waits, as on a frozen disk.
state_folder_stalls() {
	store_something
	on alone mkfifo "$STORED.new"
	hold_device alone
	count_and_clear
	start_idle_pair
	! grep "$XDG_STATE_HOME/stp" /proc/[0-9]*/maps || die "a stored file is mapped"
	signal_paused target-1 USR1
	signal_paused initiator-1 USR1
	finish_scenario
	WORDS=$(figure alone port_xmit_data)
	SINCE_CLEAR=$(pma alone PortXmitData)
	survive_restarts

	mv "$STORED.new" "$XDG_STATE_HOME/fifo"
	cat "$XDG_STATE_HOME/fifo" >/dev/null
	expect_all_stored
}

saver_is_killed_too() {
	use_path local
	kill -KILL "$(pgrep -x stpd-saver)"
	count_and_clear
	end_daemon KILL
	expect_nothing_forgotten
	expect_all_stored
}

# It fills when stpd has its own page and no other.
shared_memory_is_full() {
	mount -n -t tmpfs -o size=1m shm /dev/shm
	use_path local
	fill /dev/shm
	write_mebibytes 5
	WORDS=$(figure alone port_xmit_data)
	expect "the total" "$WORDS" -gt $((WRITTEN / 4))
	end_daemon KILL
	wait_until has_no_saver
	expect "the stored total" "$(figure alone port_xmit_data)" = "$WORDS"
}

# works_under_file_limit KIBIBYTES local|udp: stpd inherits the limit.
works_under_file_limit() {
	prepare_path local
	DEVICE_PREFIX=(prlimit "--fsize=$(($1 << 10))")
	hold_devices
	run_scenario immediate_data
	# The status of a running stpd takes some hundreds of KiB.
	if [[ $2 == local ]]; then
		expect_counter local_rx_packets -gt 0
	else
		expect_complaint 'File too large' on alone stpctl status
	fi
	kill -TERM "$(pgrep -x stpd)"
	wait_until has_no_saver
	expect "the stored $2 packets" "$(figure alone "$2_rx_packets")" -gt 0
}

# refusal COMMAND...: what it says when it may write no file. The output is a pipe, which it may.
refusal() {
	local status=0

	on alone prlimit --fsize=0 "$@" 2>&1 || status=$?
	((status > 0 && status < 128 || status == 255)) || die "$* ended with status $status"
}

nothing_may_be_written() {
	prepare_path local
	refusal stp-run ibv_devinfo | cat >daemon.log
	expect_line daemon.log 'File too large'
	hold_device alone
	refusal stp-run ibv_devinfo | cat >program.log
	expect_line program.log 'exceeds ulimit -f'
}
