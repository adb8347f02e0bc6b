# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# Faults on purpose: stpctl fault, and the options of stp-run.

BAD_NETWORK=(--loss 0.5% --duplicate 2% --reorder 2% --corrupt 0.5% --delay 100us)

injected_cases() {
	local path

	for path in local local-copy veth veth-plain; do
		PACE=$(pace_of "$path" local veth) test_case "injected/data/$path" data_survives "$path"
	done
	for path in local veth; do
		PACE=slow test_case "injected/direct-verbs/$path" direct_verbs_survive "$path"
		test_case "injected/seeded/$path" seeded_faults "$path"
		PACE=$(pace_of "$path" local) test_case "injected/link/$path" link_goes_down "$path"
	done
	test_case injected/delay delay_is_felt
	test_case injected/outage outage_ends_or_not
	test_case injected/qp-error qp_errors
	test_case injected/usage fault_usage
}

# use_faults OPTION...: for the programs that start from now on, with no privilege.
use_faults() {
	DEVICE_OPTIONS=("$@")
}

expect_every_fault() {
	local name

	for name in injected_{losses,duplicates,reorderings,corruptions} rx_bad_icrc; do
		counter_exceeds "$name" 0 || return
	done
}

data_survives() {
	local scenario host

	use_path "$1"
	start_steady_traffic
	for host in "${HOSTS[@]}"; do
		operate "$host" stpctl fault "${BAD_NETWORK[@]}" >fault.log
	done
	expect_line fault.log '^Faults on every QP: loss=0.5%,duplicate=2%,reorder=2%,corrupt=0.5%,delay=100us$'
	wait_until expect_every_fault
	stop_steady_traffic
	for scenario in overlapping_writes read_then_fenced_send atomic_values; do
		run_scenario "$scenario"
	done
}

direct_verbs_survive() {
	local scenario

	SCENARIO_PROGRAM=dv-test
	use_path "$1"
	use_faults "${BAD_NETWORK[@]}"
	for scenario in edge_lengths both_ways_among_ordinary_messages shuffled_units \
		region_outlasts_connections flushed_bytes_are_in_the_file; do
		echo "$scenario"
		run_scenario "$scenario"
	done
	expect_every_fault
	expect_counter mapped_bytes -eq 0
}

# fates_with OPTION...: what became of each numbered packet, in the order in which they left.
fates_with() {
	use_faults "$@"
	start_tap trace "$CLIENT" trace
	run_scenario numbered_packets
	stop_tap trace
	sed -nE 's/.* (sent|dropped) +WRITE_ONLY .* length=([0-9]+)( fault)?.*/\2 \1\3/p' trace.out
}

seeded_faults() {
	local faults=(--loss 10% --corrupt 10%) spoiled

	use_path "$1"
	fates_with "${faults[@]}" --seed 1 >first.txt
	spoiled=$(count_lines first.txt fault)
	expect 'the count of packets' "$(wc -l <first.txt)" -eq 200
	expect 'the count of spoiled packets' "$spoiled" -gt 5
	wait_until counter_is rx_bad_icrc "$spoiled"
	expect_counter injected_losses -eq "$(count_lines first.txt 'dropped$')"
	fates_with "${faults[@]}" --seed 1 | diff first.txt -
	fates_with "${faults[@]}" --seed 2 >other.txt
	! cmp -s first.txt other.txt || die 'another seed chose the same packets'

	fates_with --duplicate 100% >twice.txt
	expect 'the count of packets sent twice' "$(sort twice.txt | uniq -c | grep -c '^ *2 ')" -eq 200
	fates_with --reorder 50% >shuffled.txt
	! sort -nC shuffled.txt || die 'the packets kept their order'
	sort -n shuffled.txt | diff <(seq -f '%g sent' 200) -
}

# Both ends delay, and perftest reports half a round trip.
delay_is_felt() {
	use_path local
	use_faults --delay 20ms
	run_perftest ib_send_lat -F -c UD -n 5 -x "$(gid_index alone)"
	expect 'the least latency' "$(perftest_rows | awk '{ print int($3) }')" -ge 15000
}

link_goes_down() {
	use_path "$1"
	start watcher with_device "$CLIENT" stdbuf -oL ibv_asyncwatch
	await_line watcher 'async event FD'
	start_scenario vanishing_peer
	await_pause target-1
	operate "$CLIENT" stpctl fault --link down
	await_line watcher IBV_EVENT_PORT_ERR
	with_device "$CLIENT" ibv_devinfo >devinfo.log
	expect_line devinfo.log PORT_DOWN
	finish initiator-1
	signal_paused target-1 USR1
	finish target-1
	expect_counter port_downs -eq 1

	operate "$CLIENT" stpctl fault --clear >fault.log
	expect_line fault.log '^No fault'
	await_line watcher IBV_EVENT_PORT_ACTIVE
	ping_over_cm "$(server_address)" "$(server_address)" 1
}

outage_ends_or_not() {
	use_path veth
	use_faults --outage 0+150ms
	run_scenario immediate_data
	expect_counter injected_losses -gt 0
	expect_counter error_completions -eq 0

	use_faults
	start_scenario vanishing_peer
	await_pause target-1
	operate "$SERVER" stpctl fault --outage 0 --pid "$(awk '$1 == "paused" { print $2 }' target-1.log)"
	finish initiator-1
	run_scenario immediate_data
}

qp_errors() {
	local pid qpn

	use_path local
	start_scenario qp_is_failed
	await_line initiator-1 '^waiting '
	read -r _ pid qpn < <(grep '^waiting ' initiator-1.log)
	expect_complaint 'no such QP' operate alone stpctl fault --qp-error --pid "$pid" --qp $((qpn ^ 1024))
	operate alone stpctl fault --qp-error --qp "$qpn"
	finish_scenario
	expect_counter injected_errors -eq 1

	start_side target alone 1 qp_is_failed
	use_faults --qp-error-after 3
	start_side initiator alone 1 qp_is_failed
	finish_scenario
	expect_counter injected_errors -eq 2
}

fault_usage() {
	local bad

	prepare_path local
	expect_complaint 'no program is using' on alone stpctl fault --loss 1%
	for bad in loss={1,101%,-1%,%,.%,1.2.3%,0.00001%} delay={5,1h,86401s,1e3s} outage={1s+,+1s} \
		seed=18446744073709551616; do
		expect_complaint "^stp: bad value '.*' for --${bad%=*}: expected" on alone stp-run "--$bad" true
	done
	expect_complaint "bad value 'lose=1%' for STP_FAULTS" on alone env STP_FAULTS=lose=1% stp-run true
	expect_complaint "not 'sideways'" on alone stpctl fault --link sideways
	expect_complaint 'need a fault' on alone stpctl fault --link down --qp 5
	expect 'the faults' "$(on alone stp-run --outage 1.5s+250us --loss .25% --seed 7 printenv STP_FAULTS)" \
		= 'outage=1.5s+250us,loss=0.25%,seed=7'
}
