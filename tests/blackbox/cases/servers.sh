# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The counters with Debian's node_exporter and ibsim, which scripts/test.sh unpacks.

METRICS_PORT=9100
CONSOLE_MARKS=0

# No MAD crosses this port of the switch, so it counts only what the case sets.
QUIET_PORT=7:4

servers_cases() {
	PACE=slow test_case servers/node-exporter node_exporter
	PACE=slow test_case servers/harvest/totals harvest_totals
	PACE=slow test_case servers/harvest/silence harvest_silence
}

stage_servers() {
	cp "$STP_BUILD_DIR"/servers/usr/{bin/{ibsim,prometheus-node-exporter},lib/*/umad2sim/*.so} \
		"$STAGE_DIR/tools"
}

expect_scrape() {
	local bytes

	on alone curl -sS --noproxy '*' "http://127.0.0.1:$METRICS_PORT/metrics" >metrics.log
	expect_line metrics.log '^node_scrape_collector_success\{collector="infiniband"\} 1$'
	bytes=$(awk '/^node_infiniband_port_data_transmitted_bytes_total\{device="stp0",port="1"\}/ {
		printf "%.0f\n", $2 }' metrics.log)
	expect "the exported bytes" "$bytes" = $((4 * $(figure alone port_xmit_data)))
}

node_exporter() {
	stage_servers
	use_path local
	start exporter on alone prometheus-node-exporter --web.listen-address="127.0.0.1:$METRICS_PORT" \
		--collector.disable-defaults --collector.infiniband --path.sysfs="$(on alone stpctl sysfs)"
	await exporter is_listening alone tcp $METRICS_PORT
	expect_scrape
	write_mebibytes 64
	expect_scrape
	write_mebibytes 64
	expect_scrape
}

# console COMMAND: gives ibsim a command, and waits until it has been carried out.
console() {
	local mark=mark-$((++CONSOLE_MARKS))-done

	printf '%s\n#%s\n' "$1" "$mark" >&"$CONSOLE"
	await_line ibsim "$mark"
}

# in_fabric COMMAND...
in_fabric() {
	on alone env SIM_HOST=Switch1 LD_PRELOAD="$STAGE_DIR/tools/libumad2sim.so" "$@"
}

run_ibsim() {
	on alone stdbuf -oL ibsim -s fabric.net <console
}

start_fabric() {
	stage_servers
	prepare_path local
	cat >fabric.net <<-END
		Switch 8 "Switch1"
		[1] "Hca1"[1]
		[4] "Hca2"[1]

		Hca 1 "Hca1"
		[1] "Switch1"[1]

		Hca 1 "Hca2"
		[1] "Switch1"[4]
	END
	mkfifo console
	exec {CONSOLE}<>console
	start ibsim run_ibsim
	console 'Baselid "Switch1"[0] 7'
	start harvest in_fabric stpctl harvest --interval 0.02 --json $QUIET_PORT
	await harvest figure_is 0 alone port_xmit_data --harvested $QUIET_PORT 2>/dev/null
}

# set_data VALUE TOTAL: sets the narrow counter, and waits for the total that must follow.
set_data() {
	console "PerformanceSet \"Switch1\"[4] PortCounters.PortXmitData=$1"
	await harvest figure_is "$2" alone port_xmit_data --harvested $QUIET_PORT
}

expect_hardware() {
	in_fabric perfquery 7 4 >hardware.log
	expect_line hardware.log "^PortXmitData:\.*$1$"
}

stop_harvest() {
	kill -TERM "$(pgrep -x stpctl)"
	finish harvest
}

harvest_totals() {
	start_fabric
	set_data 2000000000 2000000000
	expect_hardware 2000000000
	set_data 3000000000 3000000000
	expect_hardware 0
	set_data 4000000000 7000000000
	set_data 5 7000000005
	expect_complaint 'being harvested already' in_fabric stpctl harvest $QUIET_PORT

	expect_pma alone PortXmitData "$NARROW_FULL" -r 7 4
	expect_pma alone PortXmitData 0 7 4
	expect_pma alone PortXmitData 7000000005 -x 7 4
	expect_hardware 5
	stop_harvest
	expect_line harvest.log '"port_xmit_data":7000000005,.*"lost":\[\]'

	# A later harvest goes on from there, at the pace that the link's rate asks for.
	start harvest in_fabric stpctl harvest --json $QUIET_PORT
	set_data "$NARROW_FULL" $((7000000000 + NARROW_FULL))
	stop_harvest
	expect_line harvest.log 'port_xmit_data was found saturated'
	expect_line harvest.log '"lost":\["port_xmit_data"\]'
}

harvest_silence() {
	start_fabric
	set_data 3000000000 3000000000
	console 'Error "Switch1" 100'
	await_line harvest 'LID 7 port 4 does not answer'
	wait_until is_reported_silent
	expect_pma alone PortXmitData 3000000000 -x 7 4
	console 'Error "Switch1" 0'
	await_line harvest 'answers again'
	set_data 7 3000000007
}

is_reported_silent() {
	on alone stpctl counters --harvested $QUIET_PORT --json |
		jq -e '(.answering | not) and .entries[0].counters.port_xmit_data == 3000000000' >/dev/null
}
