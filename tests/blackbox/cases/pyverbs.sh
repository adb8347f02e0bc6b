# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# rdma-core's own Python tests as Debian ships them, less those for particular cards.

PYVERBS_TESTS=/usr/share/doc/rdma-core/tests

pyverbs_cases() {
	test_case pyverbs/local pyverbs_suite auto
	test_case pyverbs/udp pyverbs_suite udp
}

unpack_pyverbs_tests() {
	local packed
	cp -R "$PYVERBS_TESTS" tests
	rm tests/test_{mlx5,efa}*
	for packed in tests/*.gz; do
		gunzip "$packed"
	done
}

# The reasons for which a test may skip itself: what is out of scope, or the host lacks.
PYVERBS_EXCUSES='XRCD|[Dd]evice memory|dmabuf|CUDA|by root|huge pages|Importing a device'
PYVERBS_EXCUSES+='|Extended CQ is not supported' # said by the tests of tag matching

# run_pyverbs_tests LEAST_PASSES
run_pyverbs_tests() {
	local status=0

	# Python never frees its own memory.
	export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0
	with_device "$SERVER" /usr/bin/python3 tests/run_tests.py --dev stp0 \
		--gid "$(gid_index "$SERVER")" -v >python-output.log 2>python.log || status=$?
	cat python.log
	expect "the status of the tests" "$status" -eq 0
	expect "the count of passes" "$(grep -cE '(^|\.\.\. )ok$' python.log)" -ge "$1"
	expect "the count of rdma_cm tests" "$(grep -c '^test_rdmacm_.* ok$' python.log)" -eq 10
	expect "the list of other skips" \
		"$(grep -F '... skipped' python.log | grep -vE "$PYVERBS_EXCUSES")" = ''
}

# pyverbs_suite auto|udp: in strict mode, since one test wants an address with no GID refused.
pyverbs_suite() {
	prepare_path veth
	DEVICE_OPTIONS=(--strict --path "$1")
	hold_device "$SERVER"
	HOSTS=("$SERVER")
	unpack_pyverbs_tests
	run_pyverbs_tests 110
	if [[ $1 == udp ]]; then
		expect_counter local_tx_bytes -eq 0
		expect_counter udp_rx_bytes -gt 1000000
	else
		expect_counter local_rx_bytes -gt 1000000
	fi
}
