# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Running a scenario of verbs-test on the current path. Its jobs are target-N and initiator-N.

SCENARIO_PROGRAM=verbs-test
# With all, every refusal and error completion of a scenario must be explained.
SCENARIO_LOG=${STP_TEST_LOG-$(in_guest || echo all)}

# start_side ROLE HOST PAIR SCENARIO
start_side() {
	local gid

	gid=$(gid_index "$2")
	start "$1-$3" with_device "$2" ${SCENARIO_LOG:+env "STP_LOG=$SCENARIO_LOG"} \
		"$SCENARIO_PROGRAM" -g "$gid" -q "$QPS" "$1" "pair-$3.socket" "$4"
}

# start_scenario NAME
start_scenario() {
	local pair

	for ((pair = 1; pair <= PROCESS_PAIRS; pair++)); do
		start_side target "$SERVER" "$pair" "$1"
		start_side initiator "$CLIENT" "$pair" "$1"
	done
}

finish_scenario() {
	local pair

	for ((pair = 1; pair <= PROCESS_PAIRS; pair++)); do
		finish "initiator-$pair"
		finish "target-$pair"
	done
	[[ -z $SCENARIO_LOG ]] ||
		awk -f "$SOURCE_DIR/tests/blackbox/lib/audit.awk" initiator-*.log target-*.log
}

run_scenario() {
	start_scenario "$1"
	finish_scenario
}

# The payload of the last scenario's successful work.
bytes_moved() {
	awk '$1 == "moved" { sum += $2 } END { printf "%.0f\n", sum }' initiator-*.log
}

# await_pause JOB: waits for its pause_for_harness().
await_pause() {
	await_line "$1" '^paused '
}

# pause_details JOB: what it printed after its process ID.
pause_details() {
	sed -n 's/^paused [0-9]* //p' "$1.log"
}

# signal_paused JOB SIGNAL: USR1 resumes it.
signal_paused() {
	kill "-$2" "$(awk '$1 == "paused" { print $2 }' "$1.log")"
}
