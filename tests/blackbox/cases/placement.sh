# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Directed placement.

placement_cases() {
	local path

	for path in "${ALL_PATHS[@]}"; do
		PACE=$(pace_of "$path" local local-copy veth veth-plain lossy) \
			test_case "placement/units/$path" placement_units "$path"
	done
	test_case placement/example placement_example
}

placement_units() {
	dv_suite placement "$1"
	expect_counter units_placed -gt 0
	expect_counter units_refused -gt 0
	case $1 in
	local) expect_counter placed_bytes -gt 1000000 ;;
	lossy) expect_counter early_bytes -gt 0 ;;
	*-plain | local-copy) expect_counter scheduled_transfers -eq 0 ;;
	*) expect_counter scheduled_transfers -gt 0 ;;
	esac
	# A lost NAK would turn the error into a timeout.
	[[ $1 == lossy* ]] || run_scenario too_many_headers
}

placement_example() {
	use_path veth
	start target with_device "$SERVER" example-placement target "${IPV4_OF[$SERVER]}" 7471
	await_line target '^listening'
	start initiator with_device "$CLIENT" example-placement initiator "${IPV4_OF[$SERVER]}" 7471
	finish initiator
	finish target
	expect_line initiator.log '^4 reads of 262144 bytes are right$'
	expect_counter units_placed -eq 108
}
