#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Shows stock programs on a private device over loopback, with no namespace and no privilege.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"

PATH=$STP_BUILD_DIR/bin:$PATH:/usr/sbin
RPING_PORT=7174

heading() {
	printf '\n== %s\n' "$1"
}

# show PATTERN COMMAND...: with those lines of its output that match.
show() {
	echo "\$ ${*:2}"
	timeout 60 "${@:2}" 2>&1 | grep -E "$1"
}

serve() {
	echo "\$ $* &"
	timeout 60 "$@" >/dev/null 2>&1 &
	server=$!
}

await_server() {
	wait "$server"
	server=
}

port_is_taken() {
	[[ -n $(ss -Hltn "sport = :$1") ]]
}

# show_bandwidth MEBIBYTES [OPTION...]
show_bandwidth() {
	local port=18515 command

	while port_is_taken "$port"; do
		port=$((port + 1))
	done
	command=(stp-run "${@:2}" ib_write_bw -F -s 1048576 -n "$1" -p "$port")
	serve "${command[@]}"
	wait_until port_is_taken "$port"
	show '#bytes|^ 1048576' "${command[@]}" 127.0.0.1
	await_server
}

# Nothing shows that a listener is ready but a connection to it.
ping_once_served() {
	pings=$(timeout 60 "$@" 2>/dev/null)
}

show_rping() {
	local pings client=(stp-run rping -c -a 127.0.0.1 -p "$RPING_PORT" -C 3 -S 40 -vV)

	serve stp-run rping -s -a 127.0.0.1 -p "$RPING_PORT" -C 3 -S 40
	wait_until ping_once_served "${client[@]}"
	printf '$ %s\n%s\n' "${client[*]}" "$pings"
	await_server
}

show_counters() {
	show PortXmitData stp-run perfquery
	show PortXmitData stp-run perfquery -x
}

tour() {
	server=
	trap '[[ -z $server ]] || kill "$server" 2>/dev/null' EXIT

	heading "The device"
	show 'hca_id|transport|state|active_mtu|link_layer' stp-run ibv_devinfo
	heading "Bandwidth over UDP, the path between hosts, here on loopback (an MB is 2^20 bytes)"
	show_bandwidth 2000 --path udp
	heading "Bandwidth through shared memory, the path within a host: no network is involved"
	show_bandwidth 8000
	heading "A connection by rdma_cm"
	show_rping
	heading "InfiniBand's 32-bit count of 4-byte words, and the 64-bit one"
	show_counters
	heading "Past 16 GiB the narrow counter sticks, as on a card, and the wide one goes on"
	show_bandwidth 8000
	show_counters
	printf '\nThe programs are in %s.\n' "$STP_BUILD_DIR/bin"
}

if [[ ${1-} == --tour ]]; then
	tour
else
	install_packages ibverbs-utils perftest rdmacm-utils infiniband-diags iproute2
	build
	exec stp-run --isolated --netdev lo "$0" --tour
fi
