# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# A key never reaches the memory that takes the place of its own. The module pins pages instead.

unmapping_cases() {
	local path sanitizer

	for path in local local-copy veth veth-plain; do
		test_case "unmapping/$path" whole_suite unmapping "$path"
	done
	test_case unmapping/explained unmapping_is_explained
	test_case unmapping/mapped-region unmapping_beside_mapped_region
	for sanitizer in address thread; do
		test_case "launch/unmapping/$sanitizer-sanitizer" with_sanitizer "$sanitizer" \
			unmapping_calls freed_blocks trimmed_heaps blocked_faults
	done
	PACE=slow LIMIT=180 test_case launch/unmapping/valgrind under_valgrind local other_keys_of_a_hole
}

unmapping_is_explained() {
	local scenario text

	use_path local
	for scenario in unmapping_calls trimmed_heaps; do
		SCENARIO_LOG=warn run_scenario "$scenario"
		expect_line target-1.log '^expect: '
		while read -r text; do
			expect_line target-1.log "^stp: .*$text"
		done < <(sed -n 's/^expect: //p' target-1.log)
	done
}

unmapping_beside_mapped_region() {
	use_path local
	SCENARIO_PROGRAM=dv-test run_scenario unmapped_source_of_a_mapped_region
	expect_counter mapped_bytes -gt 0
}
