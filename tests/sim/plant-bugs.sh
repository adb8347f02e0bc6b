#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Plants each bug of bugs/ in a copy of the source. The random programs must find it, and the seed
# that they print must fail again in the same way. Run ./run build first, for the packages.
# A patch with a "Found by:" line is for that test program instead.
# The one argument is a pattern for the names of the bugs.
# shellcheck source=../../scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

PROGRAM=build/tests/test_sim_random

build() {
	quietly cmake --build build --target "$1"
}

# first_failure LOG: the command that replays it, and what went wrong where.
first_failure() {
	grep -m 1 '^replay: ' "$1" && grep -m 1 -F '[   LINE   ]' "$1"
}

expect_found() {
	local seed name

	! "$PROGRAM" &>run.log || die "no program found $1"
	read -r _ seed _ name < <(grep -m 1 '^replay: ' run.log) || die "$1 gave no seed"
	! env "$seed" "$PROGRAM" "$name" &>replay.log || die "$seed did not fail again"
	[[ $(first_failure run.log) == "$(first_failure replay.log)" ]] ||
		die "$seed failed differently when it was replayed"
	printf '%-30s %-18s %s\n' "$1" "$seed" "$name"
}

# expect_found_by BUG PROGRAM
expect_found_by() {
	! "build/tests/$2" &>run.log || die "$2 did not find $1"
	printf '%-30s %s\n' "$1" "$(grep -m 1 '^ERROR: ' run.log)"
}

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
tar -C "$SOURCE_DIR" --exclude ./build --exclude ./.git -c . | tar -C "$copy" -x
cd "$copy"
quietly cmake -S . -B build -G Ninja -DSTP_TESTS=ON
build "${PROGRAM##*/}"
quietly "$PROGRAM"

for bug in tests/sim/bugs/*.patch; do
	[[ $bug =~ ${1:-} ]] || continue
	finder=$(sed -n 's/^Found by: //p' "$bug")
	quietly git apply "$bug"
	build "${finder:-${PROGRAM##*/}}"
	"expect_found${finder:+_by}" "$(basename "$bug" .patch)" "$finder"
	git apply --reverse "$bug"
done
