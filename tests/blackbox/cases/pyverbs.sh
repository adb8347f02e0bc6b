# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016,SC2034 # the harness reads the settings of a path
# rdma-core's own Python tests as Debian ships them, less those for particular cards.
. "$SOURCE_DIR/scripts/lib/rdma_core.sh"

PYVERBS_ROOT=/
PYTHON=/usr/bin/python3

pyverbs_cases() {
	test_case pyverbs/local pyverbs_suite auto
	test_case pyverbs/udp pyverbs_suite udp
	newest_pyverbs_cases
}

newest_pyverbs_cases() {
	PACE=slow LIMIT=180 test_case pyverbs/newest/local newest_pyverbs_suite auto
	PACE=slow LIMIT=180 test_case pyverbs/newest/udp newest_pyverbs_suite udp
}

# A test for a particular card is named after its provider.
unpack_pyverbs_tests() {
	local provider

	cp -R "$PYVERBS_ROOT/usr/share/doc/rdma-core/tests" tests
	for provider in "$PYVERBS_ROOT"/usr/lib/*/libibverbs/lib*-rdmav*.so; do
		provider=${provider##*/lib}
		rm -f "tests/test_${provider%-rdmav*}"*
	done
	gunzip --recursive tests
}

# The reasons for which a test may skip itself, by the words of docs/verbs.md for what is lacking.
declare -A PYVERBS_SKIPS=(
	[XRC]='XRCD'
	['raw packet QPs']='by root|CAP_NET_RAW|Raw Packet QP|QP type 8'
	['device memory']='[Dd]evice memory'
	['dma-buf']='dmabuf|/dev/dri/|CUDA'
	['DMA handles']='DMA Handle'
	['tag matching']='Extended CQ is not supported'
	['importing a device']='Importing a device'
	['resizing an SRQ']='SRQ resize'
	['PTP clock']='No PHC'
	['confidential guest']='CC_DMA_BOUNCE'
	['huge pages']='[Hh]uge pages'
)
# More reasons, for a host that lacks more, as alternatives of a regular expression.
PYVERBS_EXCUSES='^$'

# The skips of python.log that the list of unsupported features does not account for.
undocumented_skips() {
	local feature excuses=$PYVERBS_EXCUSES unsupported

	unsupported=$(sed -n '/^## What is not supported/,/^## [^W]/p' "$SOURCE_DIR/docs/verbs.md")
	for feature in "${!PYVERBS_SKIPS[@]}"; do
		[[ $unsupported != *"$feature"* ]] || excuses+="|${PYVERBS_SKIPS[$feature]}"
	done
	grep -oE "(^|\.\.\. )skipped ['\"].*" python.log | grep -vE "$excuses"
}

# run_pyverbs_tests LEAST_PASSES
run_pyverbs_tests() {
	local status=0

	# Python never frees its own memory.
	export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0
	# Unless it is buffered, what a test prints comes between its name and its result.
	with_device "$SERVER" "$PYTHON" tests/run_tests.py --dev stp0 \
		--gid "$(gid_index "$SERVER")" -v --buffer >python-output.log 2>python.log || status=$?
	cat python.log
	expect "the status of the tests" "$status" -eq 0
	expect "the count of passes" "$(grep -cE '(^|\.\.\. )ok$' python.log)" -ge "$1"
	expect "the count of rdma_cm tests" "$(grep -c '^test_rdmacm_.* ok$' python.log)" -ge 10
	expect "the list of other skips" "$(undocumented_skips)" = ''
}

# pyverbs_suite auto|udp [LEAST_PASSES]: in strict mode, since one test wants an address with no GID refused.
pyverbs_suite() {
	prepare_path veth
	DEVICE_OPTIONS=(--strict --path "$1")
	hold_device "$SERVER"
	HOSTS=("$SERVER")
	unpack_pyverbs_tests
	run_pyverbs_tests "${2:-110}"
	if [[ $1 == udp ]]; then
		expect_counter local_tx_bytes -eq 0
		expect_counter udp_rx_bytes -gt 1000000
	else
		expect_counter local_rx_bytes -gt 1000000
	fi
}

# That Python needs its own C library, which the programs that the tests start must not get.
newest_pyverbs_suite() {
	local libraries

	PYVERBS_ROOT=$WORK_DIR/newest PYTHON=$WORK_DIR/newest/usr/bin/python
	cp -R "$NEWEST_PYVERBS_DIR" "$PYVERBS_ROOT"
	libraries=$(dirname "$PYVERBS_ROOT"/usr/lib/*/libc.so.6)
	printf '#!/bin/sh\nexec %s --library-path %s --argv0 "$0" %s "$@"\n' "$libraries"/ld-linux*.so.? \
		"$libraries:$libraries/libibverbs" "$PYVERBS_ROOT/usr/bin/python3" >"$PYTHON"
	chmod -R a+rX "$PYVERBS_ROOT"
	chmod a+x "$PYTHON"
	pyverbs_suite "$1" 140
}
