# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Copies of other cases at once, as one user on one host, kept apart by --isolated alone.

ISOLATED_COPIES=${STP_ISOLATED_COPIES:-2}
ISOLATED_ROUNDS=${STP_ISOLATED_ROUNDS:-1}

# Of the cases on one host, those that need no TCP port, no privilege and little CPU.
ISOLATED_CASES='^(data/.*/(local|loopback)|errors/.*/local'
ISOLATED_CASES+='|features/(reliable|lossless)/local|regions/use/local|counters/views'
ISOLATED_CASES+='|cm/(api|(rping|ucmatose|udaddy|rdma_server|faults/.*)/local|rping/loopback))$'

isolated_cases() {
	PACE=slow LIMIT=$((60 + 15 * ISOLATED_COPIES * ISOLATED_ROUNDS)) \
		test_case isolated/copies isolated_copies
}

# in_isolation CASE: its programs inherit a new private device, as they would under the holder.
in_isolation() {
	local words

	read -ra words <<<"${CASE_COMMAND[$1]}"
	# shellcheck disable=SC2016 # for the holder's shell to expand
	start holder with_device alone stp-run --isolated sh -c 'echo "$STP_PORT"; exec sleep 7200'
	await_line holder '^[0-9]'
	STP_PORT=$(<holder.log)
	export STP_PORT STP_KEEP_COUNTERS=off
	# shellcheck disable=SC2317 # the case calls it
	hold_device() { :; }
	"${words[@]}"
}

# run_copy NUMBER CASE...: each case has a folder and a process group, which end with it.
run_copy() {
	local names=("${@:2}") index name group

	set -m
	for ((index = 0; index < ISOLATED_ROUNDS * ${#names[@]}; index++)); do
		name=${names[(index + 5 * $1) % ${#names[@]}]}
		mkdir -m 777 "copy-$1"
		(
			set +m
			cd "copy-$1" || exit
			in_isolation "$name"
		) &
		group=$!
		if ! wait "$group"; then
			(cd "copy-$1" && show_logs)
			die "$name failed in copy $1"
		fi
		kill -KILL -- "-$group"
		rm -r "copy-$1"
		echo "ok $name"
	done
}

isolated_copies() {
	local names copy

	declare_cases
	mapfile -t names < <(printf '%s\n' "${CASE_NAMES[@]}" | grep -E "$ISOLATED_CASES")
	prepare_path local
	for ((copy = 0; copy < ISOLATED_COPIES; copy++)); do
		start "copy-$copy" run_copy "$copy" "${names[@]}"
	done
	for ((copy = 0; copy < ISOLATED_COPIES; copy++)); do
		finish "copy-$copy"
	done
	expect "the count of cases passed" "$(cat copy-*.log | grep -c '^ok ')" \
		-eq $((ISOLATED_COPIES * ISOLATED_ROUNDS * ${#names[@]}))
	echo "$ISOLATED_COPIES copies passed ${#names[@]} cases $ISOLATED_ROUNDS times each"
	wait_until no_other_process
}
