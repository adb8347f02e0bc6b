#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: guest.sh [PATTERN]
set -eu
[[ -e /etc/stp-guest ]] || { echo "error: this runs only under ./run vm" >&2 && exit 1; }
modprobe -a veth dummy rdma_ucm ib_umad rdma_stp
# Every program would load each card's provider, which takes most of its time under emulation.
find /etc/libibverbs.d -type f ! -name rxe.driver ! -name stp.driver -delete
[[ ${STP_VM_FULL-} ]] || export STP_PLACEMENT_ROUNDS=${STP_PLACEMENT_ROUNDS:-1}
exec "$(dirname "$0")/../run-cases.sh" "${1:-${STP_VM_FULL:+.}}"
