# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# SIGKILL, at a random moment of checked traffic, for the sender or the receiver, alone or with stpd.

KILL_ROUNDS=${STP_KILL_ROUNDS:-3}
VICTIMS=(initiator-1 target-1 target-1+stpd)

kills_cases() {
	local path

	for path in local local-copy loopback veth; do
		LIMIT=$((60 + 5 * KILL_ROUNDS)) PACE=$(pace_of "$path" local veth) \
			test_case "kills/$path" random_kills "$path"
	done
}

# pid_of_flowing JOB
pid_of_flowing() {
	awk '$1 == "flowing" { print $2 }' "$1.log"
}

# stpd has let go of the dead, or has left.
has_no_contexts() {
	local status

	status=$(on "$1" stpctl status --json) || (($? == 3))
	jq -e '.contexts | length == 0' <<<"$status" >/dev/null
}

# kill_under_traffic VICTIM
kill_under_traffic() {
	local pids job host

	start_scenario traffic_until_a_kill
	for job in initiator-1 target-1; do
		await_line "$job" '^flowing '
	done
	pids=("$(pid_of_flowing "${1%+stpd}")")
	[[ $1 != *+stpd ]] || pids+=("$(device_status "$SERVER" .pid)")
	sleep "0.0$((RANDOM % 4))$((RANDOM % 10))"
	! grep '^failed' {initiator,target}-1.log || die "the traffic failed before the kill"
	kill -KILL "${pids[@]}"
	for job in initiator-1 target-1; do
		if [[ $job == "${1%+stpd}" ]]; then
			finish "$job" 137
		else
			finish "$job"
		fi
	done
	for host in "${HOSTS[@]}"; do
		wait_until has_no_contexts "$host"
	done
}

# expect_nothing_left FILES_BEFORE
expect_nothing_left() {
	local host

	wait_until no_other_process
	for host in "${HOSTS[@]}"; do
		expect "what is bound on $host" "$(as_admin_on "$host" ss -Han --udp --unix)" = ""
	done
	list_files | diff <(echo "$1") - >left-behind.log || die "files were left behind"
}

# Between two looks for leftovers, the next programs meet whatever the last ones left.
random_kills() {
	local files round victim

	prepare_path "$1"
	files=$(list_files)
	for ((round = 1; round <= KILL_ROUNDS; round++)); do
		victim=${VICTIMS[round <= 3 ? round - 1 : RANDOM % 3]}
		echo "round $round: $victim"
		kill_under_traffic "$victim"
		if ((round % 5 == 0 || round == KILL_ROUNDS)); then
			expect_nothing_left "$files"
		fi
	done
	expect_long_message_method
}
