#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Shows the device and stock ib_write_bw on each path, with no namespace and no privilege.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"

PATH=$STP_BUILD_DIR/bin:$STP_BUILD_DIR/tests:$PATH
export STP_KEEP_COUNTERS=off

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

port_is_taken() {
	[[ -n $(ss -Hltn "sport = :$1") ]]
}

# show_bandwidth TITLE LAUNCHER...
show_bandwidth() {
	local port=18515 command

	while port_is_taken "$port"; do
		port=$((port + 1))
	done
	command=("${@:2}" ib_write_bw -F -s 1048576 -n 2000 -p "$port")

	printf '\n== %s\n$ %s &\n' "$1" "${command[*]}"
	timeout 60 "${command[@]}" >/dev/null &
	server=$!
	wait_until port_is_taken "$port"
	echo "\$ ${command[*]} 127.0.0.1"
	timeout 60 "${command[@]}" 127.0.0.1 | grep -A 1 '#bytes'
	wait "$server"
	server=
}

install_packages ibverbs-utils perftest iproute2
build

server=
trap '[[ -z $server ]] || kill "$server" 2>/dev/null' EXIT

show stp-run --netdev lo ibv_devices
show stp-run --netdev lo ibv_devinfo
show_bandwidth "Shared memory, one copy: no network is involved" stp-run --netdev lo
show_bandwidth "Shared memory, two copies, as where process_vm_writev is refused" \
	refuse-process-vm stp-run --netdev lo
show_bandwidth "UDP over loopback: the path that is used between hosts" \
	stp-run --netdev lo --path udp
printf '\nThe MB of perftest is 2^20 bytes. The programs are in %s.\n' "$STP_BUILD_DIR/bin"
