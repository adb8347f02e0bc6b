# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The kernel device sends, takes and stores no byte but those that it was given.

integrity_cases() {
	kernel_case integrity/write-back write_back
	kernel_case integrity/failing-disk failing_disk
	kernel_case integrity/queued-data queued_data
	kernel_case integrity/changed-data changed_data
	kernel_case integrity/changing-buffer changing_buffer
	kernel_case integrity/local-strangers local_strangers
}

kernel_has_logged() {
	dmesg | grep -F "$1" >/dev/null
}

write_back() {
	dv_suite write_back local
	run_scenario an_owner_exits_with_its_file_cut
	wait_until kernel_has_logged 'region "cut\nshort" was not saved'
}

failing_disk() {
	modprobe -a loop crc32c_generic ext4
	mkdir store thin
	mount -t tmpfs -o size=4m store store
	truncate -s 16M store/disk
	mkfs.ext4 -q -b 4096 -N 16 -O ^has_journal store/disk
	mount -o loop store/disk thin
	at_exit umount thin
	chmod 1777 thin
	use_path local
	SCENARIO_PROGRAM=dv-test
	run_scenario the_owner_hears_of_a_failed_write_first
	run_scenario a_record_is_written_again_after_a_failure
}

queued_data() {
	local operation

	modprobe sch_plug
	use_path veth
	SCENARIO_PROGRAM=dv-test
	for operation in send write; do
		start_scenario "a_queued_${operation}_keeps_its_bytes"
		await_pause target-1
		tc -n "$CLIENT" qdisc add dev eth0 root plug limit 10000000
		signal_paused target-1 USR1
		await_pause initiator-1
		tc -n "$CLIENT" qdisc change dev eth0 root plug release_indefinite
		signal_paused initiator-1 USR1
		finish_scenario
		tc -n "$CLIENT" qdisc delete dev eth0 root
	done
	expect_counter scheduled_transfers -ge 2
}

# A veth's packets count as having a right UDP checksum, whatever happens to them.
changed_data() {
	local host

	use_path veth
	for host in "${HOSTS[@]}"; do
		as_admin_on "$host" nft -f - <<-END
			table inet damage {
				chain input {
					type filter hook input priority 0
					udp dport 4791 udp length > 200 @th,64,8 0xd4 \
						numgen inc mod 5 0 @th,1024,32 set 0xeeeeeeee
				}
			}
		END
	done
	run_scenario psn_wrap
	expect_counter rx_bad_icrc -gt 0
	expect_counter placed_bytes -gt 0
}

changing_buffer() {
	use_path veth
	SCENARIO_PROGRAM=dv-test
	run_scenario a_changing_buffer_is_sent
	expect_counter scheduled_transfers -gt 0
	expect_counter rx_bad_icrc -eq 0
}

# Any user can send from the host's own address, by a QP or by a socket.
local_strangers() {
	local address bait

	use_path local
	address=${IPV4_OF[$SERVER]}
	start_scenario stray_packets
	await_pause target-1
	read -ra bait < <(pause_details target-1)
	on "$SERVER" stray-packet none "$address" "$address" "${bait[@]}"
	wait_until counter_is rx_wrong_source 1
	signal_paused target-1 USR1
	finish_scenario

	SCENARIO_PROGRAM=dv-test
	run_scenario a_third_qp_is_not_heard
	expect_counter rx_wrong_source -gt 1
}
