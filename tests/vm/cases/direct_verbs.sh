# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The direct verbs, beyond the cases that the kernel device shares with the user host.

direct_verbs_cases() {
	local path

	for path in local veth; do
		PACE=slow kernel_case "long/vast/$path" vast_transfer "$path" 600
	done
	PACE=slow test_case interop/kernel-user/direct-verbs with_devices kernel-user direct_verbs_across
	test_case interop/rxe-kernel/placement with_devices rxe-kernel placement_from_rxe
	PACE=slow test_case interop/rxe-user/placement with_devices rxe-user placement_from_rxe
}

direct_verbs_across() {
	local scenario

	SCENARIO_PROGRAM=dv-test
	use_path veth
	for scenario in $(dv-test -l regions) $(dv-test -l long); do
		both_ways run_scenario "$scenario"
	done
	expect_counter rx_malformed -eq 0
}

placement_from_rxe() {
	SCENARIO_PROGRAM=dv-test
	use_path veth
	SERVER=right CLIENT=left
	run_scenario shuffled_units
	run_scenario any_units
	expect_counter units_placed -gt 0
	expect_counter units_refused -gt 0
	expect_clean_exchange
	with_device left example-query >query.log
	expect_line query.log '^rxe0: not an STP device$'
}
