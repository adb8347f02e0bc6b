# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What the benchmark compares.
#
#   row NAME SETTING UNIT OURS PEER
#
# SETTING is host, veth1500, veth9000, stock1500, [stock-]tbfMEGABITS or guest-SERIES. "stock" has
# the receive buffer that an untuned kernel allows.
# OURS and PEER are calls of functions in measure.sh, services.sh, costs.sh and storage.sh.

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
	row send-lat-8-inline host us "own_latency 8 --inline send" "ucx_latency tag_lat 8"
	row write-lat-8 host us "stp_latency write 8" process_vm_latency
	row long-bw-64M host GB/s "own_bandwidth 64M long" "ucx_bandwidth 64M"
	row region-write-bw-1M-ucx host GB/s "own_bandwidth 1M --region write" "ucx_bandwidth 1M ucp_put_bw"
	row region-write-bw-1M host GB/s "own_bandwidth 1M --region write" "memcpy_bandwidth 1M"
	row region-write-lat-8 host us "own_latency 8 --region write" "ucx_latency ucp_put_lat 8"
	row send-rate-8 host Mmsg/s "stp_rate send 8" "ucx_rate 8"
	row write-cpu-1M host s/GiB "cpu_seconds stp_bandwidth write 1M" "cpu_seconds ucx_bandwidth 1M"
	row write-placed-1M host % "placed_share stp_bandwidth write 1M" "fixed 100"
}

growth_rows() {
	local unit

	row busy-qps-1000 host Mmsg/s "busy_qps 1000" "busy_qps 1"
	row idle-qps-10000 host Mmsg/s "own_rate --idle-qps 10000 send" "own_rate send"
	row idle-qp-memory host B "idle_qp_bytes 10000" "fixed 2500"
	for unit in ms kB; do
		row "regions-100000-$unit" host "$unit" "registration_cost $unit 100000" \
			"registration_cost $unit 10000"
	done
	row launch host ms launch_time "fixed 30"
	row file-walk host ms "file_walk stp-run" file_walk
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
	row write-lat-8 "$1" us "stp_latency write 8" "stp_latency send 8"
	for verb in write send; do
		row "$verb-rate-8" "$1" Mmsg/s "stp_rate $verb 8" "ucx_rate 8"
	done
}

# load_rows SETTING: middling sizes, many QPs and loss, each beside STP at its best.
load_rows() {
	local verb size qps

	for size in 4K 16K; do
		for verb in write read send; do
			row "$verb-bw-$size" "$1" GB/s "stp_bandwidth $verb $size" "stp_bandwidth $verb 1M"
		done
	done
	row qps-64-1M "$1" GB/s "qps_bandwidth 64 1M" "qps_bandwidth 1 1M"
	for qps in 256 4096; do
		row "qps-$qps-4K" "$1" GB/s "qps_bandwidth $qps 4K" "qps_bandwidth 1 4K"
	done
	row ud-rate-8 "$1" Mmsg/s "datagram_rate UD" "datagram_rate RC"
	for size in 4K 1M; do
		row "write-bw-$size-loss" "$1" GB/s "with_loss 1 briefly stp_bandwidth write $size" \
			"with_loss 0 briefly stp_bandwidth write $size"
	done
	row write-bw-1M-checked "$1" GB/s "stp_bandwidth write 1M" "unchecked stp_bandwidth write 1M"
}

# bottleneck_rows SETTING
bottleneck_rows() {
	local control

	row send-bw-1M "$1" Mb/s "link_use stp" "link_use cubic"
	row loaded-p99 "$1" us stp_loaded_latency tcp_loaded_latency
	for control in cubic bbr; do
		row "$control-after-stp" "$1" Mb/s "link_use $control stp $control" "link_use $control"
		row "$control-before-stp" "$1" Mb/s "link_use $control $control stp" "link_use $control"
		row "stp-beside-$control" "$1" Mb/s "link_use stp stp $control" "link_use stp"
	done
}

# service_rows ROW SETTING: ROW is a function that takes a count of messages and then what `row` does.
service_rows() {
	local count operation size

	"$1" 20000 blocking-lat-64 "$2" us "blocking_latency verbs" "blocking_latency tcp"
	"$1" 20000 epoll-1 "$2" k/s "epoll_rate verbs 1 64" "epoll_rate tcp 1 64"
	for count in 30 1000; do
		"$1" 50000 "epoll-$count" "$2" k/s "epoll_rate verbs $count 512" "epoll_rate tcp $count 512"
	done
	"$1" 500 quiet-cpu "$2" us "quiet_cpu verbs" "quiet_cpu tcp"
	"$1" 1000 connections "$2" k/s stp_connections tcp_connections
	"$1" 20000 send-lat-8-p99 "$2" us "stp_p99 send 8" "ucx_p99 tag_lat 8"
	for operation in allreduce alltoall; do
		for size in 8 64K; do
			"$1" "$([[ $size == 8 ]] && echo 3000 || echo 300)" "mpi-$operation-$size" "$2" us "collective_time verbs $operation $size" \
				"collective_time tcp $operation $size"
		done
	done
}

speed_row() {
	row "${@:2}"
}

cost_row() {
	row "$2-switches" "$3" each "per_message context-switches $1 $5" \
		"per_message context-switches $1 $6"
	row "$2-calls" "$3" each "per_message raw_syscalls:sys_enter $1 $5" \
		"per_message raw_syscalls:sys_enter $1 $6"
}

# sharing_rows SETTING: beside a spinner, a fair share of the processor is a half.
sharing_rows() {
	row write-rate-8-busy "$1" Mmsg/s "beside_spinners stp_rate write 8" "stp_rate write 8"
	row send-rate-8-busy "$1" Mmsg/s "beside_spinners stp_rate send 8" "stp_rate send 8"
	row threads-4 "$1" Mmsg/s "thread_rate 4" "thread_rate 1"
}

costs_rows() {
	service_rows cost_row host
	service_rows cost_row veth1500
}

standard_rows() {
	host_rows
	growth_rows
	service_rows speed_row host
	sharing_rows host
	network_rows veth1500
	service_rows speed_row veth1500
	sharing_rows veth1500
	row write-cpu-1M veth1500 s/GiB "cpu_seconds stp_bandwidth write 1M" "cpu_seconds tcp_bandwidth"
	row write-bw-1M-stock veth1500 GB/s "with_stock_buffer stp_bandwidth write 1M" "stp_bandwidth write 1M"
	row write-placed-1M veth1500 % "placed_share stp_bandwidth write 1M" "fixed 100"
	row write-bw-1M-bound veth1500 GB/s "with_bound_emit stp_bandwidth write 1M" "stp_bandwidth write 1M"
	row idle-qp-memory veth1500 B "idle_qp_bytes 10000" "fixed 2500"
	row idle-peer-memory veth1500 B idle_peer_bytes "fixed 16000"
	row crowd-16 veth1500 GB/s "crowd_bandwidth 16" "crowd_bandwidth 1"
	load_rows veth1500
	load_rows stock1500
	network_rows veth9000
	bottleneck_rows tbf200
	bottleneck_rows stock-tbf200
}

# guest_rows SERIES: the kernel device beside rxe, and beside TCP under NVMe.
guest_rows() {
	local verb size peer

	for size in 64K 1M; do
		for verb in write read send; do
			row "$verb-bw-$size" "guest-$1" MB/s "guest_bandwidth $verb $size" \
				"rxe guest_bandwidth $verb $size"
		done
	done
	for verb in send write; do
		row "$verb-lat-8" "guest-$1" us "guest_latency $verb 8" "rxe guest_latency $verb 8"
	done
	for peer in rxe tcp; do
		for verb in read write; do
			row "nvme-$verb-128K-$peer" "guest-$1" MB/s "nvme_bandwidth stp $verb" \
				"nvme_bandwidth $peer $verb"
		done
		row "nvme-lat-4K-$peer" "guest-$1" us "nvme_latency stp" "nvme_latency $peer"
	done
}

# A ratio below 1 is a dip.
sizes_rows() {
	local setting verb size

	for setting in host veth1500; do
		for verb in write read send; do
			for ((size = 4; size <= 8 << 20; size *= 2)); do
				row "$verb-$size" "$setting" GB/s "briefly stp_bandwidth $verb $size" \
					"briefly stp_bandwidth $verb $((size / 2))"
			done
		done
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
