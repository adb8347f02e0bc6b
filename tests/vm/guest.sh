#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: guest.sh [PATTERN]
set -eu
modprobe -a veth crc32_generic rdma_rxe rdma_ucm
STP_CASES=vm exec "$(dirname "$0")/../run-cases.sh" "$@"
