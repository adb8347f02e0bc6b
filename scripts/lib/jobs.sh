# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Named background jobs. Each writes NAME.log in the current folder.

declare -A JOB_PID

# start NAME COMMAND...
start() {
	: >"$1.log"
	"${@:2}" >>"$1.log" 2>&1 &
	JOB_PID[$1]=$!
}

# finish NAME [STATUS]: waits for the job, which must end with that status (zero by default).
finish() {
	local status=0

	wait "${JOB_PID[$1]}" || status=$?
	((status == ${2:-0})) || die "$1 ended with status $status"
}

# job_is_ready NAME COMMAND...: the command's verdict, unless the job is over and never will be.
job_is_ready() {
	local running=true

	[[ -e /proc/${JOB_PID[$1]} ]] || running=false
	"${@:2}" && return
	$running || die "$1 ended early"
	return 1
}

# await NAME COMMAND...: waits for something that the job brings about.
await() {
	wait_until job_is_ready "$@"
}

# await_line NAME PATTERN
await_line() {
	await "$1" grep -q "$2" "$1.log"
}

# pid_of NAME: for a job that has printed "pid" and its number.
pid_of() {
	awk '$1 == "pid" { print $2 }' "$1.log"
}

show_logs() {
	local log

	for log in *.log; do
		[[ ! -s $log ]] || printf -- '--- %s\n%s\n' "$log" "$(tail -n 20 "$log")"
	done
}
