# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# sysfs leads from the device to its interface and back, and fails where the kernel's does.

SYSFS_DEVICE=/sys/class/infiniband/stp0

sysfs_cases() {
	test_case sysfs/interface sysfs_maps_interface
	test_case sysfs/empty-gid sysfs_refuses_empty_gid
}

# sysfs_has PATH TEXT: on the server.
sysfs_has() {
	[[ $(with_device "$SERVER" cat "$1") == "$2" ]]
}

sysfs_lacks() {
	! with_device "$SERVER" test -e "$1"
}

sysfs_maps_interface() {
	use_path veth-jumbo
	sysfs_has "$SYSFS_DEVICE/parent" eth0
	sysfs_has "$SYSFS_DEVICE/device/net/eth0/mtu" 9000
	sysfs_has "$SYSFS_DEVICE/device/numa_node" -1
	expect "the interface's device" \
		"$(with_device "$SERVER" ls /sys/class/net/eth0/device/infiniband)" = stp0
	sysfs_has /sys/class/net/eth0/device/infiniband/stp0/node_desc stp0
	sysfs_has /sys/class/net/eth0/device/infiniband_verbs/uverbs0/ibdev stp0

	ip -n "$SERVER" -batch - <<-END
		link set eth0 down
		link set eth0 name wire0
		link set wire0 up
	END
	wait_until sysfs_has "$SYSFS_DEVICE/parent" wire0
	expect "the device's interface" "$(with_device "$SERVER" ls "$SYSFS_DEVICE/device/net")" = wire0
	sysfs_has /sys/class/net/wire0/device/infiniband/stp0/node_desc stp0
	sysfs_lacks /sys/class/net/eth0/device/infiniband
}

# gid_is_empty INDEX
gid_is_empty() {
	local attribute

	sysfs_has "$SYSFS_DEVICE/ports/1/gids/$1" 0000:0000:0000:0000:0000:0000:0000:0000 || return
	for attribute in types ndevs; do
		[[ $(with_device "$SERVER" cat "$SYSFS_DEVICE/ports/1/gid_attrs/$attribute/$1" 2>&1) == \
			*'Invalid argument' ]] || return
	done
}

sysfs_refuses_empty_gid() {
	prepare_path veth
	DEVICE_OPTIONS=(--netdev eth0)
	hold_device "$SERVER"
	gid_is_empty 2
	ip -n "$SERVER" address add 198.51.100.1/24 dev eth0
	wait_until sysfs_has "$SYSFS_DEVICE/ports/1/gid_attrs/types/2" 'RoCE v2'
	sysfs_has "$SYSFS_DEVICE/ports/1/gid_attrs/ndevs/2" eth0
	ip -n "$SERVER" address delete 198.51.100.1/24 dev eth0
	wait_until gid_is_empty 2
}
