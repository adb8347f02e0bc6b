#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: guest.sh [PATTERN]
set -eu
[[ -e /etc/stp-guest ]] || { echo "error: this runs only under ./run vm" >&2 && exit 1; }
modprobe -a veth dummy rdma_ucm ib_umad rdma_stp
# Every program would load each card's provider, which takes most of its time under emulation.
find /etc/libibverbs.d -type f ! -name rxe.driver ! -name stp.driver -delete
# Opening one of the host's files takes three calls to the emulator. One that is touched becomes ours.
mapfile -t programs < <(type -P bash sh env ip rdma nsenter unshare mount jq awk grep sed cat cp mkdir \
	timeout sleep realpath dirname ibv_devinfo)
mapfile -t libraries < <(ldd "${programs[@]}" | grep -o '=> /[^ ]*' | cut -c 4- | sort -u)
touch /etc/ld.so.cache "${programs[@]}" "${libraries[@]}" "$(dirname "$0")"/../{*/cases,blackbox/lib,../scripts/lib}/*
[[ ${STP_VM_FULL-} ]] || export STP_PLACEMENT_ROUNDS=${STP_PLACEMENT_ROUNDS:-1}

leaks=/sys/kernel/debug/kmemleak
mount -t debugfs debugfs /sys/kernel/debug
[[ ! -e $leaks ]] || echo scan=off >"$leaks"
status=0
"$(dirname "$0")/../run-cases.sh" "${1:-${STP_VM_FULL:+.}}" || status=1
[[ -e $leaks ]] || exit "$status"

# It reports what has had no reference in two scans, and is five seconds old.
rmmod rdma_stp
echo scan >"$leaks"
sleep 5
echo scan >"$leaks"
! grep . "$leaks" && exit "$status"
