#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"

install_packages ibverbs-utils perftest iproute2 nftables ethtool tshark jq procps \
	rdma-core python3-pyverbs infiniband-diags gdb valgrind rdmacm-utils
build ${STP_SANITIZE:+"-DSTP_SANITIZE=$STP_SANITIZE"}
exec "$SOURCE_DIR/tests/run-cases.sh" "$@"
