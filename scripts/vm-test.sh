#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs the cases of tests/vm in a guest, on each kernel.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"

install_packages ibverbs-providers ibverbs-utils rdmacm-utils iproute2 ethtool jq perftest \
	nftables procps rdma-core python3-pyverbs infiniband-diags
build
export STP_VM_BUILD=off
[[ -z ${STP_VM_FULL-} ]] || export STP_VM_SECONDS=${STP_VM_SECONDS:-7200}
status=0
for series in 6.1 6.12; do
	echo "Linux $series"
	"$SOURCE_DIR/scripts/vm.sh" --kernel "$series" "$SOURCE_DIR/tests/vm/guest.sh" "$@" || status=1
done
exit "$status"
