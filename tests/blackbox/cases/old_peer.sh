# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# One host has release 0.1.0. The two agree on nothing, and so speak plain RoCEv2.
. "$SOURCE_DIR/scripts/lib/old_release.sh"

old_peer_cases() {
	local path

	for path in veth veth-ipv6 lossy; do
		PACE=slow test_case "old-peer/target/$path" meets_old_release left "$path"
		PACE=slow test_case "old-peer/initiator/$path" meets_old_release right "$path"
	done
}

# as_installed_on HOST COMMAND...: the command finds that host's release of the programs.
as_installed_on() {
	local DEVICE_PREFIX=()

	[[ $1 != "$OLD_HOST" ]] || DEVICE_PREFIX=("PATH=$WORK_DIR/old/bin:$PATH")
	"${@:2}"
}

# The audit of sentences and errno is of the present release alone.
run_across_releases() {
	local SCENARIO_LOG=

	echo "$1"
	as_installed_on "$SERVER" start_side target "$SERVER" 1 "$1"
	as_installed_on "$CLIENT" start_side initiator "$CLIENT" 1 "$1"
	finish_scenario
}

# meets_old_release OLD_HOST PATH
meets_old_release() {
	local OLD_HOST=$1 scenarios=(sizes scatter_gather overlapping_writes atomic_values) scenario host

	mkdir old
	cp -R "$OLD_RELEASE_DIR"/build/{bin,lib} old
	chmod -R a+rX old
	prepare_path "$2"
	for host in "${HOSTS[@]}"; do
		as_installed_on "$host" hold_device "$host"
	done
	[[ $2 == lossy ]] || scenarios+=(uc_messages ud_echo)
	for scenario in "${scenarios[@]}"; do
		run_across_releases "$scenario"
	done

	as_installed_on "$SERVER" serve_cm rping -s -a "$(server_address)" -C 10 -S 60000 -V
	as_installed_on "$CLIENT" run_client rping -c -a "$(server_address)" -C 10 -S 60000 -V -v
	finish server
	expect "the count of pings" "$(grep -c '^ping data: ' client.log)" -eq 10
	for host in "${HOSTS[@]}"; do
		expect "the count of scheduled connections on $host" \
			"$(as_installed_on "$host" device_counter "$host" scheduled_connections)" -eq 0
	done
	expect "whether the old stpctl knows of peers" \
		"$(as_installed_on "$OLD_HOST" device_status "$OLD_HOST" 'has("peers") | tostring')" = false
}
