#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"

install_packages perftest ucx-utils iperf3 iproute2 nftables ethtool jq ibverbs-providers gnuplot-nox \
	openmpi-bin python3-mpi4py linux-perf fio
[[ ${STP_VM_BUILD-} == off ]] || build
exec "$SOURCE_DIR/perf/bench.sh" "$@"
