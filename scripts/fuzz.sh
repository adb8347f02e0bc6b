#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs libFuzzer on each target in turn, in a sandbox, starting from the stored corpus.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"
. "$SOURCE_DIR/scripts/lib/sandbox.sh"
. "$SOURCE_DIR/scripts/lib/fuzz.sh"

usage() {
	cat <<-END
		usage: ./run fuzz [--seconds N] [--keep] [TARGET...]

		  --seconds N   for each target (60)
		  --keep        afterwards, store the fewest inputs that reach the same code

		The targets are: $(fuzz_targets | xargs)
	END
}

# in_sandbox TARGET ARGUMENT...
in_sandbox() {
	"${SANDBOX[@]}" "$SOURCE_DIR/tests/fuzz/sandbox.sh" "$STP_BUILD_DIR/tests/fuzz_$1" \
		-max_len=512 -timeout=60 -artifact_prefix="$STP_BUILD_DIR/$1/" "${@:2}"
}

# as_line NAME FILE
as_line() {
	echo "$1 $(basenc --base16 --wrap 0 "$2")"
}

unpack_corpus() {
	local name hex

	mkdir -p "$STP_BUILD_DIR/$1/inputs"
	[[ -e $CORPUS_DIR/$1.txt ]] || return 0
	while read -r name hex; do
		basenc --base16 --decode <<<"$hex" >"$STP_BUILD_DIR/$1/inputs/stored-$name"
	done <"$CORPUS_DIR/$1.txt"
}

# Lines that are named, not numbered, once found a fault and always stay.
keep_corpus() {
	local fewest=$STP_BUILD_DIR/$1/fewest stored=$CORPUS_DIR/$1.txt named file number=0

	rm -rf "$fewest"
	mkdir "$fewest"
	quietly in_sandbox "$1" -set_cover_merge=1 -use_counters=0 "$fewest" "$STP_BUILD_DIR/$1/inputs"
	named=$(grep -sv '^[0-9]' "$stored" || true)
	{
		[[ -z $named ]] || echo "$named"
		for file in "$fewest"/*; do
			[[ ! -s $file ]] || as_line $((++number)) "$file"
		done
	} >"$stored"
}

fuzz() {
	local log=$STP_BUILD_DIR/$1/log TIMEFORMAT='      %0U s of user and %0S s of system time' found

	unpack_corpus "$1"
	echo "Fuzzing $1 for $seconds s; the log is $log"
	if time in_sandbox "$1" -max_total_time="$seconds" -len_control=20 \
		"$STP_BUILD_DIR/$1/inputs" &>"$log"; then
		echo "ok    $1: $(grep -a DONE "$log")"
		return
	fi
	grep -avE '^(#[0-9]|INFO|.NEW_FUNC)' "$log" | tail -n 60
	echo "FAIL  $1"
	found=$(sed -n 's/.*Test unit written to //p' "$log")
	[[ -z $found ]] || echo "Once it is fixed, add to $CORPUS_DIR/$1.txt: $(as_line NAME "$found")"
	return 1
}

seconds=60 keeps=false targets=()
while (($#)); do
	case $1 in
	--seconds)
		[[ ${2-} =~ ^[1-9][0-9]*$ ]] || die "--seconds takes a positive number"
		seconds=$2
		shift
		;;
	--keep) keeps=true ;;
	-h | --help) usage && exit ;;
	*)
		[[ -e $SOURCE_DIR/tests/fuzz/$1.c ]] || die "there is no target called $1"$'\n'"$(usage)"
		targets+=("$1")
		;;
	esac
	shift
done
((${#targets[@]})) || mapfile -t targets < <(fuzz_targets)

install_packages clang libclang-rt-dev llvm iproute2
require_sandbox
STP_BUILD_DIR+=/fuzz
configure -DCMAKE_C_COMPILER=clang -DSTP_SANITIZE=fuzzer-no-link,address,undefined
quietly cmake --build "$STP_BUILD_DIR" --target "${targets[@]/#/fuzz_}"

status=0
for target in "${targets[@]}"; do
	if ! fuzz "$target"; then
		status=1
	elif $keeps; then
		keep_corpus "$target"
	fi
done
exit "$status"
