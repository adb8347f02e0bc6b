# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# A device that is not in use costs nothing, and leaves nothing behind.

idle_cases() {
	local path

	for path in local veth; do
		test_case "idle/no-cpu/$path" idle_device "$path"
	done
	test_case idle/nothing-left/after-exit nothing_left USR1 0
	test_case idle/nothing-left/after-kill nothing_left KILL 137
}

# The context switches and CPU ticks of each thread of the programs and of stpd.
thread_activity() {
	local pid

	for pid in $(pgrep -x 'verbs-test|stpd'); do
		grep -H ctxt_switches "/proc/$pid"/task/*/status
		awk '{ print FILENAME, $14, $15 }' "/proc/$pid"/task/*/stat
	done
}

# nothing_runs_for SECONDS: prints what did.
nothing_runs_for() {
	thread_activity >activity.before
	sleep "$1"
	thread_activity | diff activity.before -
}

start_idle_pair() {
	start_scenario idle
	await_pause target-1
	await_pause initiator-1
}

idle_device() {
	prepare_path "$1"
	start_idle_pair
	expect "the number of processes watched" "$(pgrep -cx 'verbs-test|stpd')" \
		-eq $((2 + ${#HOSTS[@]}))
	sysfs_counter "$SERVER" counters/port_xmit_data
	# The timers of the last traffic may still have to run out.
	wait_until nothing_runs_for 0.3
	nothing_runs_for 2 || die "an idle thread ran"

	hold_devices
	signal_paused target-1 USR1
	signal_paused initiator-1 USR1
	finish_scenario
	expect_carried "$(bytes_moved)"
}

# Leaves out the stored counters, and their folder.
list_files() {
	find "${SCRATCH_DIRS[@]}" /run -xdev -not -name '*.log' -not -name '*.counters' \
		-not -path "$XDG_STATE_HOME/stp" | sort
}

no_other_process() {
	local processes=(/proc/[0-9]*)

	((${#processes[@]} == 1))
}

# nothing_left SIGNAL STATUS: both programs get the signal, and must end with the status.
nothing_left() {
	local files_before side

	prepare_path local
	files_before=$(list_files)
	start_idle_pair
	for side in target-1 initiator-1; do
		signal_paused "$side" "$1"
	done
	for side in target-1 initiator-1; do
		finish "$side" "$2"
	done
	wait_until no_other_process
	list_files | diff <(echo "$files_before") - || die "files were left behind"
}
