# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The totals: what they count, where they show, and what they survive.

counters_cases() {
	test_case counters/gibibyte/local gibibyte_locally
	test_case counters/views views_after_traffic
	test_case counters/capture/brief counts_match_capture 8
	PACE=slow test_case counters/capture/gibibyte counts_match_capture 1024
	test_case counters/multicast multicast_counted
	PACE=slow test_case counters/discards/no-route discards_explained \
		PortInactiveDiscards link set eth0 down
	PACE=slow test_case counters/discards/too-long discards_explained \
		PortNeighborMTUDiscards link set eth0 mtu 600
	test_case counters/link-downed link_downed
	test_case counters/survive/kills totals_survive_kills
	PACE=slow test_case counters/survive/no-folder nowhere_to_store
	test_case counters/stored/folders state_folders
	test_case counters/stored/version-1 stored_sample
	test_case counters/stored/damaged damaged_files
	test_case counters/stpctl/by-qp-and-process by_qp_and_process
	PACE=slow test_case counters/stpctl/watch watch_rates
	test_case counters/stpctl/bad-usage counters_bad_usage
}

# views_agree HOST PERFQUERY_FIELD NAME VALUE
views_agree() {
	expect_pma "$1" "$2" "$4" -x
	expect "$3 in sysfs" "$(sysfs_counter "$1" "counters/$3")" = "$4"
	expect "$3 in stpctl" "$(figure "$1" "$3")" = "$4"
}

views_after_traffic() {
	use_path local
	expect_pma alone PortXmitPkts 0
	run_scenario immediate_data
	expect_counter local_tx_packets -gt 0
	views_agree alone PortXmitPkts port_xmit_packets "$(counter local_tx_packets)"
}

gibibyte_locally() {
	local words

	use_path local
	expect_pma alone PortXmitData 0
	write_mebibytes 1024
	words=$(pma alone PortXmitData)
	expect PortXmitData "$words" -gt $((WRITTEN / 4))
	expect PortXmitData "$words" -lt $((WRITTEN * 1001 / 4000))
	views_agree alone PortXmitData port_xmit_data "$words"

	# grep -r opens its files with O_NONBLOCK, and by relative names.
	if has_kernel_device alone; then
		grep -r . "$PORT_DIR/hw_counters"
	else
		with_device alone grep -r . "$PORT_DIR/hw_counters"
	fi >sysfs.log
	expect_line sysfs.log "/local_tx_bytes:$(figure alone local_tx_bytes)$"
	on alone stpctl counters >table.log
	expect_line table.log "^port_xmit_data +$words words +[0-9.]+ GB "
	on alone stpctl counters --prometheus >prometheus.log
	expect_line prometheus.log "^stp_port_xmit_data_bytes_total\{device=\"stp0\"\} $((words * 4))$"
}

# captured_from HOST: the count of packets, and that of words from the IP header on.
captured_from() {
	capinfos -TrcdM "$1.pcap" 2>/dev/null | awk '{ printf "%d %d\n", $2, int(($3 - 14 * $2) / 4) }'
}

# capture_matches SENDER RECEIVER. dumpcap writes its file out a little behind the link.
capture_matches() {
	local captured

	captured=$(captured_from "$1")
	[[ $captured == "$(figure "$1" port_xmit_packets) $(figure "$1" port_xmit_data)" &&
		$captured == "$(figure "$2" port_rcv_packets) $(figure "$2" port_rcv_data)" ]]
}

# counts_match_capture MEBIBYTES
counts_match_capture() {
	local host packets words

	prepare_path veth
	segment_before_link
	hold_devices
	for host in "${HOSTS[@]}"; do
		start "capture-$host" as_admin_on "$host" dumpcap -q -P -B 128 -s 64 -i eth0 \
			-f "udp port 4791 and src ${IPV4_OF[$host]}" -w "$host.pcap"
	done
	for host in "${HOSTS[@]}"; do
		await_line "capture-$host" '^File: '
	done
	write_mebibytes "$1"
	wait_until capture_matches "$CLIENT" "$SERVER"
	wait_until capture_matches "$SERVER" "$CLIENT"

	read -r packets words < <(captured_from "$CLIENT")
	expect "the captured data" "$words" -gt $((WRITTEN / 4))
	views_agree "$CLIENT" PortXmitData port_xmit_data "$words"
	views_agree "$CLIENT" PortXmitPkts port_xmit_packets "$packets"
	views_agree "$SERVER" PortRcvData port_rcv_data "$words"
	views_agree "$SERVER" PortUnicastRcvPkts unicast_rcv_packets "$packets"
}

multicast_counted() {
	use_path veth
	run_scenario ud_multicast
	views_agree "$CLIENT" PortMulticastXmitPkts multicast_xmit_packets 2
	views_agree "$SERVER" PortMulticastRcvPkts multicast_rcv_packets 2
	expect_pma "$SERVER" PortUnicastRcvPkts $(($(figure "$SERVER" port_rcv_packets) - 2)) -x
}

# discards_explained FIELD IP_COMMAND...: the command spoils the client's link under traffic.
discards_explained() {
	start_doomed_traffic veth
	expect_pma "$CLIENT" "$1" 0 -D
	ip -n "$CLIENT" "${@:2}"
	wait_until has_counted "$1" -D
	has_counted PortXmitDiscards
}

# has_counted FIELD [PERFQUERY_ARGUMENT...]
has_counted() {
	(($(pma "$CLIENT" "$@") > 0))
}

link_downed() {
	prepare_path veth
	DEVICE_OPTIONS=(--netdev eth0)
	hold_device "$CLIENT"
	ip -n "$CLIENT" link set eth0 down
	wait_until figure_is 1 "$CLIENT" link_downed
}

# has_no_daemon [HOST]
has_no_daemon() {
	! on "${1:-alone}" stpctl status >/dev/null
}

# end_daemon SIGNAL
end_daemon() {
	kill "-$1" "$(device_status alone .pid)"
	wait_until has_no_daemon
}

has_no_saver() {
	! pgrep -x stpd-saver >/dev/null
}

# The state folder then has everything.
end_daemon_and_saver() {
	end_daemon TERM
	wait_until has_no_saver
}

totals_survive_kills() {
	local words since_clear signal

	use_path local
	write_mebibytes 5
	with_device alone perfquery -R
	start_idle_pair
	words=$(figure alone port_xmit_data)
	since_clear=$(pma alone PortXmitData)
	expect "the count since the clear" "$since_clear" -gt 0
	expect "the total" "$words" -gt $((since_clear + WRITTEN / 4))

	signal_paused target-1 KILL
	finish target-1 137
	signal_paused initiator-1 STOP
	for signal in KILL KILL TERM; do
		end_daemon "$signal"
		expect "the stored total" "$(figure alone port_xmit_data)" = "$words"
		hold_device alone
		views_agree alone PortXmitData port_xmit_data "$words"
		expect_pma alone PortXmitData "$since_clear"
	done
}

nowhere_to_store() {
	mount -n -t tmpfs -o ro scratch /var/tmp
	export HOME=/nonexistent
	use_path local
	write_mebibytes 5
	expect PortXmitData "$(pma alone PortXmitData)" -gt $((WRITTEN / 4))
	expect "what stp-run printed" "$(<holder-alone.log)" = holding
}

# expect_stored_in FOLDER
expect_stored_in() {
	on alone stpctl remote-clear on >/dev/null
	end_daemon_and_saver
	expect_line "$(echo "$1"/udp-4791.*.counters)" allow_remote_clears
}

state_folders() {
	prepare_path local
	unset XDG_STATE_HOME
	HOME=/nonexistent expect_stored_in "/var/tmp/stp-$(on alone id -u)"
	on alone mkdir home
	HOME=$PWD/home expect_stored_in home/.local/state/stp
	HOME=$PWD/home XDG_STATE_HOME=$PWD/state expect_stored_in state/stp
}

# Leaves the name of the stored file in $STORED, and no stpd.
store_something() {
	prepare_path local
	on alone stpctl remote-clear on >/dev/null
	end_daemon_and_saver
	STORED=$(echo "$XDG_STATE_HOME"/stp/*.counters)
}

stored_sample() {
	store_something
	cat "$SOURCE_DIR/tests/blackbox/samples/version-1.counters" >"$STORED"
	hold_device alone
	views_agree alone PortXmitData port_xmit_data 6000000000
	expect grants "$(sysfs_counter alone hw_counters/grants)" = 18446744073709551615
	expect_pma alone PortXmitData 4294967295
	expect_pma alone PortRcvData 1250
	expect "the stored LID" "$(on alone stpctl lid 192.0.2.7)" = 45056
	expect "the stored choice" "$(on alone stpctl remote-clear)" = off

	on alone stpctl remote-clear on >/dev/null
	end_daemon_and_saver
	expect_line "$STORED" '^total.of_a_later_release 42$'
}

# expect_set_aside FILE PROBLEM
expect_set_aside() {
	cp "$1" original
	with_device alone true 2>message.log
	expect_line message.log "^stp: $1 $2; it is set aside as $1.bad-"
	cmp original "$1".bad-*
	rm "$1".bad-*
	expect_pma alone PortXmitData 0
	end_daemon_and_saver
}

damaged_files() {
	local sample=$SOURCE_DIR/tests/blackbox/samples/version-1.counters

	store_something
	sed 's/24000000000/24000000001/' "$sample" >"$STORED"
	expect_set_aside "$STORED" 'is damaged'
	head -n 3 "$sample" >"$STORED"
	expect_set_aside "$STORED" 'is damaged'
	sed '1s/1/2/' "$sample" >"$STORED"
	expect_set_aside "$STORED" 'is of an unknown version'
	head -c 20000 /dev/urandom >"${STORED%.*}.tallies"
	expect_set_aside "${STORED%.*}.tallies" 'is damaged'
}

# sum_over process|qp NAME
sum_over() {
	on alone stpctl counters --json --by "$1" | jq -e "[.entries[].counters.$2] | add"
}

by_qp_and_process() {
	local before

	use_path local
	write_mebibytes 5
	before=$(figure alone local_tx_packets)
	QPS=3
	start_idle_pair
	expect "the packets of the processes" "$(sum_over process local_tx_packets)" \
		-eq $(($(figure alone local_tx_packets) - before))
	expect "the packets of the QPs" "$(sum_over qp tx_packets)" -eq "$(sum_over process local_tx_packets)"
	expect "the payload received" "$(sum_over qp rx_bytes)" \
		-eq $(($(sum_over process placed_bytes) + $(sum_over process copied_bytes)))
	expect "the payload sent" "$(sum_over qp tx_bytes)" -eq "$(sum_over qp rx_bytes)"
	on alone stpctl counters --by qp --prometheus >prometheus.log
	expect "the number of QPs" "$(grep -cE \
		'^stp_qp_tx_bytes_total\{pid="[0-9]+",command="verbs-test",qpn="[0-9]+",type="RC"\} [0-9]+$' \
		prometheus.log)" -eq "$(device_status alone '[.contexts[].qps] | add')"
}

watch_rates() {
	use_path local
	start watch on alone stpctl counters --watch --interval 0.05 --json
	await_line watch rates
	write_mebibytes 64
	await_line watch "\"port_xmit_data\":$(figure alone port_xmit_data),"
	kill -TERM "$(pgrep -x stpctl)"
	finish watch
	jq -es '[.[].entries[0].rates.port_xmit_data | numbers] | min == 0 and max > 1000' watch.log
	on alone stpctl counters --count 2 --interval 0.01 >table.log
	expect_line table.log '^port_xmit_data .* 0 B/s '
}

counters_bad_usage() {
	prepare_path local
	expect_complaint "not 'cq'" on alone stpctl counters --by cq
	expect_complaint "not '0'" on alone stpctl counters --interval 0
	expect_complaint 'only one of' on alone stpctl counters --by qp --peer ::1
	expect_complaint "not 'ff02::1'" on alone stpctl lid ff02::1
	expect_complaint "not '5:255'" on alone stpctl harvest 5:255
	expect_complaint 'has not been harvested' on alone stpctl counters --harvested 5
	expect_complaint "not 'maybe'" on alone stpctl remote-clear maybe
	expect_complaint 'would not last' on alone stpctl sysfs
}
