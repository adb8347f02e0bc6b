#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Measures STP beside its peers, in short interleaved runs, and prints the table.
# shellcheck source=../scripts/lib/common.sh
. "$(dirname "$0")/../scripts/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/sandbox.sh"

usage() {
	cat <<'END'
usage: ./run bench [--pairs N] [--json FILE] [--sizes SVG | --threshold | --costs | --native | --emulated] [PATTERN]

  --pairs N    runs of STP and of its peer for each row (7)
  --json FILE  also write every sample there
  --sizes SVG  instead, measure each size up to 8 MiB beside half that size, and draw them in this file
  --threshold  instead, compare each size sent as a long message (ours) and as a short one (peer)
  --costs      instead, count the context switches and system calls of the service rows; needs root
  --native     only the rows of the user host
  --emulated   only the rows of the kernel device, beside rxe in a guest on each kernel
  PATTERN      only the rows whose names match this extended regular expression
END
}

print_table() {
	local heading fields last_heading=

	jq -r --unbuffered -L "$SOURCE_DIR/perf" 'include "report"; table_fields' |
		while IFS=$'\t' read -ra fields; do
			heading=${fields[0]}
			[[ $heading == "$last_heading" ]] ||
				printf '\n%s\n%-34s %-6s %8s %6s %8s %6s %6s %6s %8s %8s  %s\n' "$heading" \
					row unit ours spread peer spread ratio spread near far 'the peer is'
			printf '%-34s %-6s %8.3f %5.0f%% %8.3f %5.0f%% %6.2f %5.0f%% %8s %8s  %s\n' "${fields[@]:1}"
			last_heading=$heading
		done
}

# write_json FILE
write_json() {
	jq -s --arg kernel "$(uname -r)" --argjson pairs "$pairs" \
		--arg cpu "$(sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo)" \
		'$ARGS.named + {rows: .}' "$rows" >"$1"
}

# has_guest_rows SERIES: whether any matches the pattern.
has_guest_rows() (
	# shellcheck disable=SC2317 # the table calls it
	row() { [[ ! $2/$1 =~ $pattern ]] || exit 0; }
	# shellcheck source=/dev/null
	. "$SOURCE_DIR/perf/rows.sh"
	guest_rows "$1"
	exit 1
)

# A guest has one stream for both the samples and the complaints.
sample_in_guest() {
	local line

	"$SOURCE_DIR/scripts/vm.sh" --kernel "$1" --no-debug "$SOURCE_DIR/perf/guest.sh" \
		"$pairs" "$pattern" "$1" | while IFS= read -r line; do
		if [[ $line == '{'* ]]; then echo "$line"; else echo "$line" >&2; fi
	done
}

sample_all() {
	local series

	[[ -z $table ]] || "${SANDBOX[@]}" "$SOURCE_DIR/perf/sample.sh" "$table" "$pairs" "$pattern"
	for series in "${kernels[@]}"; do
		! has_guest_rows "$series" || sample_in_guest "$series"
	done
}

kernels=(6.1 6.12 newest)
table=standard pairs=7 json='' svg='' pattern=.
while (($#)); do
	case $1 in
	--pairs) pairs=${2:?--pairs needs a number} && shift ;;
	--json) json=${2:?--json needs a file} && shift ;;
	--sizes) table=sizes kernels=() svg=${2:?--sizes needs a file} && shift ;;
	--threshold) table=threshold kernels=() ;;
	--costs) table=costs kernels=() && { ((EUID == 0)) || die "--costs needs root"; } ;;
	--native) kernels=() ;;
	--emulated) table= ;;
	-h | --help) usage && exit ;;
	-*) usage >&2 && exit 2 ;;
	*) pattern=$1 ;;
	esac
	shift
done
[[ $pairs =~ ^[1-9][0-9]*$ ]] || die "--pairs takes a positive number, not $pairs"

require_sandbox
rows=$(mktemp)
trap 'rm -f "$rows" "$rows.json"' EXIT
sample_all | tee "$rows" | print_table
[[ -s $rows ]] || die "no row matches $pattern"
[[ -z $json ]] || write_json "$json"
[[ -z $svg ]] || { write_json "$rows.json" && "$SOURCE_DIR/perf/plot.sh" "$rows.json" "$svg"; }

cat <<END

Medians of $pairs interleaved pairs. The ratio is the median of ours / peer within each pair, and
a spread is (max - min) / median. A GB is 10^9 bytes and an MB 10^6; a latency is half a round trip.
Near and far give that ratio, and the number of pairs, for the pairs before and after which a cache
line passed between the two processors in under 100 ns, and for those where it took longer.
END
