# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# NVMe over Fabrics in a guest, from $CLIENT to $SERVER. Both must be in the first namespace.

NVMET=/sys/kernel/config/nvmet
NVME_NAME=nqn.2014-08.org.example:stp

# load_nvme TRANSPORT
load_nvme() {
	modprobe -a configfs "nvmet_$1" "nvme_$1"
	[[ -d $NVMET ]] || mount -t configfs configfs /sys/kernel/config
}

# serve_nvme TRANSPORT FILE_OR_DEVICE
serve_nvme() {
	local subsystem=$NVMET/subsystems/$NVME_NAME port=$NVMET/ports/1

	mkdir "$subsystem" "$subsystem/namespaces/1" "$port"
	echo 1 >"$subsystem/attr_allow_any_host"
	[[ -b $2 ]] || echo 1 >"$subsystem/namespaces/1/buffered_io"
	echo -n "$2" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo "$1" >"$port/addr_trtype"
	echo ipv4 >"$port/addr_adrfam"
	echo "${IPV4_OF[$SERVER]}" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems"
}

stop_nvme() {
	rm -f "$NVMET/ports/1/subsystems/$NVME_NAME"
	rmdir "$NVMET/ports/1" "$NVMET/subsystems/$NVME_NAME"{/namespaces/1,}
}

# connect_nvme TRANSPORT: the disk is then /dev/nvme0n1.
connect_nvme() {
	printf 'transport=%s,traddr=%s,trsvcid=4420,host_traddr=%s,nqn=%s,reconnect_delay=1' \
		"$1" "${IPV4_OF[$SERVER]}" "${IPV4_OF[$CLIENT]}" "$NVME_NAME" >/dev/nvme-fabrics
	wait_until test -b /dev/nvme0n1
}

disconnect_nvme() {
	echo 1 >/sys/class/nvme/nvme0/delete_controller
}
