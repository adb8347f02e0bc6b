#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/old_release.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"
. "$SOURCE_DIR/scripts/lib/unpack.sh"

# will_run GROUP [PATTERN]: whether any case that GROUP_cases declares, all slow, is going to run.
will_run() {
	[[ ${STP_PACE-} == slow || (! ${STP_PACE-} && ${2-}) ]] || return
	. "$SOURCE_DIR/tests/blackbox/lib/harness.sh"
	"$1_cases"
	printf '%s\n' "${CASE_NAMES[@]}" | grep -E -- "${2:-.}" >/dev/null
}

# Installing tgt would start its server.
fetch_applications() {
	install_packages libfabric-bin ucx-utils openmpi-bin python3-mpi4py libiscsi-bin libaio1
	[[ ! -e $STP_BUILD_DIR/servers/usr/sbin/tgtd ]] || return 0
	update_private_lists
	unpack_packages "$STP_BUILD_DIR/servers" tgt
}

fetch_servers() {
	install_packages curl
	[[ ! -e $STP_BUILD_DIR/servers/usr/bin/prometheus-node-exporter ]] || return 0
	update_private_lists
	unpack_packages "$STP_BUILD_DIR/servers" ibsim-utils libumad2sim0 prometheus-node-exporter
}

fetch_libraries() {
	local release

	. "$SOURCE_DIR/scripts/lib/rdma_core.sh"
	install_packages ca-certificates curl unzip zstd
	for release in "${!RDMA_CORE_BUILDS[@]}"; do
		fetch_rdma_core "$release"
	done
}

install_packages ibverbs-utils perftest iproute2 nftables ethtool tshark jq procps uidmap \
	rdma-core python3-pyverbs infiniband-diags gdb valgrind rdmacm-utils groff-base runsc
if will_run apps "$@"; then
	fetch_applications
fi
if will_run libraries "$@"; then
	fetch_libraries
fi
if will_run newest_pyverbs "$@"; then
	. "$SOURCE_DIR/scripts/lib/rdma_core.sh"
	fetch_newest_pyverbs
fi
if will_run old_peer "$@"; then
	install_packages git
	in_turn old-release build_old_release
fi
if will_run servers "$@"; then
	fetch_servers
fi
build ${STP_SANITIZE:+"-DSTP_SANITIZE=$STP_SANITIZE"}
exec "$SOURCE_DIR/tests/run-cases.sh" "$@"
