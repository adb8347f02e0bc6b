# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# stp-perf, checking every byte. No case looks at a speed.

perf_cases() {
	test_case perf/streams/local perf_streams local
	PACE=slow test_case perf/streams/veth-ipv6 perf_streams veth-ipv6
	test_case perf/latency/local perf_latency local
	PACE=slow test_case perf/latency/veth perf_latency veth
	test_case perf/usage perf_usage
}

# run_stp_perf SIZE COUNT OPTION...
run_stp_perf() {
	local command=(stp-perf --check --size "$1" --count "$2" "${@:3}")

	echo "${command[*]}"
	start server with_device "$SERVER" "${command[@]}"
	await_line server '^listening'
	run_client "${command[@]}" "$(server_address)"
	finish server
	expect_line client.log "^ +$1 +$2 +[0-9.]+ +[0-9.]+$"
}

perf_streams() {
	use_path "$1"
	run_stp_perf 61 1000 --inline send
	run_stp_perf 61 1000 --inline --builders --qps 3 write
	run_stp_perf 100001 200 --builders --qps 5 --idle-qps 100 send
	expect_line client.log '^[0-9]+ bytes for each idle QP'
	run_stp_perf 100001 200 --builders read
	run_stp_perf 3000001 5 long
	expect_carried $((2 * 200 * 100001 + 5 * 3000001))
	run_stp_perf 100001 200 --region write
	run_stp_perf 100001 200 --region read
	[[ $1 != local ]] || expect_counter mapped_bytes -eq $((2 * 201 * 100001))
}

perf_latency() {
	local operation

	use_path "$1"
	for operation in send write read long; do
		run_stp_perf 1001 30 --latency "$operation"
	done
	run_stp_perf 8 30 --latency --inline --region write
}

perf_usage() {
	use_path local
	expect_complaint "not '0'" stp-perf --size 0 send
	expect_complaint "not 'sned'" stp-perf sned
	expect_complaint 'is for send and write' stp-perf --inline read
	start server with_device alone stp-perf send
	await_line server '^listening'
	expect_complaint 'other options' with_device alone stp-perf write 127.0.0.1
}
