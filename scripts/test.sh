#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"
. "$SOURCE_DIR/scripts/lib/unpack.sh"

# needs_applications [PATTERN]: whether any case under apps/ is going to run.
needs_applications() {
	[[ ${STP_PACE-} == slow || (! ${STP_PACE-} && ${1-}) ]] || return
	. "$SOURCE_DIR/tests/blackbox/lib/harness.sh"
	apps_cases
	printf '%s\n' "${CASE_NAMES[@]}" | grep -E -- "${1:-.}" >/dev/null
}

# Installing tgt would start its server.
fetch_applications() {
	install_packages libfabric-bin ucx-utils openmpi-bin python3-mpi4py libiscsi-bin libaio1
	[[ ! -e $STP_BUILD_DIR/servers/usr/sbin/tgtd ]] || return 0
	update_private_lists
	unpack_packages "$STP_BUILD_DIR/servers" tgt
}

install_packages ibverbs-utils perftest iproute2 nftables ethtool tshark jq procps \
	rdma-core python3-pyverbs infiniband-diags gdb valgrind rdmacm-utils
if needs_applications "$@"; then
	fetch_applications
fi
build ${STP_SANITIZE:+"-DSTP_SANITIZE=$STP_SANITIZE"}
exec "$SOURCE_DIR/tests/run-cases.sh" "$@"
