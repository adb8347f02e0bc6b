# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# Persistent regions.

regions_cases() {
	local path

	for path in local loopback lossy; do
		test_case "regions/use/$path" regions_in_use "$path"
	done
	for path in local veth; do
		test_case "regions/rules/$path" dv_suite region_rules "$path"
		test_case "regions/files/$path" dv_suite region_files "$path"
	done
	test_case regions/limit all_regions_can_be_made
	test_case regions/full-disk full_disk_is_an_error local
	test_case regions/stopped-peer stopped_copies_end_with_the_region
	test_case regions/cluster cluster_shares_a_log
}

# regions_in_use PATH: the region is mapped exactly where shared memory is the path.
regions_in_use() {
	dv_suite regions "$1"
	if [[ $1 == local* ]]; then
		expect_counter mapped_bytes -gt $((3 << 20))
	else
		expect_counter mapped_bytes -eq 0
	fi
	expect_counter durable_flushes -eq 2
}

all_regions_can_be_made() {
	use_path local
	SCENARIO_PROGRAM=dv-test
	run_scenario a_domain_takes_all_its_regions
}

# full_disk_is_an_error PATH
full_disk_is_an_error() {
	mkdir small
	mount -t tmpfs -o size=1m small small
	use_path "$1"
	SCENARIO_PROGRAM=dv-test
	run_scenario a_full_disk_refuses_the_region
	run_scenario a_disk_that_fills_later_is_an_error
}

stopped_copies_end_with_the_region() {
	use_path local
	SCENARIO_PROGRAM=dv-test
	run_scenario a_stopped_copy_does_not_outlast_its_region
}

# run_cluster ROUNDS: a keeper on the first host, and a member on each.
run_cluster() {
	local keeper=(with_device "${HOSTS[0]}" example-cluster) host

	start keeper "${keeper[@]}" keep "${IPV4_OF[${HOSTS[0]}]}" 7100 "${#HOSTS[@]}" .
	await_line keeper '^listening'
	for host in "${HOSTS[@]}"; do
		start "$host" with_device "$host" example-cluster join "${IPV4_OF[${HOSTS[0]}]}" 7100 "$host" "$1"
	done
	for host in "${HOSTS[@]}" keeper; do
		finish "$host"
	done
	for host in "${HOSTS[@]}"; do
		cmp "${HOSTS[0]}.log" "$host.log"
	done
}

# The barrier keeps the rounds apart, and the second run finds the first's records.
cluster_shares_a_log() {
	local number=1 host round

	HOSTS=(north east south west)
	add_switch switch
	for host in "${HOSTS[@]}"; do
		add_switched_host "$host" $((number++)) switch
	done
	hold_devices
	run_cluster 20
	cp north.log first
	sort -c -s -n -k 2,2 first
	for round in {0..19}; do
		printf "round $round: %s\n" "${HOSTS[@]}"
	done | sort | diff - <(sort first)

	run_cluster 1
	expect_line keeper.log '^the log has 84 records$'
	head -n 80 north.log | cmp - first
	expect_counter durable_flushes -eq 84
	expect_counter mapped_bytes -gt 0
}
