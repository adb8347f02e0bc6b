#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: guest.sh mapped|unmapped
# A writer on each host, until the guest is killed. Unmapped, the user host's records cross UDP.
set -eu

stream=$STP_BUILD_DIR/tests/record-stream
[[ $1 == mapped ]] && path=auto || path=udp
modprobe -a virtio_blk crc32c_generic ext4 dummy
modprobe rdma_stp
mkdir /run/disk
mount -t ext4 /dev/vda /run/disk

ip link set lo up
STP_KEEP_COUNTERS=off stp-run --isolated --path "$path" "$stream" "$1" /run/disk user &
ip link add disk0 up type dummy
ip address add 192.0.2.1/24 dev disk0
rdma link add stp9 type stp netdev disk0
"$stream" "$1" /run/disk kernel &
wait -n
