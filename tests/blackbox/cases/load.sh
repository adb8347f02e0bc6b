# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# A peer that is busy or stopped is not taken for dead.

load_cases() {
	local path

	for path in local loopback veth veth-plain; do
		PACE=$(pace_of "$path" local veth) test_case "load/many-qps/$path" under_load many_busy_qps "$path"
	done
	test_case load/all-to-all/16 under_load all_to_all_of_16 loopback
	PACE=slow LIMIT=240 test_case load/all-to-all/128 under_load all_to_all_of_128 loopback
	test_case load/all-to-all/24/local with_usual_descriptors long_all_to_all_of_24
	PACE=slow LIMIT=240 test_case load/all-to-all/128/local with_usual_descriptors long_all_to_all_of_128
	for path in local local-copy loopback veth; do
		PACE=$(pace_of "$path" local veth) test_case "faults/breakpoint/$path" peer_at_breakpoint "$path"
	done
	for path in local veth; do
		test_case "faults/breakpoint/connecting/$path" breakpoint_in_handshake "$path"
	done
}

# under_load SCENARIO PATH
under_load() {
	prepare_path "$2"
	DEVICE_PREFIX+=("STP_RECEIVE_BUFFER=$STOCK_RECEIVE_BUFFER")
	hold_devices
	run_scenario "$1"
	expect_carried "$(bytes_moved)"
}

# The limit is a hard one, so it binds stpd too.
with_usual_descriptors() {
	ulimit -n 1024
	under_load "$1" local
}

peer_at_breakpoint() {
	use_path "$1"
	start_scenario breakpoint
	finish initiator-1
	finish target-1 137
}

breakpoint_in_handshake() {
	use_path "$1"
	run_scenario breakpoint_while_connecting
}
