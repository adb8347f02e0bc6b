# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Hosts inside a sandbox: named network namespaces, alone or joined by a veth called eth0.

declare -A IPV4_OF IPV6_OF

# A user namespace may have no second user to become, so there only the capabilities go.
if [[ $(</proc/self/uid_map) == *4294967295 ]]; then
	UNPRIVILEGED=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
else
	UNPRIVILEGED=(setpriv --bounding-set -all --inh-caps -all)
fi

# as_admin_on HOST COMMAND...
as_admin_on() {
	ip netns exec "$@"
}

# on HOST COMMAND...: runs the command there with no privilege.
on() {
	as_admin_on "$1" "${UNPRIVILEGED[@]}" "${@:2}"
}

add_host() {
	[[ -e /run/netns/$1 ]] || ip netns add "$1"
	ip -n "$1" link set lo up
	IPV4_OF[$1]=127.0.0.1
}

link_is_up() {
	[[ $(ip -n "$1" link show eth0) == *"state UP"* ]]
}

# bring_up_link HOST NUMBER. With no link-local address, nothing changes once the link is up.
bring_up_link() {
	IPV4_OF[$1]=192.0.2.$2
	IPV6_OF[$1]=2001:db8::$2
	ip -n "$1" -batch - <<-END
		link set eth0 addrgenmode none
		address add ${IPV4_OF[$1]}/24 dev eth0
		address add ${IPV6_OF[$1]}/64 dev eth0 nodad
		link set eth0 up
	END
}

# add_linked_hosts HOST HOST MTU
add_linked_hosts() {
	add_host "$1"
	add_host "$2"
	# The kernel reports the carrier up to a second late if both ends have the same index.
	ip -n "$1" link add eth0 index 11 mtu "$3" type veth \
		peer name eth0 index 12 mtu "$3" netns "$2"
	bring_up_link "$1" 1
	bring_up_link "$2" 2
	wait_until link_is_up "$1"
	wait_until link_is_up "$2"
}

# add_lone_link HOST: an eth0 that leads nowhere.
add_lone_link() {
	ip -n "$1" link add eth0 type dummy
	bring_up_link "$1" 1
}

# add_switch HOST: a host whose eth0 is a bridge.
add_switch() {
	add_host "$1"
	ip -n "$1" link add eth0 type bridge
	bring_up_link "$1" 254
}

# add_switched_host HOST NUMBER SWITCH
add_switched_host() {
	add_host "$1"
	ip -n "$1" link add eth0 index 11 type veth peer name "$1" index $((100 + $2)) netns "$3"
	ip -n "$3" link set "$1" master eth0 up
	bring_up_link "$1" "$2"
	wait_until link_is_up "$1"
	wait_until link_is_up "$3"
}

# is_listening HOST tcp|udp PORT
is_listening() {
	[[ -n $(as_admin_on "$1" ss -Hln "--$2" "sport = :$3") ]]
}
