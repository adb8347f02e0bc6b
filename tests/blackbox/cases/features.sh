# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The verbs beyond plain RC. A case runs a whole suite of short scenarios on one path.

features_cases() {
	local path

	for path in "${ALL_PATHS[@]}"; do
		test_case "features/reliable/$path" whole_suite reliable "$path"
	done
	for path in "${LOSSLESS_PATHS[@]}"; do
		test_case "features/lossless/$path" whole_suite lossless "$path"
	done
	for path in local veth; do
		test_case "features/single/$path" whole_suite single "$path"
	done
}

# whole_suite SUITE PATH
whole_suite() {
	local scenario moved=0

	use_path "$2"
	for scenario in $(verbs-test -l "$1"); do
		echo "$scenario"
		run_scenario "$scenario"
		moved=$((moved + $(bytes_moved)))
	done
	expect "the payload" "$moved" -gt 0
}
