# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# What one user of the kernel device does must not stop another, or its administrator.

CGROUPS=/sys/fs/cgroup

neighbours_cases() {
	kernel_case neighbours/throttled throttled_command
	kernel_case neighbours/silent-hosts silent_hosts
	kernel_case neighbours/stalled-queue stalled_queue
	kernel_case neighbours/mappings lost_mappings
	kernel_case neighbours/delayed-packets delayed_packets
	kernel_case neighbours/frozen-files frozen_files
	kernel_case neighbours/address-handles address_handles
	PACE=slow test_case interop/kernel-user/stalled-transfer with_devices kernel-user stalled_transfers
}

# add_cgroup NAME
add_cgroup() {
	mount -t cgroup2 cgroups "$CGROUPS"
	echo +memory >"$CGROUPS/cgroup.subtree_control"
	mkdir -p "$CGROUPS/$1"
}

is_over_memory_high() {
	(($(<"$CGROUPS/$1/memory.current") > $(<"$CGROUPS/$1/memory.high")))
}

throttled_command() {
	use_path local
	add_cgroup throttled
	echo 1M >"$CGROUPS/throttled/memory.high"
	SCENARIO_PROGRAM=dv-test
	start_scenario a_command_waits_for_memory
	await_pause initiator-1
	await_pause target-1
	awk '$1 == "paused" { print $2 }' initiator-1.log >"$CGROUPS/throttled/cgroup.procs"
	signal_paused initiator-1 USR1
	wait_until is_over_memory_high throttled
	signal_paused target-1 USR1
	await_line target-1 '^done'
	expect "the count of commands that got memory" "$(grep -c '^done' initiator-1.log)" -eq 0
	echo max >"$CGROUPS/throttled/memory.high"
	finish_scenario
}

# change_silent_neighbours add|delete
change_silent_neighbours() {
	printf "neighbour $1 192.0.2.%d lladdr 02:00:00:00:00:99 dev eth0\n" {100..115} | ip -n "$CLIENT" -batch -
}

# What waits for them is several peers' budgets, and waits until the case is over.
silent_hosts() {
	use_path veth-jumbo
	as_admin_on "$CLIENT" sysctl -q net.ipv4.neigh.eth0.{unres_qlen_bytes=4000000,retrans_time_ms=300000}
	change_silent_neighbours add
	SCENARIO_PROGRAM=dv-test
	start_scenario datagrams_wait_for_silent_hosts
	await_pause initiator-1
	change_silent_neighbours delete
	signal_paused initiator-1 USR1
	finish_scenario
}

# The silent hosts have a class of their own that stands still, as a paused priority does.
stalled_queue() {
	modprobe -a sch_prio sch_plug
	use_path veth-jumbo
	change_silent_neighbours add
	tc -n "$CLIENT" -batch - <<-END
		qdisc add dev eth0 root handle 1: prio
		qdisc add dev eth0 parent 1:3 plug limit 100000000
	END
	as_admin_on "$CLIENT" nft -f - <<-END
		table inet classes {
			chain output {
				type filter hook output priority 0
				ip daddr 192.0.2.100-192.0.2.115 meta priority set 1:3
			}
		}
	END
	SCENARIO_PROGRAM=dv-test
	start_scenario datagrams_wait_for_silent_hosts
	await_pause initiator-1
	signal_paused initiator-1 USR1
	finish_scenario
	expect "what waits" "$(tc -n "$CLIENT" -s -j qdisc show dev eth0 root | jq '.[0].backlog')" -gt $((16 << 20))
	expect_counter tx_discards -gt 0
}

lost_mappings() {
	use_path local
	SCENARIO_PROGRAM=dv-test
	run_scenario remapped_buffer_of_a_mapped_region
	expect_counter mapped_bytes -gt 0
	run_scenario a_ring_goes_with_its_queue
}

# open_with_faults FAULTS MEMLOCK_BYTES
open_with_faults() {
	with_device "$SERVER" prlimit "--memlock=$2" env "STP_FAULTS=$1" ibv_devinfo &>open.log
}

# The room for them is charged when the device is opened.
delayed_packets() {
	use_path local
	open_with_faults loss=1% 65536
	open_with_faults delay=1ms 1048576
	open_with_faults delay=1ms 65536 || true
	expect_line open.log 'Failed to open device'
}

address_handles() {
	use_path local
	SCENARIO_PROGRAM=dv-test
	run_scenario each_context_has_max_ah_in_the_kernel
}

# One owner is still there, and the other is waiting to end.
frozen_files() {
	modprobe -a loop crc32c_generic ext4
	mkdir frozen
	truncate -s 4M disk
	mkfs.ext4 -q -b 4096 -N 16 -O ^has_journal disk
	mount -o loop disk frozen
	at_exit unfreeze frozen
	chmod 1777 frozen
	use_path local
	SCENARIO_PROGRAM=dv-test
	start_scenario regions_have_changes_to_save
	await_pause initiator-1
	await_pause target-1
	fsfreeze --freeze frozen
	signal_paused target-1 KILL
	start removal remove_interface "$SERVER"
	wait_until device_is_gone "$SERVER"
	finish removal
	finish target-1 137
	unfreeze frozen
	wait_until grep -q ^saved frozen/target
	wait_until grep -q ^saved frozen/initiator
	signal_paused initiator-1 KILL
	finish initiator-1 137
}

stall_transfer() {
	local job=target-1

	[[ $SERVER == right ]] || job=initiator-1
	start_scenario the_user_host_stops_in_mid_transfer
	await_line "$job" '^pid '
	wait_until grep -q '^State:.T' "/proc/$(pid_of "$job")/status"
	wait_until nothing_is_pinned
	kill -CONT "$(pid_of "$job")"
	finish_scenario
}

stalled_transfers() {
	use_path veth
	SCENARIO_PROGRAM=dv-test
	both_ways stall_transfer
}
