# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The GIDs that programs choose reach other hosts, and an address with no GID still works locally.

gids_cases() {
	test_case gids/choices/ipv4 choices_reach_other_host -6
	test_case gids/choices/ipv6 choices_reach_other_host -4
	test_case gids/unlisted/ipv6-loopback unlisted_address_works -6 ::1
	test_case gids/unlisted/ipv4-loopback unlisted_address_works -4 127.0.0.1
	test_case gids/unlisted/no-carrier unlisted_address_works -6 172.17.0.1
}

# use_container_hosts -4|-6: eth0 lacks that family. Each has a bridge with no carrier, as Docker
# leaves one, and a running link with only a link-local address.
use_container_hosts() {
	local host

	prepare_path veth
	for host in "${HOSTS[@]}"; do
		ip -n "$host" "$1" address flush dev eth0
		ip -n "$host" -batch - <<-END
			link add bridge0 type veth peer name unplugged
			address add 172.17.0.1/16 dev bridge0
			link set bridge0 up
			link add pod0 type veth peer name pod1
			link set pod1 addrgenmode none
			link set pod1 up
			link set pod0 addrgenmode none
			address add fe80::9/64 dev pod0 nodad
			link set pod0 up
		END
	done
}

choices_reach_other_host() {
	use_container_hosts "$1"
	hold_devices
	run_scenario usual_gids
	expect_carried "$(bytes_moved)"
}

# unlisted_address_works -4|-6 ADDRESS. Over UDP, both ends must agree on what stands in for it.
unlisted_address_works() {
	use_container_hosts "$1"
	CLIENT=$SERVER DEVICE_OPTIONS=(--path udp)
	hold_device "$SERVER"
	device_status "$SERVER" "all(.gids[]; .address != \"$2\")"
	ping_over_cm "$2" "$2" 3
	serve_cm udaddy -b "$2"
	run_client udaddy -s "$2"
	finish server
}
