# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What the benchmark compares.
#
#   row NAME SETTING UNIT OURS PEER
#
# SETTING is host, veth1500, veth9000, tbfMEGABITS or guest-SERIES.
# OURS and PEER are calls of functions in measure.sh.

host_rows() {
	local verb size

	for size in 64K 1M; do
		for verb in write read send; do
			row "$verb-bw-$size" host GB/s "stp_bandwidth $verb $size" "ucx_bandwidth $size"
		done
	done
	row write-bw-1M-memcpy host GB/s "stp_bandwidth write 1M" "memcpy_bandwidth 1M"
	for verb in write read send; do
		row "$verb-bw-1M-no-process-vm" host GB/s "no_process_vm stp_bandwidth $verb 1M" \
			"no_process_vm ucx_bandwidth 1M"
	done
	row send-lat-8 host us "stp_latency send 8" "ucx_latency tag_lat 8"
	row write-lat-8 host us "stp_latency write 8" "ucx_latency ucp_put_lat 8"
	row region-write-bw-1M host GB/s "own_bandwidth 1M --region write" "memcpy_bandwidth 1M"
	row region-write-lat-8 host us "own_latency 8 --region write" "ucx_latency ucp_put_lat 8"
	row send-rate-8 host Mmsg/s "stp_rate send 8" "ucx_rate 8"
	row connections host k/s stp_connections tcp_connections
}

# network_rows SETTING
network_rows() {
	local verb

	for verb in write read send; do
		row "$verb-bw-1M" "$1" GB/s "stp_bandwidth $verb 1M" tcp_bandwidth
	done
	row write-bw-1M-ucx "$1" GB/s "stp_bandwidth write 1M" "ucx_bandwidth 1M"
	row write-bw-1M-plain "$1" GB/s "stp_bandwidth write 1M" "plain_roce stp_bandwidth write 1M"
	row send-lat-8 "$1" us "stp_latency send 8" "ucx_latency tag_lat 8"
}

# bottleneck_rows MEGABITS
bottleneck_rows() {
	local control

	row send-bw-1M "tbf$1" Mb/s "link_use stp" "link_use cubic"
	for control in cubic bbr; do
		row "$control-after-stp" "tbf$1" Mb/s "link_use $control stp $control" "link_use $control"
		row "$control-before-stp" "tbf$1" Mb/s "link_use $control $control stp" "link_use $control"
		row "stp-beside-$control" "tbf$1" Mb/s "link_use stp stp $control" "link_use stp"
	done
}

standard_rows() {
	host_rows
	network_rows veth1500
	row connections veth1500 k/s stp_connections tcp_connections
	row crowd-16 veth1500 GB/s "crowd_bandwidth 16" "crowd_bandwidth 1"
	row write-bw-1M-loss veth1500 GB/s "with_loss 1 stp_bandwidth write 1M" \
		"with_loss 0 stp_bandwidth write 1M"
	network_rows veth9000
	bottleneck_rows 200
}

# guest_rows SERIES: the kernel device beside rxe.
guest_rows() {
	local verb size

	for size in 64K 1M; do
		for verb in write read send; do
			row "$verb-bw-$size" "guest-$1" MB/s "guest_bandwidth $verb $size" \
				"rxe guest_bandwidth $verb $size"
		done
	done
	for verb in send write; do
		row "$verb-lat-8" "guest-$1" us "guest_latency $verb 8" "rxe guest_latency $verb 8"
	done
}

# threshold_row NAME SETTING UNIT MEASUREMENT: as a long message against as a short one.
threshold_row() {
	row "$1" "$2" "$3" "threshold 1K $4" "threshold 1M $4"
}

threshold_rows() {
	local sizes=(4K 8K 16K 32K 64K 128K) setting size

	for setting in host veth1500; do
		for size in "${sizes[@]}"; do
			threshold_row "write-bw-$size" "$setting" GB/s "stp_bandwidth write $size"
		done
		for size in "${sizes[@]}"; do
			threshold_row "send-lat-$size" "$setting" us "stp_latency send $size"
		done
	done
}
