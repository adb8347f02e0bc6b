# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What fuzzing and the replay of its corpus share.

# shellcheck disable=SC2034 # for the scripts that load this one
CORPUS_DIR=$SOURCE_DIR/tests/fuzz/corpus

fuzz_targets() {
	basename -as .c "$SOURCE_DIR"/tests/fuzz/*.c
}

has_carrier() {
	[[ $(ip link show "$1") == *"state UP"* ]]
}

# Gives a sandbox the addresses that tests/fuzz/daemon.c names. Its neighbours need no ARP.
add_fuzzing_network() {
	ip -batch - <<-END
		link set lo up
		link add eth0 index 11 type veth peer name far index 12
		link set eth0 addrgenmode none arp off
		link set far addrgenmode none up
		address add 192.0.2.1/24 dev eth0
		address add 2001:db8::1/64 dev eth0 nodad
		address add fe80::1/64 dev eth0 nodad
		link set eth0 up
	END
	wait_until has_carrier eth0
}
