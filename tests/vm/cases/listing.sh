# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The rdma tool and libibverbs list the user host's device beside the kernel's.

listing_cases() {
	kernel_case rdma-tool/beside-kernel tool_lists_both_hosts
}

# listed_by COMMAND...: the devices that it names, in order.
listed_by() {
	on alone "$@" | grep -o 'stp[0-9]' | xargs
}

# The kernel has stp0, which the user host's hides, and stp7.
tool_lists_both_hosts() {
	local user=(stp-run --port 4792)

	use_path local
	ip -n alone link add eth1 type dummy
	nsenter --net=/run/netns/alone rdma link add stp7 type stp netdev eth1

	expect "the devices" "$(listed_by "${user[@]}" rdma dev)" = 'stp0 stp7'
	expect "those of verbs" "$(listed_by "${user[@]}" ibv_devices)" = 'stp0 stp7'
	on alone "${user[@]}" rdma resource >resource.log
	expect_line resource.log '^1000000000: stp0: pd 0 '
	expect_line resource.log '^[0-9]+: stp7: pd [1-9]'
	on alone "${user[@]}" rdma link >link.log
	expect_line link.log '^link stp0/1 state ACTIVE .* netdev eth0'
	expect_line link.log '^link stp7/1 state DOWN .* netdev eth1'
	expect "the kernel's own QPs" "$(listed_by "${user[@]}" rdma resource show qp)" = stp7
	expect "the chosen device and the other" "$(listed_by stp-run --netdev eth1 rdma dev)" = 'stp7 stp0'

	ip -n alone address add 198.51.100.1/24 dev eth1
	ip -n alone link set eth1 up
	user+=(--rails --netdev eth0 --netdev eth1)
	expect "the rails" "$(listed_by "${user[@]}" ibv_devices)" = 'stp0 stp1 stp7'
	expect "the nodes' devices" \
		"$(listed_by "${user[@]}" sh -c 'sort /sys/class/infiniband_verbs/*/ibdev')" = 'stp0 stp1 stp7'
	on alone "${user[@]}" perfquery -C stp1 >perfquery.log
	expect_line perfquery.log '^PortXmitData:\.+0$'
}
