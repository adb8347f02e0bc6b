# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Traces and captures as jobs, and traffic for them to see.

# start_tap JOB HOST STPCTL_ARGUMENT...: what it prints goes to JOB.out.
start_tap() {
	# shellcheck disable=SC2016 # the inner shell expands these
	start "$1" operate "$2" sh -c 'echo "pid $$"; exec stpctl "$@" >"$0"' "$1.out" "${@:3}"
	await_line "$1" '^stp: \(tracing\|capturing\) '
}

# stop_tap JOB: it must have missed nothing.
stop_tap() {
	kill -TERM "$(pid_of "$1")"
	finish "$1"
	! grep missing "$1.log" || die "$1 has lost records"
}

# Leaves the initiator's process and QP number in $FLOWING_PID and $FLOWING_QPN.
start_steady_traffic() {
	rm -f stop
	start_scenario steady_traffic
	await_line initiator-1 '^flowing '
	# shellcheck disable=SC2034 # the cases read them
	read -r _ FLOWING_PID FLOWING_QPN < <(grep '^flowing ' initiator-1.log)
}

stop_steady_traffic() {
	: >stop
	finish_scenario
}
