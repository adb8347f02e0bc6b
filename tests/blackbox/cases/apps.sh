# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads these variables
# Cluster software from Debian's packages. docs/applications.md gives the same commands.

FABRIC_PORT=47592
UCX_PORT=13337

apps_cases() {
	local PACE=slow path endpoint transport

	for path in local veth; do
		for endpoint in msg dgram; do
			test_case "apps/libfabric-$endpoint/$path" fabric_pingpong "$path" "$endpoint"
		done
		for transport in rc_verbs ud_verbs; do
			test_case "apps/ucx-$transport/$path" ucx_transport "$path" "$transport"
		done
		test_case "apps/ucx-tagged/$path" ucx_tagged "$path"
		test_case "apps/iser/$path" iser_disk "$path"
	done
	test_case apps/ucx-monitor ucx_monitor
	LIMIT=120 test_case apps/mpi/four-hosts mpi_collectives veth 1 2 3 4
	LIMIT=120 test_case apps/mpi/one-host mpi_collectives local 1 1 1 1
}

# The local path gets an Ethernet interface too, since libfabric and UCX pass over loopback.
use_path_with_ethernet() {
	prepare_path veth
	if [[ $1 == local ]]; then
		PATH_NAME=local CLIENT=$SERVER HOSTS=("$SERVER")
	fi
	hold_devices
}

# fabric_pingpong PATH ENDPOINT
fabric_pingpong() {
	use_path_with_ethernet "$1"
	run_pair with_device "$FABRIC_PORT" fi_pingpong -p verbs -e "$2" -c -I 20
	expect_line client.log '^1k +20 +=20 '
	if [[ $2 == msg ]]; then
		expect_line client.log '^1m +20 +=20 '
		expect_carried 40000000
	else
		expect_carried 40000
	fi
}

# ucx_transport PATH TRANSPORT
ucx_transport() {
	use_path_with_ethernet "$1"
	run_pair with_device "$UCX_PORT" \
		ucx_perftest -d stp0:1 -x "$2" -t am_bw -D bcopy -s 512 -n 2000 -w 10 -f
	expect_line client.log '^ +2000 '
	expect_carried 1024000
}

ucx_tagged() {
	use_path_with_ethernet "$1"
	run_pair with_device "$UCX_PORT" env UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=stp0:1 \
		ucx_perftest -t tag_bw -s 1048576 -n 100 -w 2 -f
	expect_line client.log '^ +100 '
	expect_carried $((100 << 20))
}

ucx_monitor() {
	use_path local
	run_scenario beside_ucx_monitor
}

tgt_admin() {
	on "$SERVER" "$STAGE_DIR/tools/tgtadm" --lld iser --tid 1 "$@"
}

iser_disk() {
	local target=iqn.2000-01.test:disk initiator=iqn.2000-01.test:client size=$((256 << 20)) url

	use_path "$1"
	cp "$STP_BUILD_DIR"/servers/usr/sbin/tgt{d,adm} "$STAGE_DIR/tools"
	export TGT_IPC_SOCKET=$WORK_DIR/tgtd
	on "$SERVER" truncate --size "$size" disk
	serve_cm tgtd -f --iscsi portal=127.0.0.1:3261 --iser pool_sz_mb=128
	await server test -S "$TGT_IPC_SOCKET.0"
	tgt_admin --mode target --op new --targetname "$target"
	tgt_admin --mode logicalunit --op new --lun 1 --backing-store "$WORK_DIR/disk"
	tgt_admin --mode target --op bind --initiator-address ALL
	tgt_admin --mode target --op bind --initiator-name "$initiator"

	url=iser://${IPV4_OF[$SERVER]}:3260/$target/1
	run_client iscsi-inq -i "$initiator" "$url"
	expect_line client.log '^Peripheral Device Type:DIRECT_ACCESS'
	run_client disk-check "$initiator" "$url" "$size"
	expect "the disk's last word" "$(od -An -td8 -j $((size - 8)) disk)" -eq $((size / 8 - 1))
	expect_carried $((2 * size))
}

# Each rank sent 1 MiB to each of the three others. What it sends to itself is always local.
expect_all_to_all_carried() {
	local host

	if [[ $PATH_NAME == local ]]; then
		expect_carried $((4 * 3 << 20))
		return
	fi
	for host in "${HOSTS[@]}"; do
		expect "what $host received" "$(device_status "$host" .counters.udp_rx_bytes)" -ge $((3 << 20))
		expect "what $host sent" "$(link_bytes "$host" eth0)" -ge $((3 << 20))
	done
}

# mpi_collectives PATH HOST_NUMBER...: a rank for each number. TCP carries only the launch.
mpi_collectives() {
	local number host addresses=()

	PATH_NAME=$1 HOSTS=()
	add_switch switch
	for number in "${@:2}"; do
		host=node$number
		if [[ -z ${IPV4_OF[$host]-} ]]; then
			add_switched_host "$host" "$number" switch
			hold_device "$host"
			start_launcher "$host"
			HOSTS+=("$host")
		fi
		addresses+=("${IPV4_OF[$host]}")
	done
	cp "$SOURCE_DIR"/tests/blackbox/apps/{collectives.py,launch.sh} .
	start mpirun on switch mpirun --host "$(IFS=,; echo "${addresses[*]}")" \
		"${MPI_OPTIONS[@]}" "${MPI_OVER_STP[@]}" \
		stp-run /usr/bin/python3 collectives.py
	finish mpirun
	expect "the count of right ranks" "$(grep -c '^rank . on node. is right$' mpirun.log)" -eq 4
	expect_all_to_all_carried
}
