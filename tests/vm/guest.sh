#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: guest.sh [PATTERN]
set -eu
modprobe -a veth dummy rdma_ucm ib_umad rdma_stp
exec "$(dirname "$0")/../run-cases.sh" "${1:-${STP_VM_FULL:+.}}"
