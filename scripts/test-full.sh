#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs the cases of our own C programs under the sanitizers, in a build of their own.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"

export STP_BUILD_DIR=$STP_BUILD_DIR/sanitize STP_SANITIZE=address,undefined
exec "$SOURCE_DIR/scripts/test.sh" "${1:-^(unit|data|huge|errors|faults|idle)/}"
