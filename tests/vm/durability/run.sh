#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: run.sh SERIES
# Kills a guest while both hosts write records to ext4, and looks in the disk image for every record
# whose FLUSH had completed. STP_KILLS gives the number of guests, and STP_FIRST_KILL that of the first.
# shellcheck source=../../../scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"
. "$SOURCE_DIR/scripts/lib/kernel.sh"

WRITERS=(user kernel)
PATH=$PATH:/usr/sbin:/sbin

# last_flushed WRITER
last_flushed() {
	awk -v writer="$1" '$1 == writer && $2 == "flushed" { last = $3 } END { print last + 0 }' "$work/log"
}

# have_flushed COUNT
have_flushed() {
	local writer

	for writer in "${WRITERS[@]}"; do
		(($(last_flushed "$writer") >= $1)) || return
	done
}

# kill_in_mid_stream mapped|unmapped
kill_in_mid_stream() {
	local enough=$((40 + RANDOM % 40)) runner

	: >"$work/log"
	STP_VM_BUILD=off STP_VM_SECONDS=180 "$SOURCE_DIR/scripts/vm.sh" --kernel "$series" --disk "$work/disk" \
		"$SOURCE_DIR/tests/vm/durability/guest.sh" "$1" >>"$work/log" 2>&1 &
	runner=$!
	until have_flushed "$enough"; do
		[[ -e /proc/$runner ]] || die "the guest ended by itself: $(grep -v ' flushed ' "$work/log")"
		sleep 0.1
	done
	kill -KILL "$(<"$work/disk.pid")"
	wait "$runner" || true
	rm "$work/disk.pid"
	! grep -E "$KERNEL_COMPLAINTS" "$STP_BUILD_DIR/console-$series.log" || die "the kernel complained"
	! grep '^record-stream:' "$work/log" || die "a writer failed"
}

check_disk() {
	local writer last

	# This replays the journal, as mounting would, and repairs nothing.
	quietly e2fsck -y -E journal_only "$work/disk"
	for writer in "${WRITERS[@]}"; do
		last=$(last_flushed "$writer")
		debugfs -R "cat /$writer" "$work/disk" >"$work/$writer" 2>/dev/null
		"$STP_BUILD_DIR/tests/record-stream" verify "$work/$writer" "$last"
		printf '  %s host: %d records' "$writer" "$last"
	done
	echo
}

series=${1:?usage: run.sh SERIES}
install_packages e2fsprogs
work=$(mktemp -d)
trap '[[ ! -s $work/disk.pid ]] || kill "$(<"$work/disk.pid")"; rm -rf "$work"' EXIT

for ((trial = ${STP_FIRST_KILL:-1}, left = ${STP_KILLS:-1}; left; trial++, left--)); do
	((trial % 2)) && way=mapped || way=unmapped
	rm -f "$work/disk"
	quietly mkfs.ext4 -b 4096 "$work/disk" 32M
	kill_in_mid_stream "$way"
	printf 'durability/%d/%s' "$trial" "$way"
	check_disk
done
