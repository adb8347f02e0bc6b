# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What every script starts from: strict mode, the two top folders, and waiting.
set -euo pipefail
shopt -s inherit_errexit nullglob

SOURCE_DIR=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
STP_BUILD_DIR=$(realpath -m "${STP_BUILD_DIR:-$SOURCE_DIR/build}")
export STP_BUILD_DIR LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "error: $*" >&2
	exit 1
}

# Whether this runs under ./run vm.
in_guest() {
	[[ -e /etc/stp-guest ]]
}

# wait_until COMMAND...: repeats the command until it succeeds, for 20 seconds, or 60 in a guest.
wait_until() {
	local deadline=$((SECONDS + 20)) pause=0.01

	! in_guest || deadline=$((SECONDS + 60)) pause=0.1

	until "$@"; do
		((SECONDS < deadline)) || die "gave up waiting for: $*"
		sleep "$pause"
	done
}

# in_turn NAME COMMAND...: commands of ./run that are under way together take turns at this.
in_turn() {
	mkdir -p "$STP_BUILD_DIR/locks"
	(
		flock 9
		"${@:2}" 9>&-
	) 9>"$STP_BUILD_DIR/locks/$1"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) || die "$* failed:"$'\n'"$output"
}
