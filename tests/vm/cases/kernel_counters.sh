# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# What only a kernel device's counters do.

kernel_counters_cases() {
	kernel_case counters/rights-and-kills kernel_counters
}

expect_refused_clears() {
	expect_complaint 'perf reset' on alone stp-run perfquery -R
	expect_complaint CAP_NET_ADMIN on alone stpctl remote-clear on
	expect 'the choice' "$(on alone stpctl remote-clear)" = off
}

kernel_counters() {
	local bytes

	use_path local
	start_idle_pair
	bytes=$(figure alone local_tx_bytes)
	expect 'the count of bytes' "$bytes" -gt 0
	signal_paused initiator-1 KILL
	signal_paused target-1 KILL
	wait_until nothing_is_pinned
	rdma statistic show link stp0/1 >statistic.log
	expect_line statistic.log " local_tx_bytes $bytes "

	expect_refused_clears
	on alone stp-run perfquery >perfquery.log
	expect_line perfquery.log "^PortXmitData:\.+$((bytes / 4))$"
	operate alone perfquery -R
	expect_pma alone PortXmitData 0
	views_agree alone PortXmitData port_xmit_data $((bytes / 4))
}
