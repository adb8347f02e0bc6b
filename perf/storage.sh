# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# fio over NVMe-oF in a guest, against a disk that does nothing. A FABRIC is stp, rxe or tcp.
. "$SOURCE_DIR/scripts/lib/nvme.sh"

# use_fabric FABRIC: rxe holds the first namespace's UDP port for as long as it is loaded. So this
# takes rxe's hosts from the rows of perftest, which must have come first.
use_fabric() {
	local device

	for device in rxe{0..3} stp{2,3}; do
		[[ ! -e $IB_CLASS/$device ]] || rdma link delete "$device"
	done
	case $1 in
	stp) modprobe -r rdma_rxe ;;
	rxe) modprobe rdma_rxe ;;
	tcp) return ;;
	esac
	add_kernel_device "$SERVER" "${1}2" "$SERVER"
	add_kernel_device "$CLIENT" "${1}3" "$CLIENT"
}

# fio_figure FABRIC FILTER FIO_OPTION...: the filter is jq's, on the job's report.
fio_figure() {
	local transport=rdma SERVER=rxe-left CLIENT=rxe-right

	[[ $1 != tcp ]] || transport=tcp
	use_fabric "$1"
	modprobe null_blk
	load_nvme "$transport"
	serve_nvme "$transport" /dev/nullb0
	connect_nvme "$transport"
	fio --name=row --filename=/dev/nvme0n1 --ioengine=libaio --direct=1 --size=1G --time_based \
		--ramp_time=500ms --runtime=2 --output-format=json "${@:3}" | jq ".jobs[0] | $2"
	disconnect_nvme
	stop_nvme
}

# nvme_bandwidth FABRIC read|write: in MB/s (10^6 bytes).
nvme_bandwidth() {
	fio_figure "$1" ".$2.bw_bytes / 1e6" "--rw=$2" --bs=128K --iodepth=8
}

# nvme_latency FABRIC: the median of a whole read, in microseconds.
nvme_latency() {
	fio_figure "$1" '.read.lat_ns.percentile."50.000000" / 1e3' --rw=randread --bs=4K --lat_percentiles=1
}
