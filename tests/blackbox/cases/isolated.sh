# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Copies of other cases at once, as one user on one host, kept apart by --isolated alone.

ISOLATED_COPIES=${STP_ISOLATED_COPIES:-2}
ISOLATED_ROUNDS=${STP_ISOLATED_ROUNDS:-1}

# They need one host, no TCP port, no privilege and little CPU.
ISOLATED_CASES=(data/{sizes,overlapping_writes,completion_events}/{local,loopback}
	errors/{remote_access,destroyed_peer}/local features/lossless/local regions/use/local
	counters/views cm/rping/{local,loopback} cm/udaddy/local cm/faults/killed-server/local)

isolated_cases() {
	PACE=slow LIMIT=$((60 + 20 * ISOLATED_COPIES * ISOLATED_ROUNDS)) \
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

# run_copy NUMBER: each case has a folder and a process group, which end with it.
run_copy() {
	local count=${#ISOLATED_CASES[@]} index name group

	set -m
	for ((index = 0; index < ISOLATED_ROUNDS * count; index++)); do
		name=${ISOLATED_CASES[(index + $1 / 2) % count]}
		mkdir -m 777 "copy-$1"
		(
			set +m
			cd "copy-$1" || exit
			in_isolation "$name" &>case.log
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
	local copy

	declare_cases
	prepare_path local
	for ((copy = 0; copy < ISOLATED_COPIES; copy++)); do
		start "copy-$copy" run_copy "$copy"
	done
	for ((copy = 0; copy < ISOLATED_COPIES; copy++)); do
		finish "copy-$copy"
	done
	expect "the count of cases passed" "$(cat copy-*.log | grep -c '^ok ')" \
		-eq $((ISOLATED_COPIES * ISOLATED_ROUNDS * ${#ISOLATED_CASES[@]}))
	echo "$ISOLATED_COPIES copies passed ${#ISOLATED_CASES[@]} cases $ISOLATED_ROUNDS times each"
	wait_until no_other_process
}
