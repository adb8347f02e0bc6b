# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The direct verbs on the kernel device, and directed placement of what rxe sends.

units_cases() {
	kernel_case placement/local kernel_placement local
	PACE=slow kernel_case placement/veth kernel_placement veth
	PACE=slow kernel_case placement/lossy kernel_placement lossy
	PACE=slow kernel_case direct/device dv_suite device local
	test_case interop/rxe-kernel/placement with_devices rxe-kernel placement_from_rxe
	PACE=slow test_case interop/rxe-user/placement with_devices rxe-user placement_from_rxe
}

kernel_placement() {
	export STP_PLACEMENT_ROUNDS=${STP_PLACEMENT_ROUNDS:-$(rounds 1 6)}
	placement_units "$1"
}

placement_from_rxe() {
	export STP_PLACEMENT_ROUNDS=${STP_PLACEMENT_ROUNDS:-$(rounds 1 6)}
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
