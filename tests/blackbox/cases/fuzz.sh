# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Each fuzzer's stored inputs, through the same code.
. "$SOURCE_DIR/scripts/lib/fuzz.sh"

fuzz_cases() {
	local target

	for target in $(fuzz_targets); do
		test_case "fuzz/$target" replay_corpus "$target"
	done
}

replay_corpus() {
	add_fuzzing_network
	"$STP_BUILD_DIR/tests/fuzz_$1" <"$CORPUS_DIR/$1.txt" &>replay.log
	expect_line replay.log "^replayed $(wc -l <"$CORPUS_DIR/$1.txt") inputs"
}
