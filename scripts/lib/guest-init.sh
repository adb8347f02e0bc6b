#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=dash
# The first process of a guest: runs /run/job/job.sh on the host's files, then powers off.
set -e
/bin/busybox --install -s /bin
for module in /modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done

share=trans=virtio,version=9p2000.L,msize=512000
mkdir /host /changes /root-view
mount -t 9p -o "$share,ro,cache=loose" root /host
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /root-view

cd /root-view
mount -t proc proc proc
mount -t sysfs sysfs sys
echo 1 >sys/devices/system/cpu/cpu1/online
mount -t devtmpfs dev dev
mount -t tmpfs run run
mkdir dev/shm run/job
ln -s /proc/self/fd dev/fd
mount -t tmpfs shm dev/shm
mount -t 9p -o "$share" job run/job
: >etc/stp-guest

# shellcheck disable=SC2016 # the new root's shell expands it
exec switch_root . /bin/sh -c '
	export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
	bash /run/job/job.sh </dev/null >>/run/job/output 2>&1
	echo $? >/run/job/status
	exec /bin/busybox poweroff -f'
