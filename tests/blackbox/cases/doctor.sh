# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016 # the inner shells expand their own arguments
# Each finding of stpctl doctor, by causing it.

doctor_cases() {
	local name

	for name in healthy port mtu buffers one_copy memlock module provider; do
		test_case "doctor/${name/_/-}" "doctor_$name"
	done
}

# consult STATUS [WRAPPER...]: leaves each finding as a line of the file findings.
consult() {
	start doctor on "$SERVER" env "${@:2}" stpctl doctor --json
	finish doctor "$1"
	jq -r '.findings[] | "\(.level) \(.check): \(.finding) -> \(.advice)"' doctor.log | tee findings
	expect "the verdict" "$(jq '.ok | if . then 0 else 1 end' doctor.log)" -eq "$1"
}

# with_files FOLDER FILE CONTENT COMMAND...: runs it on the server, with only that file in the folder.
with_files() {
	as_admin_on "$SERVER" sh -ec 'mount -t tmpfs fake "$1"; mkdir -p "$(dirname "$1/$2")"
		echo "$3" >"$1/$2"; shift 3; exec "$@"' - "${@:1:3}" "${UNPRIVILEGED[@]}" "${@:4}"
}

doctor_healthy() {
	prepare_path veth
	on "$SERVER" stpctl doctor >text
	expect_line text '^ok +provider +libibverbs opens stp0$'
	consult 0
	expect_line findings '^ok module: not in use'
	expect_line findings '^ok port: active on UDP port 4791; GID 0 is 192.0.2.1 on eth0 -> null'
	expect_line findings '^ok mtu: .* 1500, so active_mtu is 1024'
	expect_line findings '^ok one-copy'
	expect_line findings '^ok memlock: nothing is pinned'
	consult 0 STP_NETDEV=lo
	expect_line findings '^ok port: .*only loopback'
}

doctor_port() {
	prepare_path veth
	start rival on "$SERVER" hold-udp-port 4791
	await rival is_listening "$SERVER" udp 4791
	consult 0
	expect_line findings '^warn port: UDP port 4791 cannot be taken .*in use.* -> .*ss -ulpn.*--port N'
	with_files /sys/module rdma_rxe/refcnt 0 stpctl doctor >text
	expect_line text 'To do: unload rdma_rxe'
	ip -n "$SERVER" link set eth0 down
	consult 1 STP_NETDEV=eth0 STP_PORT=4792
	expect_line findings '^fail port: the port is down'
}

doctor_mtu() {
	prepare_path veth-jumbo
	ip -n "$SERVER" link add eth1 mtu 1000 up type veth peer name eth2
	ip -n "$SERVER" link set eth2 up
	ip -n "$SERVER" address add 198.51.100.1/24 dev eth1
	ip -n "$SERVER" route add default dev eth0
	consult 0
	expect_line findings '^ok mtu: .* 9000, so active_mtu is 4096'
	consult 0 STP_NETDEV=eth1
	expect_line findings "^warn mtu: the link's MTU is 1000, so active_mtu is only 512"
}

# The limits belong to the whole machine, so other values are only shown to the program.
doctor_buffers() {
	local shim=LD_PRELOAD=$STAGE_DIR/tools/libother-buffers.so

	prepare_path local
	consult 0 "$shim" RMEM_MAX=212992 WMEM_MAX=16777216
	expect_line findings '^warn buffers: sockets get 208 KiB to receive and 16384 KiB .*rmem_max=16777216'
	consult 0 "$shim" RMEM_MAX=4194304 WMEM_MAX=212992
	expect_line findings '^warn buffers: sockets get 4096 KiB to receive and 208 KiB to send'
	consult 0 "$shim" RMEM_MAX=4194304 WMEM_MAX=4194304
	expect_line findings '^ok buffers'
}

doctor_one_copy() {
	prepare_path local
	consult 0 refuse-process-vm
	expect_line findings '^warn one-copy: process_vm_readv is refused.* -> .*seccomp'
	with_files /proc/sys/kernel yama/ptrace_scope 1 refuse-process-vm stpctl doctor >text
	expect_line text 'To do: .*kernel.yama.ptrace_scope=0'
}

doctor_memlock() {
	prepare_path local
	consult 0 STP_STRICT=on prlimit --memlock=65536
	expect_line findings '^warn memlock: a process may register 64 KiB -> raise ulimit -l'
}

doctor_module() {
	prepare_path local
	with_files /sys/module rdma_stp/refcnt 0 stpctl doctor >text
	expect_line text '^warn +module +rdma_stp is loaded but has no device'
	expect_line text 'To do: .*rdma link add'
}

doctor_provider() {
	prepare_path local
	make_future_library future
	consult 1 "LD_LIBRARY_PATH=$PWD/future"
	expect_line findings '^fail provider: cannot open stp0: .*provider ABI 87'
	rm "$STAGE_DIR"/lib/libstp-rdmav*
	consult 1
	expect_line findings "^fail provider: cannot open stp0: .*couldn't load driver"
	rm "$STAGE_DIR/lib/libstp-preload.so"
	consult 1
	expect_line findings '^fail provider: cannot open stp0: .*cannot find libstp-preload.so'
}
