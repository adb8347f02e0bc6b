# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# A kernel device hears other hosts only through its own interface.

interfaces_cases() {
	kernel_case scope/other-interface ignores_another_interface
}

ignores_another_interface() {
	use_path veth
	ip -n "$SERVER" link add eth1 index 21 type veth peer name eth1 index 22 netns "$CLIENT"
	ip -n "$SERVER" address add 198.51.100.1/24 dev eth1
	ip -n "$CLIENT" address add 198.51.100.2/24 dev eth1
	ip -n "$SERVER" link set eth1 up
	ip -n "$CLIENT" link set eth1 up

	ip -n "$CLIENT" route add "${IPV4_OF[$SERVER]}" via 198.51.100.1
	on "$CLIENT" stray-packet short 198.51.100.2 "${IPV4_OF[$SERVER]}" 1 0 0
	wait_until has_neighbour "$CLIENT" 198.51.100.1
	ip -n "$CLIENT" route del "${IPV4_OF[$SERVER]}"
	spoil_a_packet
	wait_until counter_is rx_bad_icrc 1
	expect_counter rx_malformed -eq 0
}

# has_neighbour HOST ADDRESS: the packets that waited for it have then left.
has_neighbour() {
	[[ $(ip -n "$1" neighbour show "$2") == *lladdr* ]]
}
