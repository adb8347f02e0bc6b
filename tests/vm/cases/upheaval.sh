# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Bad input to the kernel device, and what is taken from under it. check_aftermath has the last word.

upheaval_cases() {
	local upheaval

	kernel_case hostile/rings-and-commands hostile_process
	kernel_case hostile/packets hostile_packets
	for upheaval in delete_device remove_interface move_interface delete_namespace; do
		PACE=$(pace_of "$upheaval" delete_device delete_namespace) \
			kernel_case "upheaval/${upheaval/_/-}/target" target_loses_device "$upheaval"
	done
	for upheaval in delete_device remove_interface; do
		PACE=$(pace_of "$upheaval" remove_interface) \
			kernel_case "upheaval/${upheaval/_/-}/initiator" initiator_loses_device "$upheaval"
	done
	kernel_case upheaval/link-changes link_changes
	LIMIT=$(rounds 300 3000) kernel_case upheaval/reloading reloading
}

hostile_process() {
	STP_HOSTILE_ROUNDS=$(rounds 4 40) whole_suite hostile local
	expect_counter ring_faults -gt 0
	expect_counter error_completions -gt 0
}

# The storm may well break the QP that it names. The device must go on working.
hostile_packets() {
	local bait qpn

	use_path veth
	start_scenario stray_packets
	await_pause target-1
	read -ra bait < <(pause_details target-1)
	for qpn in "${bait[0]}" 1; do
		on "$CLIENT" stray-packet storm "${IPV4_OF[$CLIENT]}" "${IPV4_OF[$SERVER]}" "$qpn" "${bait[1]}" 0
	done
	expect_counter rx_malformed -gt 0
	expect_counter rx_bad_icrc -gt 0
	signal_paused target-1 KILL
	finish target-1 137
	finish initiator-1 1
	run_scenario immediate_data
	ping_over_cm "$(server_address)" "$(server_address)" 2
}

delete_device() {
	rdma link delete "${DEVICE_OF[$1]}"
}

remove_interface() {
	ip -n "$1" link delete eth0
}

move_interface() {
	add_host elsewhere
	ip -n "$1" link set eth0 netns elsewhere
}

# A namespace lasts as long as any process in it.
delete_namespace() {
	ip netns delete "$1"
	signal_paused target-1 KILL
}

device_is_gone() {
	[[ ! -e $IB_CLASS/${DEVICE_OF[$1]} ]]
}

# Removing one end of a veth would remove the other, and the other host's device with it.
use_switched_hosts() {
	PATH_NAME=veth PROCESS_PAIRS=1 QPS=1 SERVER=left CLIENT=right HOSTS=(left right)
	add_switch switch
	add_switched_host left 1 switch
	add_switched_host right 2 switch
	add_devices
}

start_traffic() {
	start_scenario vanishing_peer
	await_pause target-1
}

# target_loses_device UPHEAVAL: the initiator's work ends as for any lost peer.
target_loses_device() {
	use_switched_hosts
	start_traffic
	"$1" "$SERVER"
	wait_until device_is_gone "$SERVER"
	finish initiator-1
	wait_until nothing_is_pinned
}

# initiator_loses_device UPHEAVAL: its work ends with an error, and is not left to hang.
initiator_loses_device() {
	use_switched_hosts
	start_traffic
	"$1" "$CLIENT"
	wait_until device_is_gone "$CLIENT"
	wait "${JOB_PID[initiator-1]}" || expect_line initiator-1.log 'Flushed|ibv_post_send'
}

active_mtu_is() {
	[[ $(with_device "$1" ibv_devinfo) =~ active_mtu:[[:space:]]+$2\  ]]
}

# change_links SETTING...
change_links() {
	ip -n "$SERVER" link set eth0 "$@"
	ip -n "$CLIENT" link set eth0 "$@"
}

kill_both_sides() {
	kill -KILL "$(pgrep -f '^verbs-test .* initiator')"
	signal_paused target-1 KILL
	finish initiator-1 137
	finish target-1 137
}

link_changes() {
	start_doomed_traffic veth-jumbo
	active_mtu_is "$SERVER" 4096
	change_links mtu 1500
	# The peers go on in smaller datagrams.
	wait_until counter_exceeds tx_oversized 0
	wait_until counter_exceeds scheduled_transfers $(($(counter scheduled_transfers) + 20))
	expect_counter error_completions -eq 0
	kill_both_sides
	active_mtu_is "$SERVER" 1024
	run_scenario psn_wrap

	start_traffic
	ip -n "$SERVER" address delete "${IPV4_OF[$SERVER]}/24" dev eth0
	finish initiator-1
	signal_paused target-1 USR1
	finish target-1
	IPV4_OF["$SERVER"]=192.0.2.3
	ip -n "$SERVER" address add 192.0.2.3/24 dev eth0
	change_links down
	change_links up
	wait_until link_is_up "$SERVER"
	wait_until gid_index "$SERVER"
	wait_until gid_index "$CLIENT"
	introduce_neighbour "$SERVER" "$CLIENT"
	introduce_neighbour "$CLIENT" "$SERVER"
	run_scenario psn_wrap
}

# One device is deleted, and the other goes with the module.
reload_once() {
	modprobe rdma_stp
	add_kernel_device "$SERVER" stp0
	add_kernel_device "$CLIENT" stp1
	start_traffic
	kill_both_sides
	delete_device "$SERVER"
	wait_until module_is_unused
	rmmod rdma_stp
}

# Lines of a name and a count: live objects by cache, and pages. Only debugged caches count exactly.
# KASAN keeps freed objects in quarantine until their cache is shrunk.
kernel_memory() {
	echo 2 >/proc/sys/vm/drop_caches
	tee /sys/kernel/slab/{kmalloc,skbuff,UDP,ip*_dst}*/shrink <<<1 >/dev/null
	awk '/^(kmalloc|skbuff|UDP|ip6?_dst)/ { print $1, $2 }
		$1 == "VmallocUsed:" { print "vmalloc-pages", $2 / 4 }' /proc/slabinfo /proc/meminfo
}

# The margin is for the rest of the kernel. A full run has more rounds than that.
memory_has_not_grown() {
	kernel_memory | awk 'NR == FNR { before[$1] = $2; next }
		$2 - before[$1] > 64 { print $1, "grew by", $2 - before[$1]; grown = 1 }
		END { exit grown }' memory-before - >growth.log
}

reloading() {
	local round count

	count=$(rounds 2 100)
	DEVICES=user prepare_path veth
	introduce_neighbour "$SERVER" "$CLIENT"
	introduce_neighbour "$CLIENT" "$SERVER"
	at_exit modprobe rdma_stp
	reload_once
	kernel_memory >memory-before
	for ((round = 0; round < count; round++)); do
		reload_once
	done
	wait_until nothing_is_pinned
	wait_until memory_has_not_grown
	kernel_memory | paste memory-before -
}
