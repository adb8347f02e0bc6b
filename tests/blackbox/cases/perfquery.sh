# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The PMA, as Debian's perfquery and a careless manager see it.

NARROW_FULL=4294967295
TRAFFIC_MASK=0xf000

perfquery_cases() {
	PACE=slow test_case perfquery/options/local every_option local
	test_case perfquery/options/remote every_option remote
	test_case perfquery/remote-clear remote_clear
	test_case perfquery/bad-requests bad_requests
	PACE=slow test_case perfquery/silent-peer silent_peer
	PACE=slow test_case perfquery/saturation saturation
}

# every_option local|remote: the server's port is the one that is read and cleared.
every_option() {
	local asker port=() total

	use_path veth
	write_mebibytes 5
	spoil_a_packet
	asker=$SERVER
	if [[ $1 == remote ]]; then
		operate "$SERVER" stpctl remote-clear on
		asker=$CLIENT
		port=("$(operate "$CLIENT" stpctl lid "${IPV4_OF[$SERVER]}")" 1)
	fi
	total=$(figure "$SERVER" port_rcv_data)
	expect "the total" "$total" -gt $((WRITTEN / 4))

	expect PortRcvData "$(pma "$asker" PortRcvData -a "${port[@]}")" -ge "$total"
	expect_pma "$asker" PortLocalPhysicalErrors 1 -E "${port[@]}"
	expect_pma "$asker" PortNeighborMTUDiscards 0 -D "${port[@]}"
	expect_pma "$asker" PortRcvErrors 1 -r "${port[@]}"
	expect_pma "$asker" PortRcvErrors 0 "${port[@]}"
	expect PortRcvData "$(pma "$asker" PortRcvData "${port[@]}")" -lt 1000

	expect_pma "$asker" PortRcvErrors 1 -x "${port[@]}"
	expect PortRcvData "$(pma "$asker" PortRcvData -x "${port[@]}")" -ge "$total"
	run_perfquery "$asker" -x -R "${port[@]}"
	expect PortRcvData "$(pma "$asker" PortRcvData -x "${port[@]}")" -lt 1000
	expect_pma "$asker" PortLocalPhysicalErrors 1 -E -r "${port[@]}"
	expect_pma "$asker" PortLocalPhysicalErrors 0 -E "${port[@]}"

	expect "the errors in sysfs" "$(sysfs_counter "$SERVER" counters/port_rcv_errors)" -eq 1
	expect "the total" "$(figure "$SERVER" port_rcv_data)" -ge "$total"
}

remote_clear() {
	local lid

	use_path veth-ipv6
	spoil_a_packet
	lid=$(operate "$CLIENT" stpctl lid "${IPV6_OF[$SERVER]}")
	expect_complaint 'perf reset' run_perfquery "$CLIENT" -R "$lid" 1
	expect 'the choice' "$(operate "$SERVER" stpctl remote-clear)" = off
	expect_pma "$CLIENT" PortRcvErrors 1 "$lid" 1
	run_perfquery "$SERVER" -R
	expect_pma "$CLIENT" PortRcvErrors 0 "$lid" 1
	expect "the errors by --peer" "$(figure "$CLIENT" port_rcv_errors --peer "${IPV6_OF[$SERVER]}")" -eq 1

	operate "$SERVER" stpctl remote-clear on
	run_perfquery "$CLIENT" -x -R "$lid" 1
	expect_pma "$CLIENT" PortRcvErrors 0 -x "$lid" 1
	operate "$SERVER" stpctl remote-clear off
	expect_complaint 'perf reset' run_perfquery "$CLIENT" -R "$lid" 1
}

# expect_fate FATE LID SIZE [OFFSET=VALUE...]
expect_fate() {
	expect "the fate of ${*:2}" "$(operate "$CLIENT" send-mad "${DEVICE_OF[$CLIENT]-stp0}" "${@:2}")" = "$1"
}

bad_requests() {
	local lid

	use_path veth
	for lid in 0 "$(operate "$CLIENT" stpctl lid "${IPV4_OF[$SERVER]}")"; do
		expect_fate 'status 0x0000' "$lid" 256
		# Linux's MAD layer drops one of another base version.
		{ has_kernel_device "$SERVER" && ((lid)); } || expect_fate 'status 0x0004' "$lid" 256 0=2
		expect_fate 'status 0x0004' "$lid" 256 2=2
		expect_fate 'status 0x0008' "$lid" 256 3=6
		expect_fate 'status 0x000c' "$lid" 256 17=0x36
		expect_fate 'status 0x001c' "$lid" 256 65=2
	done
	expect_fate 'refused: No route to host' 77 256
	expect_fate 'refused: Invalid argument' 0 100
	has_kernel_device "$CLIENT" || expect_pma "$CLIENT" QP1Dropped 1 -x

	on "$CLIENT" stray-packet short-mad "${IPV4_OF[$CLIENT]}" "${IPV4_OF[$SERVER]}" \
		1 0x8001000000000001 0x01040101
	wait_until figure_is 1 "$SERVER" rx_truncated_mads
	expect "the answers sent" "$(figure "$SERVER" port_xmit_packets)" \
		-eq "$(has_kernel_device "$SERVER" && echo 5 || echo 6)"
}

silent_peer() {
	local address

	use_path veth
	address=${IPV4_OF[$SERVER]}
	spoil_a_packet
	start watch on "$CLIENT" stpctl counters --peer "$address" --interval 0.05 --json
	await_line watch '"answering":true'
	drop_packets 100
	expect_fate 'failed: Connection timed out' "$(operate "$CLIENT" stpctl lid "$address")" 256
	await_line watch '"answering":false.*"port_rcv_errors":1,'
	expect_line watch.log "counters of $address: it does not answer"
}

saturation() {
	local wide

	use_path local
	spoil_a_packet
	write_mebibytes 16500
	expect_pma alone PortXmitData $NARROW_FULL
	wide=$(pma alone PortXmitData -x)
	expect "the wide count" "$wide" -gt $((WRITTEN / 4))
	write_mebibytes 64
	expect_pma alone PortXmitData $NARROW_FULL
	expect "the wide count" "$(pma alone PortXmitData -x)" -gt $((wide + WRITTEN / 4))

	wide=$(pma alone PortXmitData -x)
	run_perfquery alone -R "$(operate alone stpctl lid "${IPV4_OF[alone]}")" 1 $TRAFFIC_MASK
	expect_pma alone PortXmitData 0
	expect_pma alone PortRcvErrors 1
	run_perfquery alone -R
	expect_pma alone PortRcvErrors 0
	views_agree alone PortXmitData port_xmit_data "$wide"
	write_mebibytes 64
	expect_pma alone PortXmitData $(($(pma alone PortXmitData -x) - wide))
}
