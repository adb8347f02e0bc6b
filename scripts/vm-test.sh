#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: vm-test.sh [--sanitize] [PATTERN]
# Runs the cases of tests/vm in a guest, and then cuts the power under a writer, on each kernel.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"
. "$SOURCE_DIR/scripts/lib/kernel.sh"

# Unless more is asked for, 6.12 gets the whole selection, and the other kernels get the cases that
# reach the most of their interfaces.
FEW_CASES='^kernel/(features/(single/local|port-events)|cm/rping/veth|regions/use/local'
FEW_CASES+='|neighbours/mappings|upheaval/delete-namespace/target)$|^storage/nvme/veth$'

# test_kernel SERIES FIRST_KILL
test_kernel() {
	local status=0

	[[ $pattern == durability ]] ||
		"$SOURCE_DIR/scripts/vm.sh" --kernel "$1" "$SOURCE_DIR/tests/vm/guest.sh" "$pattern" || status=1
	[[ $pattern && $pattern != durability ]] ||
		STP_FIRST_KILL=$2 "$SOURCE_DIR/tests/vm/durability/run.sh" "$1" || status=1
	return "$status"
}

sanitize=
[[ ${1-} != --sanitize ]] || { sanitize=1 && shift; }
pattern=${1-}
install_packages "${GUEST_PACKAGES[@]}" ibverbs-providers ibverbs-utils rdmacm-utils iproute2 ethtool \
	jq perftest nftables procps rdma-core python3-pyverbs infiniband-diags tshark e2fsprogs
build
export STP_VM_BUILD=off
[[ -z ${STP_VM_FULL-} ]] || export STP_VM_SECONDS=${STP_VM_SECONDS:-7200} STP_KILLS=${STP_KILLS:-10}

if [[ $sanitize ]]; then
	export STP_VM_SECONDS=$((${STP_VM_SECONDS:-900} * 6))
	test_kernel sanitized 1
	exit
fi

# In turn: two guests at once take longer, since each spins while its other processor waits to run.
status=0
test_kernel 6.12 2 2>&1 | sed -u 's/^/6.12    /' || status=1
[[ $pattern || ${STP_VM_FULL-} ]] || pattern=$FEW_CASES
test_kernel 6.1 1 2>&1 | sed -u 's/^/6.1     /' || status=1
test_kernel newest 3 2>&1 | sed -u 's/^/newest  /' || status=1
exit "$status"
