#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: guest.sh PAIRS PATTERN SERIES
# Samples the emulated rows, inside a guest.
# shellcheck source=../scripts/lib/common.sh
. "$(dirname "$0")/../scripts/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/sandbox.sh"

exec "${SANDBOX[@]}" "$SOURCE_DIR/perf/sample.sh" guest "$@"
