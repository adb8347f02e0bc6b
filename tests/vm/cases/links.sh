# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Unequal links, and VLANs.

links_cases() {
	kernel_case mtu/unequal-links connect_unequal_links left
	PACE=slow test_case interop/kernel-user/narrow-module with_devices kernel-user connect_unequal_links left
	test_case interop/kernel-user/wide-module with_devices kernel-user connect_unequal_links right
	kernel_case vlan over_a_vlan
}

ping_server() {
	ping_over_cm "$(server_address)" "$(server_address)" 3
}

# connect_unequal_links NARROW_HOST: the switch between them is narrower still.
connect_unequal_links() {
	use_jumbo_switch 1400
	ip -n "$1" link set eth0 mtu 1500
	add_devices
	hold_devices
	both_ways ping_server
}

# The VLAN is narrower than its port at one end.
over_a_vlan() {
	local host number=1 mac

	modprobe 8021q
	use_path veth-jumbo
	for host in "${HOSTS[@]}"; do
		IPV4_OF["$host"]=198.51.100.$number
		read -r _ _ mac _ < <(ip -n "${HOSTS[2 - number]}" -brief link show eth0)
		ip -n "$host" -batch - <<-END
			link add link eth0 name tagged mtu $((number == 1 ? 1500 : 9000)) up type vlan id 7
			address add ${IPV4_OF[$host]}/24 dev tagged
			neighbour add 198.51.100.$((3 - number)) lladdr $mac dev tagged
		END
		wait_until gid_index "$host" >/dev/null
		number=$((number + 1))
	done
	both_ways ping_server
	ip -n right link set tagged mtu 1500
	run_scenario psn_wrap
	INTERFACE=tagged expect_carried "$(bytes_moved)"
	expect_clean_exchange
}
