# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016,SC2034 # the harness reads the settings of a path
# The one provider binary under other releases of libibverbs and librdmacm.
. "$SOURCE_DIR/scripts/lib/rdma_core.sh"

libraries_cases() {
	local release

	for release in $(printf '%s\n' "${!RDMA_CORE_BUILDS[@]}" | sort); do
		PACE=slow test_case "libraries/$release" works_with_release "$release"
	done
	test_case libraries/unknown unknown_abi
}

# pair_of PROGRAM OPTION...: one of the release's own, which meet on TCP port 18515.
pair_of() {
	start server with_device "$SERVER" "$@"
	await server is_listening "$SERVER" tcp 18515
	with_device "$CLIENT" "$@" "${IPV4_OF[$SERVER]}"
	finish server
}

# relocate FOLDER. As conda would: its libraries hold a placeholder of 255 bytes for their prefix.
relocate() {
	find "$1/lib" -type f -name 'lib*.so*' -exec env "PREFIX=$1" perl -0777 -pi -e \
		's{/home/conda/[^\0]{200,242}placehold[a-z_]*([^\0]*)}{pack "a" . length $&, "$ENV{PREFIX}$1"}ge' {} +
}

works_with_release() {
	local root=$WORK_DIR/rdma-core scenario

	cp -R "$RDMA_CORE_DIR/$1" "$root"
	relocate "$root"
	chmod -R a+rX "$root"
	use_path veth
	DEVICE_PREFIX=("LD_LIBRARY_PATH=$root/lib")
	with_device "$SERVER" ldd "$STAGE_DIR/tools/verbs-test" >libraries
	expect_line libraries "$root/lib/libibverbs"

	# Its own programs: with the extended QP and CQ, events, an SRQ and rdma_cm.
	with_device "$SERVER" "$root/bin/ibv_devinfo" -v >devinfo
	expect_line devinfo '192.0.2.1, RoCE v2'
	pair_of "$root/bin/ibv_rc_pingpong" -g 0 -n 10 -s 1000000 --chk --new_send --ts
	pair_of "$root/bin/ibv_srq_pingpong" -g 0 -n 100 --chk --events
	start server with_device "$SERVER" "$root/bin/rping" -s -C 10 -V
	await server device_status "$SERVER" '.listeners[0]'
	with_device "$CLIENT" "$root/bin/rping" -c -a "${IPV4_OF[$SERVER]}" -C 10 -V
	finish server

	# Ours, for the verbs that those leave out.
	for scenario in built_sge_list built_inline_list cq_timestamps cq_resize parent_domain \
		iova_and_reregistration on_demand mistakes unsupported_verbs; do
		run_scenario "$scenario"
	done
	expect_counter udp_rx_bytes -gt 20000000
}

# make_future_library FOLDER: Debian's libibverbs, with a provider ABI that no release has.
make_future_library() {
	mkdir "$1"
	"$SOURCE_DIR/tests/blackbox/tools/renumber_abi.py" \
		"$(pkg-config --variable libdir libibverbs)/libibverbs.so.1" "$1/libibverbs.so.1" 87
}

unknown_abi() {
	prepare_path local
	make_future_library future
	DEVICE_PREFIX=("LD_LIBRARY_PATH=$PWD/future")
	with_device "$SERVER" ibv_devices >devices
	expect_line devices stp0
	start opener with_device "$SERVER" ibv_rc_pingpong
	finish opener 1
	expect "the count of messages" "$(grep -c '^stp: ' opener.log)" -eq 1
	expect_line opener.log '^stp: .*provider ABI 87.* knows only 34'
}
