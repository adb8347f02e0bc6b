# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Fuzzing the module's own boundary, and failing its allocations. check_aftermath has the last word.

FUZZ_SECONDS=${STP_FUZZ_SECONDS:-60}
is_sanitized && SECONDS_PER_SEED=15 || SECONDS_PER_SEED=6
DEBUGFS=/sys/kernel/debug

boundary_cases() {
	LIMIT=$((FUZZ_SECONDS + DEFAULT_LIMIT)) PACE=slow kernel_case hostile/fuzz fuzz_boundary
	is_sanitized || return 0
	kernel_case starved/verbs starved_verbs
	test_case storage/nvme/starved starved_nvme
}

# spoiled_side ROLE HOST SEED PROGRAM SCENARIO: whatever becomes of it.
spoiled_side() {
	with_device "$2" prlimit --memlock=$((32 << 20)) --core=0 timeout --signal KILL "$SECONDS_PER_SEED" \
		env "LD_PRELOAD=$STAGE_DIR/tools/libspoil-boundary.so" "STP_SPOIL_SEED=$3" \
		"$4" -g "$(gid_index "$2")" "$1" "fuzz-$(($3 / 2)).socket" "$5" 2>&1 | grep '^spoiled' >>spoiled || true
}

# scenarios_of PROGRAM SUITE...
scenarios_of() {
	local suite

	for suite in "${@:2}"; do
		"$1" -l "$suite" | sed "s/^/$1 /"
	done
}

# Odd seeds cross the veth, and even ones stay on one device. STP_FUZZ_SEED is the first.
fuzz_boundary() {
	local seed=${STP_FUZZ_SEED:-1} end scenarios words

	use_path veth
	mapfile -t scenarios < <(scenarios_of verbs-test data errors reliable lossless single &&
		scenarios_of dv-test regions region_rules region_files long placement)
	# Looking for a spoiled address's host would take most of the time.
	as_admin_on "$SERVER" sysctl -q net.ipv{4,6}.neigh.eth0.retrans_time_ms=10
	as_admin_on "$CLIENT" sysctl -q net.ipv{4,6}.neigh.eth0.retrans_time_ms=10
	for ((end = SECONDS + FUZZ_SECONDS; SECONDS < end; seed++)); do
		read -ra words <<<"${scenarios[seed * 7919 % ${#scenarios[@]}]}"
		echo "seed $seed: ${words[*]}" >/dev/kmsg
		start target spoiled_side target "$SERVER" $((2 * seed)) "${words[@]}"
		spoiled_side initiator "${HOSTS[seed % 2]}" $((2 * seed + 1)) "${words[@]}"
		finish target
	done
	echo "up to seed $seed: $(wc -l <spoiled) hundred spoiled commands"
	expect "the count of spoiled commands" "$(wc -l <spoiled)" -gt 0
	run_scenario immediate_data
}

# fail_atomic_allocations PERCENT: of those that cannot sleep.
fail_atomic_allocations() {
	local kind

	for kind in failslab fail_page_alloc; do
		echo 0 >"$DEBUGFS/$kind/verbose"
		echo -1 >"$DEBUGFS/$kind/times"
		echo "$1" >"$DEBUGFS/$kind/probability"
	done
	echo 0 >"$DEBUGFS/fail_page_alloc/min-order"
}

starve() {
	at_exit fail_atomic_allocations 0
	fail_atomic_allocations 5
}

starved_verbs() {
	local scenario

	use_path veth
	starve
	for scenario in immediate_data atomic_values psn_wrap; do
		run_scenario "$scenario"
	done
	expect_counter tx_discards -gt 0
}

starved_nvme() {
	use_nvme veth
	starve
	write_and_read_back /dev/nvme0n1 disk
	expect_counter tx_discards -gt 0
}
