# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian's own programs, with no flag but the peer's address.

stock_cases() {
	local path tool

	for path in local loopback veth; do
		test_case "stock/ibv_devices/$path" stock_device_list "$path"
		test_case "stock/ibv_devinfo/$path" stock_device_info "$path"
		test_case "stock/ibv_rc_pingpong/$path" stock_pingpong "$path"
		for tool in ib_{write,read,send}_{bw,lat}; do
			test_case "stock/$tool/$path" stock_perftest "$path" 1 "$tool"
			# It spins for a fifth of a second at each size, to time the processor.
			PACE=slow test_case "stock/$tool-a/$path" stock_perftest "$path" 23 "$tool" -a -n 5
		done
	done
}

stock_device_list() {
	prepare_path "$1"
	with_device "$SERVER" ibv_devices >devices.log
	expect_line devices.log '^\s*stp0\s+[0-9a-f]{16}$'
}

stock_device_info() {
	prepare_path "$1"
	with_device "$SERVER" ibv_devinfo -v >info.log
	expect_line info.log '^hca_id:\s+stp0$'
	expect_line info.log 'state:\s+PORT_ACTIVE'
	expect_line info.log 'link_layer:\s+Ethernet'
	expect_line info.log "GID\[ +$(gid_index "$SERVER")\]:\s+::ffff:${IPV4_OF[$SERVER]}, RoCE v2"
}

# Adds to the caller's $options. Only the user host, and only on one host, does without a GID.
add_gid_option() {
	[[ $DEVICES/$SERVER == "user/$CLIENT" ]] || options+=(-g "$(gid_index "$SERVER")")
}

stock_pingpong() {
	local options=(-c)

	use_path "$1"
	add_gid_option
	run_pair with_device "$PERFTEST_PORT" ibv_rc_pingpong "${options[@]}"
	expect_line client.log '^8192000 bytes in'
	expect "the count of damaged pages" "$(cat {client,server}.log | grep -c 'invalid data')" -eq 0
	expect_carried 8192000
}

# stock_perftest PATH NUMBER_OF_SIZES COMMAND...
stock_perftest() {
	use_path "$1"
	run_perftest "${@:3}"
	expect "the number of sizes reported" "$(perftest_rows | wc -l)" -eq "$2"
	expect_carried "$(perftest_rows | awk '{ sum += $1 * $2 } END { printf "%.0f\n", sum }')"
}
