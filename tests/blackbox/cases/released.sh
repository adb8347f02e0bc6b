# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# What a release stored must open whole.

RELEASED=$SOURCE_DIR/tests/blackbox/samples/0.1.0

released_cases() {
	test_case released/counters/saved released_counters saved counters
	test_case released/counters/killed released_counters killed counters tallies
	test_case released/counters/harvested released_harvest
	test_case released/region/local released_region local
	test_case released/region/loopback released_region loopback
}

# plant SAMPLE PATH
plant() {
	on alone tee "$2" <"$RELEASED/$1" >/dev/null
}

# expect_released_totals NAME [STPCTL_ARGUMENT...]: a counter that is newer must be zero.
expect_released_totals() {
	on alone stpctl counters --json "${@:2}" |
		jq -S '.entries[0] | {counters, lost}' >totals.json
	jq -S --slurpfile now totals.json '.counters = ($now[0].counters | map_values(0)) + .counters' \
		"$RELEASED/$1.json" | diff - totals.json
}

# expect_released_pma NAME [PERFQUERY_ARGUMENT...]
expect_released_pma() {
	run_perfquery alone "${@:2}" | grep -v '^#' | diff "$RELEASED/$1.perfquery" -
}

# released_counters NAME EXTENSION...: the later rounds read what this build has made of them.
released_counters() {
	local extension signal

	store_something
	for extension in "${@:2}"; do
		plant "udp-4791.$extension" "${STORED%.*}.$extension"
	done
	for signal in KILL TERM TERM; do
		expect_released_totals "$1"
		hold_device alone
		expect_released_totals "$1"
		expect_released_pma "$1"
		expect "the second LID" "$(on alone stpctl lid 2001:db8::7)" = 45057
		expect "the first LID" "$(on alone stpctl lid 192.0.2.7)" = 45056
		expect "the choice" "$(on alone stpctl remote-clear)" = off
		end_daemon "$signal"
	done
	wait_until has_no_saver
	expect "what is stored" "$(echo "$XDG_STATE_HOME"/stp/*)" = "$STORED"
	expect_released_totals "$1"
}

released_harvest() {
	local file

	store_something
	for file in lid-7.port-4.{counters,pma}; do
		plant "$file" "$XDG_STATE_HOME/stp/$file"
	done
	expect_released_totals harvested --harvested 7:4
	expect_released_pma harvested 7 4
	expect_pma alone PortXmitData 7000000005 -x 7 4
}

# released_region PATH
released_region() {
	use_path "$1"
	plant region released
	SCENARIO_PROGRAM=dv-test
	run_scenario a_released_region_opens_whole
	cmp "$RELEASED/region" released
}
