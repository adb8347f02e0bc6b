# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Devices in a guest's kernel, ours and rxe, on the hosts of a sandbox. The kernel shows every device
# in every namespace, so each host gets a /dev/infiniband with only its own, as a container does.

IB_CLASS=/sys/class/infiniband
MOUNTS_DIR=/run/mounts
NOBODY=65534

# use_first_namespace HOST: before the host is added. rxe and NVMe work nowhere else.
use_first_namespace() {
	ip netns attach "$1" $$
}

# nodes_of DEVICE
nodes_of() {
	local node

	echo /dev/infiniband/rdma_cm
	for node in /sys/class/infiniband_{verbs,mad}/u*; do
		[[ $(<"$node/ibdev") != "$1" ]] || echo "/dev/infiniband/${node##*/}"
	done
}

make_mount_namespace() {
	local mounts=$MOUNTS_DIR/$1 mount_sysfs='mount -n -t sysfs sysfs /sys' nodes

	mapfile -t nodes < <(nodes_of "${DEVICE_OF[$1]}")
	[[ ! -e $mounts ]] || { umount "$mounts" && rm -r "$mounts.nodes"; }
	mkdir -p "$mounts.nodes"
	cp -a "${nodes[@]}" "$mounts.nodes"
	: >"$mounts"
	[[ ! /run/netns/$1 -ef /proc/self/ns/net ]] || mount_sysfs=true
	nsenter "--net=/run/netns/$1" unshare "--mount=$mounts" \
		sh -c "$mount_sysfs && mount -n --bind $mounts.nodes /dev/infiniband"
}

# add_kernel_device HOST NAME [INTERFACE]: the name is the driver's, and a number.
add_kernel_device() {
	nsenter "--net=/run/netns/$1" rdma link add "$2" type "${2%%[0-9]*}" netdev "${3:-eth0}"
	DEVICE_OF[$1]=$2
	make_mount_namespace "$1"
	ulimit -l unlimited
}

# in_namespaces_of HOST COMMAND...: with no privilege.
in_namespaces_of() {
	nsenter "--net=/run/netns/$1" "--mount=$MOUNTS_DIR/$1" "--wdns=$PWD" \
		--setuid "$NOBODY" --setgid "$NOBODY" "${@:2}"
}

# sysfs_gid ADDRESS: an IPv4 address, or one in 2001:db8::/112, as sysfs spells its GID.
sysfs_gid() {
	if [[ $1 == *:* ]]; then
		printf '2001:0db8:0000:0000:0000:0000:0000:%04x' "0x${1##*:}"
	else
		# shellcheck disable=SC2086 # one word for each byte
		printf '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x' ${1//./ }
	fi
}

# kernel_gid_index HOST ADDRESS: fails if the device has no such GID among its first 16.
kernel_gid_index() {
	local wanted index

	wanted=$(sysfs_gid "$2")
	for index in {0..15}; do
		if [[ $(<"$IB_CLASS/${DEVICE_OF[$1]}/ports/1/gids/$index") == "$wanted" ]]; then
			echo "$index"
			return
		fi
	done
	return 1
}

# kernel_counter DEVICE NAME: the kernel's CM keeps counters of its own.
kernel_counter() {
	local port=$IB_CLASS/$1/ports/1 files file value sum=0

	case $2 in
	cm_connections) files=("$port"/cm_{tx,rx}_msgs/rtu) ;;
	cm_retries) files=("$port"/cm_tx_retries/*) ;;
	*) files=("$port/hw_counters/$2") ;;
	esac
	for file in "${files[@]}"; do
		read -r value <"$file" || return
		sum=$((sum + value))
	done
	echo "$sum"
}

# introduce_neighbour HOST PEER: the kernel gives up on connecting a QP if finding the peer's
# Ethernet address takes a second, as it may under emulation.
# shellcheck disable=SC2153 # hosts.sh fills IPV6_OF
introduce_neighbour() {
	local mac

	read -r _ _ mac _ < <(ip -n "$2" -brief link show eth0)
	ip -n "$1" -batch - <<-END
		neighbour replace ${IPV4_OF[$2]} lladdr $mac dev eth0 nud permanent
		neighbour replace ${IPV6_OF[$2]} lladdr $mac dev eth0 nud permanent
	END
}

# raise_in_first_namespace HOST: an interface that has been down has lost its route and neighbour.
raise_in_first_namespace() {
	local number=${IPV4_OF[$1]##*.}

	ip -batch - <<-END
		link set $1 up
		neighbour replace 198.51.100.$((3 - number)) lladdr 02:00:00:00:00:0$((3 - number)) dev $1
		route replace 198.51.100.$((3 - number)) dev $1 table 10$number
	END
}

# add_hosts_in_first_namespace HOST HOST: each is one end of a veth, which is named after it.
# Rules make their packets cross it although both addresses are local.
add_hosts_in_first_namespace() {
	local number=0 host

	ip link add "$1" address 02:00:00:00:00:01 type veth peer "$2" address 02:00:00:00:00:02
	for host; do
		number=$((number + 1))
		use_first_namespace "$host"
		IPV4_OF["$host"]=198.51.100.$number
		echo 1 >"/proc/sys/net/ipv4/conf/$host/accept_local"
		ip -batch - <<-END
			address add 198.51.100.$number/24 dev $host
			rule add priority $number iif lo to 198.51.100.$((3 - number)) table 10$number
		END
		raise_in_first_namespace "$host"
	done
	ip -batch - <<-END
		rule add priority 100 table local
		rule delete priority 0
	END
}

# The rules would outlast the sandbox, and so would the veth.
remove_hosts_in_first_namespace() {
	ip -batch - <<-END
		rule add priority 0 table local
		rule delete priority 100
		rule delete priority 1
		rule delete priority 2
		link delete $1
	END
}
