# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The kernel's own storage clients and servers. All live in the first namespace, as NVMe must.

NVMET=/sys/kernel/config/nvmet
NVME_NAME=nqn.2014-08.org.example:stp
FOREVER=2147483647

storage_cases() {
	local path

	for path in veth local; do
		PACE=$(pace_of "$path" veth) test_case "storage/nvme/$path" nvme_over_fabrics "$path"
		PACE=$(pace_of "$path" veth) test_case "storage/nfs/$path" nfs_over_rdma "$path"
	done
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

serve_nvme() {
	local subsystem=$NVMET/subsystems/$NVME_NAME port=$NVMET/ports/1

	mkdir "$subsystem" "$subsystem/namespaces/1" "$port"
	at_exit rmdir "$port" "$subsystem/namespaces/1" "$subsystem"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo 1 >"$subsystem/namespaces/1/buffered_io"
	echo -n "$PWD/disk" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo rdma >"$port/addr_trtype"
	echo ipv4 >"$port/addr_adrfam"
	echo "${IPV4_OF[$SERVER]}" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems"
	at_exit rm "$port/subsystems/$NVME_NAME"
}

disconnect_nvme() {
	echo 1 >/sys/class/nvme/nvme0/delete_controller
}

nvme_over_fabrics() {
	modprobe -a configfs nvmet_rdma nvme_rdma
	mount -t configfs configfs /sys/kernel/config
	use_storage_path "$1"
	truncate -s "${MEBIBYTES}M" disk
	serve_nvme
	printf 'transport=rdma,traddr=%s,trsvcid=4420,host_traddr=%s,nqn=%s' \
		"${IPV4_OF[$SERVER]}" "${IPV4_OF[$CLIENT]}" "$NVME_NAME" >/dev/nvme-fabrics
	at_exit disconnect_nvme
	wait_until test -b /dev/nvme0n1
	write_and_read_back /dev/nvme0n1 disk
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

nfs_over_rdma() {
	modprobe -a nfsd nfsv4 rpcrdma
	use_storage_path "$1"
	mkdir exported mounted
	mount -t tmpfs exported exported
	serve_nfs
	mount -n --internal-only -t nfs4 "${IPV4_OF[$SERVER]}:/" mounted -o \
		"vers=4.2,soft,proto=rdma,port=20049,addr=${IPV4_OF[$SERVER]},clientaddr=${IPV4_OF[$CLIENT]}"
	at_exit umount -n --internal-only mounted
	write_and_read_back mounted/file exported/file
}
