#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: plot.sh JSON_FILE SVG_FILE
# Draws the rows of ./run bench --sizes.
set -euo pipefail

# points SETTING KIND: lines of a size, our median and the peer's.
points() {
	jq -r --arg start "$1/size-$2-" '.rows[] | select(.name | startswith($start))
		| "\(.name | ltrimstr($start)) \(.ours.median) \(.peer.median)"' "$json"
}

# panel SETTING KIND TITLE UNIT PEER
panel() {
	cat <<-END
		\$data << EOD
		$(points "$1" "$2")
		EOD
		set title "$3"
		set ylabel "$4"
		plot \$data using 1:2 with linespoints lc "#0057b8" lw 2 pt 7 ps 0.5 title "STP", \\
			\$data using 1:3 with linespoints lc "#d55e00" dt 2 lw 2 pt 5 ps 0.5 title "$5"
	END
}

json=${1:?usage: plot.sh JSON_FILE SVG_FILE}
gnuplot >"${2:?usage: plot.sh JSON_FILE SVG_FILE}" <<END
set terminal svg size 960,680 font "sans-serif,13" background "white"
set multiplot layout 2,2
set logscale xy
set xrange [2:8388608]
set xtics ("2" 2, "32" 32, "512" 512, "8K" 8192, "128K" 131072, "2M" 2097152)
set xlabel "bytes in a message"
set grid xtics ytics lc "#cccccc"
set key top left reverse Left
$(panel host bw 'ib\\_send\\_bw, shared memory' GB/s 'UCX posix,cma')
$(panel host lat 'ib\\_send\\_lat, shared memory' µs 'UCX posix,cma')
$(panel veth1500 bw 'ib\\_send\\_bw, UDP over veth, MTU 1500' GB/s 'UCX over TCP')
$(panel veth1500 lat 'ib\\_send\\_lat, UDP over veth, MTU 1500' µs 'UCX over TCP')
END
