# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian's own programs beyond plain RC. perftest is slow to start, so test-full has most of them.

stock_modes_cases() {
	test_case stock/pingpongs/local stock_pingpongs local
	test_case stock/pingpongs/veth stock_pingpongs veth
	test_case stock/ib_write_bw-UC/unanswered unanswered_hellos
	test_case stock/ib_send_bw-g/veth-ipv6 default_multicast_group
	perftest_mode_cases '' local 'ib_atomic_bw ib_atomic_lat'
	perftest_mode_cases -UC veth 'ib_send_bw ib_send_lat ib_write_bw ib_write_lat' -c UC
	perftest_mode_cases -UD veth 'ib_send_bw ib_send_lat' -c UD
	perftest_mode_cases -b local 'ib_send_bw ib_write_bw ib_read_bw ib_atomic_bw' -b
	perftest_mode_cases -q64 local 'ib_write_bw ib_send_bw ib_read_bw ib_atomic_bw' -q 64 -n 50
	perftest_mode_cases -e veth 'ib_send_bw ib_send_lat ib_read_bw ib_read_lat' -e
	perftest_mode_cases -srq local 'ib_send_bw ib_send_lat' --use-srq
	perftest_mode_cases -UC-b-q64 none ib_send_bw -c UC -b -q 64 -n 50
}

# perftest_mode_cases SUFFIX PATH TOOLS OPTION...: only the first tool on that path is quick.
perftest_mode_cases() {
	local tool path pace

	for tool in $3; do
		for path in local veth; do
			[[ $tool/$path == "${3%% *}/$2" ]] && pace=quick || pace=slow
			PACE=$pace test_case "stock/$tool$1/$path" stock_perftest "$path" 1 "$tool" "${@:4}"
		done
	done
}

stock_pingpongs() {
	local options=(-n 200) tool events

	use_path "$1"
	add_gid_option
	for tool in ibv_{rc,uc,ud,srq}_pingpong; do
		for events in '' -e; do
			echo "$tool $events"
			run_pair with_device "$PERFTEST_PORT" "$tool" "${options[@]}" ${events:+"$events"}
			expect_line client.log '^200 iters in'
		done
	done
	expect_carried $((8 * 200 * 1024))
}

# A foreign peer drops our Hellos and sends none, and that must not stop the sender.
unanswered_hellos() {
	local host

	use_path veth
	for host in "$SERVER" "$CLIENT"; do
		as_admin_on "$host" nft -f - <<-END
			table inet foreign {
				chain input {
					type filter hook input priority 0
					udp dport 4791 @th,104,24 1 drop
				}
			}
		END
	done
	run_perftest ib_write_bw -c UC -n 200
	expect_counter udp_tx_bytes -ge $((200 * 65536))
	expect_counter tx_discards -eq 0
	expect_counter scheduled_connections -eq 0
}

# perftest's group is in ff01::/16, which Linux does not let off the host.
default_multicast_group() {
	use_path veth-ipv6
	run_perftest ib_send_bw -c UD -g -x "$(gid_index "$SERVER")" -s 512 -n 20
	expect "what the server received" "$(device_counter "$SERVER" rx_multicast)" -eq 20
}
