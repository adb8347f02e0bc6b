# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The options of stp-run, and the kinds of program that it runs.

VALGRIND=(valgrind -q --error-exitcode=9 --leak-check=full --{show,errors-for}-leak-kinds=definite)

launch_cases() {
	test_case launch/forgiving liberties forgiven
	test_case launch/strict liberties refused --strict
	test_case launch/isolated isolated_jobs
	test_case launch/dlopen late_loading
	test_case launch/gdb under_gdb
	test_case launch/address-sanitizer with_sanitizer address fence own_fault_handlers children
	test_case launch/thread-sanitizer with_sanitizer thread fence one_qp
	test_case launch/valgrind/local valgrind_beside_native_peer
	PACE=slow LIMIT=180 test_case launch/valgrind/local-more under_valgrind local fence ud_echo windows
	PACE=slow LIMIT=180 test_case launch/valgrind/veth under_valgrind veth \
		uninitialised_destination fence ud_echo
}

# liberties forgiven|refused [OPTION]
liberties() {
	prepare_path veth
	DEVICE_OPTIONS=("${@:2}")
	run_scenario "liberties_$1"
}

# Each job runs a pair over UDP and reports on its device, while the others' are still there.
isolated_jobs() {
	local job jobs=(1 2 3 4) script

	use_path loopback
	DEVICE_OPTIONS+=(--isolated)
	# shellcheck disable=SC2016 # for the job's shell to expand
	script='verbs-test target "$0.socket" fence & stp-run verbs-test initiator "$0.socket" fence &&
		wait $! && stpctl status --json >"$0.json" && echo reported && exec sleep 600'
	for job in "${jobs[@]}"; do
		start "job-$job" with_device "$SERVER" sh -c "$script" "$job"
	done
	for job in "${jobs[@]}"; do
		await_line "job-$job" '^reported'
	done
	expect "the count of daemons" "$(jq .pid ./*.json | sort -u | wc -l)" -eq 4
	expect "the count of ports" "$(jq .udp_port ./*.json | sort -u | grep -cvx 4791)" -eq 4
	expect "each job's transfers" "$(jq .counters.scheduled_transfers ./*.json | sort -u)" = 2
	DEVICE_OPTIONS=()
	expect_counter udp_rx_packets -eq 0
}

late_loading() {
	prepare_path local
	with_device "$SERVER" late-verbs >late.log
	expect_line late.log '^opened stp0$'
}

# run_wrapped SCENARIO COMMAND...: both sides, each as the arguments of the command.
run_wrapped() {
	start target with_device "$SERVER" "${@:2}" target pair.socket "$1"
	start initiator with_device "$CLIENT" "${@:2}" initiator pair.socket "$1"
	finish initiator
	finish target
	expect_line initiator.log '^moved '
	expect_line target.log '^moved '
}

under_gdb() {
	use_path local
	run_wrapped fence env SHELL=/bin/sh gdb -batch -return-child-result -ex run --args verbs-test
}

# with_sanitizer NAME SCENARIO...: the program is sanitized and the device is not.
with_sanitizer() {
	local scenario

	use_path local
	# It cannot see the order that the rings of such a device keep.
	export TSAN_OPTIONS=report_bugs=0
	for scenario in "${@:2}"; do
		run_wrapped "$scenario" "verbs-test-$1"
	done
}

# under_valgrind PATH SCENARIO...
under_valgrind() {
	local scenario

	use_path "$1"
	for scenario in "${@:2}"; do
		run_wrapped "$scenario" "${VALGRIND[@]}" verbs-test
	done
}

# A peer at full speed would take its share of each long copy, which valgrind cannot see.
valgrind_beside_native_peer() {
	use_path local
	start target-1 with_device "$SERVER" "${VALGRIND[@]}" \
		verbs-test target pair-1.socket uninitialised_destination
	start_side initiator "$CLIENT" 1 uninitialised_destination
	finish_scenario
	expect_counter placed_bytes -gt 0
}
