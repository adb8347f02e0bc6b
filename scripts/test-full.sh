#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs the slow cases, then the quick ones of our own C programs under the sanitizers.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"

STP_PACE=slow "$SOURCE_DIR/scripts/test.sh"
STP_PACE=quick STP_BUILD_DIR=$STP_BUILD_DIR/sanitize STP_SANITIZE=address,undefined \
	"$SOURCE_DIR/scripts/test.sh" '^(unit|fuzz|data|huge|errors|faults|idle|features|threads|waiting|pyverbs|cm/faults)/|^cm/api|^direct/device|^placement/units/(local|lossy)$|^counters/stored/|^perfquery/(bad|remote)'
STP_PACE=quick STP_BUILD_DIR=$STP_BUILD_DIR/sanitize-threads STP_SANITIZE=thread \
	"$SOURCE_DIR/scripts/test.sh" '^threads/'
