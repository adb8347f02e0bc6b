#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: plot.sh JSON_FILE SVG_FILE
# Draws the rows of ./run bench --sizes.
set -euo pipefail

# points SETTING VERB: lines of a size and its median. The first row's peer is the smallest size.
points() {
	jq -r --arg start "$1/$2-" '[.rows[] | select(.name | startswith($start))
		| .size = (.name | ltrimstr($start) | tonumber)]
		| (.[0] // empty | "\(.size / 2) \(.peer.median)"), (.[] | "\(.size) \(.ours.median)")' "$json"
}

# panel SETTING TITLE
panel() {
	local verb

	for verb in write read send; do
		printf '$%s << EOD\n%s\nEOD\n' "$verb" "$(points "$1" "$verb")"
	done
	cat <<-END
		set title "$2"
		plot \$write with linespoints lc "#0057b8" lw 2 pt 7 ps 0.5 title "WRITE", \\
			\$read with linespoints lc "#d55e00" dt 2 lw 2 pt 5 ps 0.5 title "READ", \\
			\$send with linespoints lc "#009e73" dt 3 lw 2 pt 9 ps 0.5 title "SEND"
	END
}

json=${1:?usage: plot.sh JSON_FILE SVG_FILE}
gnuplot >"${2:?usage: plot.sh JSON_FILE SVG_FILE}" <<END
set terminal svg size 960,400 font "sans-serif,13" background "white"
set multiplot layout 1,2
set logscale xy
set xrange [2:8388608]
set xtics ("2" 2, "32" 32, "512" 512, "8K" 8192, "128K" 131072, "2M" 2097152)
set xlabel "bytes in a message"
set ylabel "GB/s"
set grid xtics ytics lc "#cccccc"
set key top left reverse Left
$(panel host 'Shared memory')
$(panel veth1500 'UDP over veth, MTU 1500')
END
