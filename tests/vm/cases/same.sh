# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The black-box cases of the user host, on the kernel device. Each keeps its name, behind kernel/.

KERNEL_PATHS=(local veth veth-ipv6 veth-jumbo lossy card)

# The rest are about stpd, stp-run or shared memory, or need more memory than a guest has.
SAME_CASES='^(features/(reliable|lossless|single)|threads)/(local|veth|lossy|card)$'
SAME_CASES+='|^features/port-events$|^stock/ib_send_bw-g/'
SAME_CASES+='|^stock/(ibv_\w+|ib_\w+|pingpongs|ib_send_bw-(UC|UD|srq|e)|ib_write_bw-q64)/(local|veth)$'
SAME_CASES+='|^faults/(\w+-(packet|header|opcode|response|qp|pkey|address)|unsupported-verbs|stopped-peer)$'
SAME_CASES+='|^faults/(killed|unreachable)-peer/(local|veth)$'
SAME_CASES+='|^cm/(api|\w+/(local|veth|veth-ipv6)|rping/(link-local|lossy)|ib_send_bw-R/\w+)$'
SAME_CASES+='|^cm/faults/((nobody-listens|killed-server|killed-client)/\w+|cut-link)$'
SAME_CASES+='|^counters/(gibibyte/local|capture/brief|multicast|discards/.*|link-downed|stpctl/(by-.*|watch))$'
SAME_CASES+='|^perfquery/|^direct/device$|^placement/(units/(local|veth|lossy)|example)$'
SAME_CASES+='|^regions/((use|rules)/(local|veth|lossy)|full-disk|stopped-peer)$'
SAME_CASES+='|^long/(verbs/(local|veth|lossy)|example)$|^stpcp/(files/.*|killed)$'
SAME_CASES+='|^inspect/(trace/(local|veth)$|filters|churn|capture/local|bind|limits)'
SAME_CASES+='|^explain/mistakes/(local|veth)$'
SAME_CASES+='|^injected/(\S+/(local|veth)|delay|outage|qp-error)$'

QUICK_SAME_CASES='^(features/(reliable/veth|lossless/veth|single/local|port-events)|threads/local'
QUICK_SAME_CASES+='|stock/ib_write_bw/veth|cm/(rping/veth|ucmatose/local|faults/killed-server/veth)'
QUICK_SAME_CASES+='|perfquery/options/remote|placement/units/local|regions/use/local|long/verbs/veth)$'

# kernel_case NAME FUNCTION [WORD...]: a case in which every host has the kernel device.
kernel_case() {
	test_case "kernel/$1" with_devices kernel "${@:2}"
}

borrow_black_box_cases() {
	local first=${#CASE_NAMES[@]} names name pace

	declare_cases_of features stock stock_modes faults cm cm_tools counters perfquery direct \
		placement regions long stpcp inspect injected explain
	names=("${CASE_NAMES[@]:first}")
	CASE_NAMES=("${CASE_NAMES[@]:0:first}")
	for name in "${names[@]}"; do
		[[ $name =~ $SAME_CASES ]] || continue
		[[ $name =~ $QUICK_SAME_CASES ]] && pace=quick || pace=slow
		PACE=$pace kernel_case "$name" "${CASE_COMMAND[$name]}"
	done
}

same_cases() {
	local path

	for path in "${KERNEL_PATHS[@]}"; do
		PACE=$(pace_of "$path" local veth) kernel_case "data/$path" data_suite "$path"
		[[ $path == lossy ]] ||
			PACE=$(pace_of "$path" veth) kernel_case "errors/$path" error_suite "$path"
	done
	kernel_case repair data_scenario psn_wrap lossy
	kernel_case strict refused_liberties
	PACE=slow kernel_case doctor kernel_doctor
	PACE=slow kernel_case explain/kernel-log explanations_in_the_kernel_log
	kernel_case pyverbs kernel_pyverbs
	PACE=slow kernel_case limits reachable_limits
	borrow_black_box_cases
}

# Making hosts takes seconds in a guest, so the scenarios of a suite share them.
data_suite() {
	local scenario moved=0

	use_path "$1"
	for scenario in $(verbs-test -l data); do
		echo "$scenario"
		run_scenario "$scenario"
		moved=$((moved + $(bytes_moved)))
	done
	expect_carried "$moved"
	expect_long_message_method
}

error_suite() {
	whole_suite errors "$1"
	expect_counter error_completions -gt 0
}

refused_liberties() {
	use_path local
	run_scenario liberties_refused
}

kernel_doctor() {
	use_path veth
	consult 0
	expect_line findings '^ok module: stp0 is a device of rdma_stp'
	expect_line findings '^ok provider: '
	consult 0 prlimit --memlock=1048576
	expect_line findings '^warn memlock: '
}

explanations_in_the_kernel_log() {
	local parameter=/sys/module/rdma_stp/parameters/explain

	use_path local
	SCENARIO_LOG='' run_scenario mistakes
	expect "the count of sentences" "$(dmesg | grep -c 'stp0: .*QP')" -eq 0
	at_exit sh -c "echo 0 >$parameter"
	echo 1 >"$parameter"
	SCENARIO_LOG='' run_scenario mistakes
	expect "the count of sentences" "$(dmesg | grep -c 'stp0: .*QP')" -gt 0
}

# A guest has no room for the most objects that a device can have.
reachable_limits() {
	local scenario

	use_path local
	for scenario in outstanding_reads queue_sizes largest_cq; do
		run_scenario "$scenario"
	done
}

# The tests look for a device's interface under its parent on the bus, and a software device has none.
kernel_pyverbs() {
	use_path veth
	unpack_pyverbs_tests
	sed -i "s|'/sys/class/infiniband/{}/device/net/'|'$WORK_DIR/{}-interfaces/'|" tests/base.py
	mkdir -p stp0-interfaces/eth0
	PYVERBS_EXCUSES+='|ODP'
	run_pyverbs_tests 97
	expect_counter local_rx_bytes -gt 1000000
}
