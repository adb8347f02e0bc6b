# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The ways in which data travels between two processes, and the proof of which it took.
#
#   local        shared memory, long messages in one copy
#   local-copy   the same with process_vm_* refused
#   loopback     UDP on one host
#   veth         UDP between two hosts at MTU 1500; veth-ipv6 and veth-jumbo (9000) likewise
#   veth-plain   the same with no scheduled transfer
#   veth-no-crc  the same with no CRC on scheduled data
#   lossy        single packets, of which 1% are dropped each way; lossy-plain likewise
#   card         single packets merged again by GRO; two processes a side, four QPs each
#
# In a guest, $DEVICES may say whose device each host has: `kernel` for all, or a pair such as
# `kernel-user` or `rxe-kernel` for left and right. Only the user host is there otherwise.

DEVICES=user
LOSSLESS_PATHS=(local local-copy loopback veth veth-ipv6 veth-jumbo veth-plain veth-no-crc card)
ALL_PATHS=("${LOSSLESS_PATHS[@]}" lossy lossy-plain)

use_one_host() {
	add_host alone
	[[ $DEVICES == user ]] || add_lone_link alone
	SERVER=alone CLIENT=alone HOSTS=(alone) INTERFACE=lo
}

# use_two_hosts MTU
use_two_hosts() {
	[[ $DEVICES != rxe-* ]] || use_first_namespace left
	add_linked_hosts left right "$1"
	SERVER=left CLIENT=right HOSTS=(left right) INTERFACE=eth0
}

# Ours are stp0 and stp1, in the order of the hosts. $HOSTS loses the one with rxe.
add_devices() {
	local kinds=("${DEVICES%-*}" "${DEVICES#*-}") hosts=("${HOSTS[@]}") side number=0

	for side in "${!hosts[@]}"; do
		case ${kinds[side]} in
		kernel) add_kernel_device "${hosts[side]}" "stp$((number++))" ;;
		rxe)
			[[ -e /sys/module/rdma_rxe ]] || modprobe -a crc32_generic rdma_rxe
			add_kernel_device left rxe0
			HOSTS=(right)
			;;
		esac
		[[ $SERVER == "$CLIENT" ]] || introduce_neighbour "${hosts[side]}" "${hosts[1 - side]}"
	done
}

# prepare_path NAME: makes the hosts and chooses the settings, but starts nothing.
prepare_path() {
	PATH_NAME=$1 PROCESS_PAIRS=1 QPS=1
	[[ " ${ALL_PATHS[*]} " == *" $1 "* ]] || die "no path is called $1"

	case $1 in
	local* | loopback) use_one_host ;;
	*-jumbo) use_two_hosts 9000 ;;
	*) use_two_hosts 1500 ;;
	esac

	case $1 in
	local-copy) DEVICE_PREFIX=(refuse-process-vm) ;;
	loopback) DEVICE_OPTIONS=(--path udp) ;;
	*-plain) DEVICE_PREFIX=(STP_SCHEDULED=off) ;;
	*-no-crc) DEVICE_PREFIX=(STP_DATA_CRC=off) ;;
	esac

	case $1 in
	lossy*)
		segment_before_link
		drop_packets 1
		;;
	card)
		segment_before_link
		set_offloads gro on
		PROCESS_PAIRS=2 QPS=4
		;;
	esac
	[[ $DEVICES == user ]] || add_devices
}

hold_devices() {
	local host

	for host in "${HOSTS[@]}"; do
		hold_device "$host"
	done
}

# use_path NAME
use_path() {
	prepare_path "$1"
	hold_devices
}

# address_of HOST: in the family of the path.
address_of() {
	if [[ $PATH_NAME == *-ipv6 ]]; then
		echo "${IPV6_OF[$1]}"
	else
		echo "${IPV4_OF[$1]}"
	fi
}

# gid_index HOST
gid_index() {
	if has_kernel_device "$1"; then
		kernel_gid_index "$1" "$(address_of "$1")"
	elif [[ $PATH_NAME == *-ipv6 ]]; then
		with_device "$1" stpctl status | awk -v address="${IPV6_OF[$1]}" '$3 == address { print $1 }'
	else
		echo 0
	fi
}

# expect_carried BYTES: at least so many took the path, by the device's count and the kernel's.
expect_carried() {
	local host sent=0

	expect "the payload" "$1" -gt 0
	if [[ $PATH_NAME == local* ]]; then
		expect_counter local_rx_bytes -ge "$1"
		expect_counter udp_tx_bytes -eq 0
		return
	fi
	expect_counter udp_rx_bytes -ge "$1"
	expect_counter local_tx_bytes -eq 0
	for host in "${HOSTS[@]}"; do
		sent=$((sent + $(link_bytes "$host" "$INTERFACE")))
	done
	expect "the count of bytes on $INTERFACE" "$sent" -ge "$1"
}

# After megabytes of long messages: they moved by the method that the path is named for.
expect_long_message_method() {
	case $PATH_NAME in
	local)
		expect_counter placed_bytes -gt 0
		;;
	local-copy)
		expect_counter placed_bytes -eq 0
		expect_counter copied_bytes -gt 0
		;;
	*-plain)
		expect_counter scheduled_connections -eq 0
		expect_counter scheduled_transfers -eq 0
		;;
	*)
		expect_counter scheduled_transfers -gt 0
		;;
	esac

	case $PATH_NAME in
	loopback | veth | veth-ipv6 | veth-jumbo | veth-no-crc) expect_counter placed_bytes -gt 0 ;;
	lossy) expect_counter repaired_bytes -gt 0 ;;
	esac
	[[ $PATH_NAME != lossy* ]] || expect "the count of dropped packets" "$(packets_dropped)" -gt 0
}
