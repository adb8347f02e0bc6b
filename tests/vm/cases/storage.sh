# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The kernel's own storage clients and servers. All live in the first namespace, as NVMe must.
. "$SOURCE_DIR/scripts/lib/nvme.sh"

SCSI_TARGET=/sys/kernel/config/target
SRP_PORT=5555
FOREVER=2147483647

storage_cases() {
	local path

	for path in veth local; do
		PACE=$(pace_of "$path" veth) test_case "storage/nvme/$path" nvme_over_fabrics "$path"
		PACE=$(pace_of "$path" veth) test_case "storage/nfs/$path" nfs_over_rdma "$path"
	done
	PACE=slow test_case storage/nvme/vectors nvme_vectors
	PACE=slow test_case storage/nvme/upheavals nvme_upheavals
	PACE=slow test_case storage/nfs/upheavals nfs_upheavals
	PACE=slow test_case storage/srp scsi_over_rdma
}

# use_storage_path local|veth: the server is on stp0, and the client there too or on stp1.
use_storage_path() {
	PATH_NAME=$1 SERVER=left CLIENT=left HOSTS=(left)
	# It holds that namespace's UDP port for as long as it is loaded.
	[[ ! -e /sys/module/rdma_rxe ]] || rmmod rdma_rxe
	if [[ $1 == veth ]]; then
		add_hosts_in_first_namespace left right
		at_exit remove_hosts_in_first_namespace left
		CLIENT=right HOSTS+=(right)
		add_kernel_device left stp0 left
		add_kernel_device right stp1 right
	else
		use_first_namespace left
		add_lone_link left
		at_exit ip link delete eth0
		add_kernel_device left stp0
	fi
	make_original
}

# A period that is no multiple of a block's size makes every block different.
make_original() {
	local copies=() i

	MEBIBYTES=$(rounds 32 256)
	! is_sanitized || MEBIBYTES=$((MEBIBYTES / 4))
	head -c $(((1 << 20) + 13)) /dev/urandom >period
	for ((i = 0; i < MEBIBYTES; i++)); do
		copies+=(period)
	done
	cat "${copies[@]}" >original
	truncate -s "${MEBIBYTES}M" original
}

# write_and_read_back FILE BACKING_FILE: the start goes in small blocks, which travel inside commands.
write_and_read_back() {
	local dd=(dd status=none conv=notrunc) medium

	"${dd[@]}" if=original "of=$1" oflag=direct bs=4K count=256
	"${dd[@]}" if=original "of=$1" oflag=direct bs=1M skip=1 seek=1
	cmp original "$2"
	"${dd[@]}" "if=$1" iflag=direct bs=1M | cmp original -
	[[ $PATH_NAME == local ]] && medium=local || medium=udp
	expect_counter "${medium}_rx_bytes" -ge $((2 * MEBIBYTES << 20))
	expect_counter error_completions -eq 0
}

use_nvme() {
	load_nvme rdma
	use_storage_path "$1"
	truncate -s "${MEBIBYTES}M" disk
	at_exit stop_nvme
	serve_nvme rdma "$PWD/disk"
	at_exit disconnect_nvme
	connect_nvme rdma
}

nvme_over_fabrics() {
	use_nvme "$1"
	write_and_read_back /dev/nvme0n1 disk
}

# The count on each processor.
polls() {
	awk '$1 == "IRQ_POLL:" { print $2, $3 }' /proc/softirqs
}

# Each processor has a queue, whose CQ is polled where its vector interrupts.
nvme_vectors() {
	local processor before after polls busy=()

	use_nvme veth
	with_device "$CLIENT" ibv_devinfo -v >device.log
	expect_line device.log 'num_comp_vectors:\s+2$'
	for processor in 0 1; do
		read -ra before < <(polls)
		taskset -c "$processor" dd if=/dev/nvme0n1 of=/dev/null iflag=direct bs=4K count=200 status=none
		read -ra after < <(polls)
		polls=($((after[0] - before[0])) $((after[1] - before[1])))
		busy[processor]=$((polls[1] > polls[0]))
		expect "the count of polls on the queue's processor" "${polls[busy[processor]]}" -ge 100
		expect "that on the other" "${polls[! busy[processor]]}" -lt 50
	done
	expect "the second queue's processor" "${busy[1]}" -ne "${busy[0]}"
}

has_sent() {
	(($(link_bytes "$CLIENT" "$CLIENT") > $1))
}

# write_through FILE BACKING_FILE UPHEAVAL...: that comes while a slow link holds the writer up.
write_through() {
	local sent

	echo "${*:3}"
	dd if=/dev/zero "of=$2" bs=1M "count=$MEBIBYTES" conv=notrunc status=none
	sent=$(link_bytes "$CLIENT" "$CLIENT")
	tc qdisc add dev "$CLIENT" root tbf rate 8mbit burst 128kb limit 1mb
	start writer dd if=original "of=$1" oflag=direct bs=1M conv=notrunc,fsync status=none
	await writer has_sent $((sent + (1 << 20)))
	"${@:3}"
	tc qdisc delete dev "$CLIENT" root
	finish writer
	cmp original "$2"
	dd "if=$1" iflag=direct bs=1M status=none | cmp original -
}

# flap_link COMMAND...: it stays down until the command finds that the connection has failed.
flap_link() {
	ip link set "$SERVER" down
	wait_until "$@"
	raise_in_first_namespace "$SERVER"
}

replace_device() {
	rdma link delete "${DEVICE_OF[$1]}"
	rdma link add "${DEVICE_OF[$1]}" type stp netdev "$1"
	wait_until kernel_gid_index "$1" "${IPV4_OF[$1]}" >/dev/null
}

# write_back_under_pressure FILE BACKING_FILE: the machine has less room than the file takes.
write_back_under_pressure() {
	local available

	# The server needs memory of this same machine to take the pages, so they must not fill it.
	at_exit sysctl -q "vm.dirty_ratio=$(sysctl -n vm.dirty_ratio)"
	sysctl -q vm.dirty_bytes=$((8 << 20))
	dd if=/dev/zero "of=$2" bs=1M "count=$MEBIBYTES" conv=notrunc status=none
	mkdir hog
	mount -t tmpfs -o size=100% hog hog
	available=$(awk '$1 == "MemAvailable:" { print int($2 / 1024) }' /proc/meminfo)
	fallocate -l "$((available - 24))M" hog/memory
	dd if=original "of=$1" bs=1M conv=notrunc,fsync status=none
	umount hog
	cmp original "$2"
}

# nvmet does not listen again by itself, on any device.
replace_nvme_server() {
	replace_device "$SERVER"
	rm "$NVMET/ports/1/subsystems/$NVME_NAME"
	ln -s "$NVMET/subsystems/$NVME_NAME" "$NVMET/ports/1/subsystems"
}

# On 6.1 rdma_cm's ACK timeout is so long that NVMe's keep-alive expires before a QP gives up.
nvme_is_reconnecting() {
	[[ $(</sys/class/nvme/nvme0/state) == connecting ]]
}

# The kernel deletes a controller whose own device goes.
nvme_upheavals() {
	use_nvme veth
	write_through /dev/nvme0n1 disk flap_link nvme_is_reconnecting
	write_through /dev/nvme0n1 disk replace_nvme_server
	replace_device "$CLIENT"
	wait_until test ! -e /sys/class/nvme/nvme0
	connect_nvme rdma
	dd if=/dev/nvme0n1 iflag=direct bs=1M status=none | cmp original -
	write_back_under_pressure /dev/nvme0n1 disk
}

stop_nfs() {
	echo 0 >/proc/fs/nfsd/threads
}

# Filling the server's caches by hand does the work of exportfs and mountd.
serve_nfs() {
	local caches=/proc/net/rpc insecure_async_root=$((0x2 | 0x10 | 0x400 | 0x2000))

	mount -t nfsd nfsd /proc/fs/nfsd
	echo -3 >/proc/fs/nfsd/versions
	echo 10 >/proc/fs/nfsd/nfsv4gracetime
	echo 'rdma 20049' >/proc/fs/nfsd/portlist
	echo 2 >/proc/fs/nfsd/threads
	at_exit stop_nfs
	# It refuses if it knows of no client to wait for.
	echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace || true
	echo "nfsd ${IPV4_OF[$CLIENT]} $FOREVER client" >"$caches/auth.unix.ip/channel"
	echo "client $PWD/exported $FOREVER $insecure_async_root 0 0 0" >"$caches/nfsd.export/channel"
	printf '%s\n' "client 1 \\x00000000 $FOREVER $PWD/exported" >"$caches/nfsd.fh/channel"
}

# use_nfs PATH soft|hard
use_nfs() {
	modprobe -a nfsd nfsv4 rpcrdma
	use_storage_path "$1"
	mkdir exported mounted
	mount -t tmpfs exported exported
	serve_nfs
	mount -n --internal-only -t nfs4 "${IPV4_OF[$SERVER]}:/" mounted -o \
		"vers=4.2,$2,proto=rdma,port=20049,addr=${IPV4_OF[$SERVER]},clientaddr=${IPV4_OF[$CLIENT]}"
	at_exit umount -n --internal-only mounted
}

nfs_over_rdma() {
	use_nfs "$1" soft
	write_and_read_back mounted/file exported/file
}

nfs_upheavals() {
	use_nfs veth hard
	write_through {mounted,exported}/file flap_link counter_exceeds error_completions "$(counter error_completions)"
	write_through {mounted,exported}/file replace_device "$CLIENT"
	write_through {mounted,exported}/file replace_device "$SERVER"
	write_back_under_pressure {mounted,exported}/file
}

# serve_scsi PORT_GUID ADDRESS: over rdma_cm, srpt knows an initiator by the address that it has called.
serve_scsi() {
	local store=$SCSI_TARGET/core/fileio_0/disk group=$SCSI_TARGET/srpt/$1/$1

	mkdir -p "$store" "$group/lun/lun_0" "$group/acls/$2/lun_0"
	at_exit rmdir "$group"/{"acls/$2"{/lun_0,},lun/lun_0,} "${group%/*}" "$SCSI_TARGET/srpt" "$store" "${store%/*}"
	echo "fd_dev_name=$PWD/disk,fd_dev_size=$((MEBIBYTES << 20))" >"$store/control"
	echo 1 >"$store/enable"
	ln -s "$store" "$group/lun/lun_0/disk"
	ln -s "$group/lun/lun_0" "$group/acls/$2/lun_0/disk"
	at_exit rm "$group/acls/$2/lun_0/disk" "$group/lun/lun_0/disk"
	echo "$SRP_PORT" >"$SCSI_TARGET/srpt/discovery_auth/rdma_cm_port"
	echo 1 >"$group/enable"
}

log_out_of_scsi() {
	echo 1 | tee /sys/class/srp_remote_ports/*/delete >/dev/null
	wait_until test ! -b /dev/sda
	echo 0 >"$SCSI_TARGET/srpt/discovery_auth/rdma_cm_port"
}

scsi_over_rdma() {
	local service

	modprobe -a configfs sd_mod target_core_file ib_srpt ib_srp
	mount -t configfs configfs /sys/kernel/config
	use_storage_path veth
	truncate -s "${MEBIBYTES}M" disk
	serve_scsi "$(cut -d : -f 5- "$IB_CLASS/stp0/ports/1/gids/0")" "${IPV4_OF[$SERVER]}"
	service=$(</sys/module/ib_srpt/parameters/srpt_service_guid)
	printf 'id_ext=%s,ioc_guid=%s,src=%s,dest=%s:%s' "${service#0x}" "${service#0x}" \
		"${IPV4_OF[$CLIENT]}" "${IPV4_OF[$SERVER]}" "$SRP_PORT" >/sys/class/infiniband_srp/srp-stp1-1/add_target
	at_exit log_out_of_scsi
	wait_until test -b /dev/sda
	write_and_read_back /dev/sda disk
}
