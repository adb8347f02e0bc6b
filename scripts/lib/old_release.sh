# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Release 0.1.0, which speaks wire version 1, built from the repository's history.

OLD_RELEASE_COMMIT=3a02724c0723e75ea4d5c5c48dd8429590a970df
OLD_RELEASE_DIR=$STP_BUILD_DIR/release-0.1.0

# The programs end in build/bin there. Their speed does not matter, and that of the build does.
build_old_release() {
	mkdir -p "$OLD_RELEASE_DIR"
	git -C "$SOURCE_DIR" archive "$OLD_RELEASE_COMMIT" | tar -xC "$OLD_RELEASE_DIR" ||
		die "release 0.1.0 is built from git's history, so this must be a full clone"
	quietly cmake -S "$OLD_RELEASE_DIR" -B "$OLD_RELEASE_DIR/build" -G Ninja -DSTP_TESTS=OFF \
		-DCMAKE_BUILD_TYPE=Debug
	quietly cmake --build "$OLD_RELEASE_DIR/build" --parallel "$(nproc)"
}
