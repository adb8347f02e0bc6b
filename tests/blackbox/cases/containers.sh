# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Containers that share a network and nothing else, as in a pod; and gVisor.

containers_cases() {
	local path

	for path in local loopback; do
		test_case "containers/pod/$path" pod "$path"
	done
	test_case containers/sysfs sysfs_of_another_container
	test_case containers/sysfs-changes changes_reach_another_container
	test_case containers/guest guest_of_another_container
	test_case containers/read-only read_only_root
	test_case containers/first-ends first_container_ends
	test_case launch/deep-binding deep_binding
	LIMIT=180 test_case launch/gvisor in_gvisor
}

# From now on, each command gets new processes and scratch folders of its own. As in
# Docker, it may make no mount.
use_containers() {
	# shellcheck disable=SC2016 # the inner shell expands these
	UNPRIVILEGED=(unshare --mount --pid --ipc --uts --fork --kill-child --mount-proc sh -ec
		'for dir in /tmp /var/tmp /dev/shm; do mount -n -t tmpfs own $dir; done; exec "$@"'
		container refuse-mounts "${UNPRIVILEGED[@]}")
}

pod() {
	prepare_path "$1"
	use_containers
	hold_devices
	run_scenario immediate_data
	expect_carried "$(bytes_moved)"
	run_cm_example ucmatose
}

sysfs_of_another_container() {
	local device=/sys/class/infiniband/stp0

	prepare_path local
	use_containers
	hold_devices
	run_scenario immediate_data
	views_agree alone PortXmitPkts port_xmit_packets "$(counter local_tx_packets)"
	expect "the devices" "$(with_device alone ls "${device%/*}")" = stp0
	expect "the real path" "$(with_device alone env ASAN_OPTIONS=detect_leaks=0 python3 -I -c "if True:
		import ctypes
		realpath = ctypes.CDLL(None).realpath
		realpath.restype = ctypes.c_char_p
		print(realpath(b'$device/ports/..', ctypes.create_string_buffer(4096)).decode())")" = $device
	# shellcheck disable=SC2016 # the inner shell expands these
	expect "the name in the real directory" "$(with_device alone sh -c \
		'env -u LD_PRELOAD cat "$(stpctl sysfs)/class/infiniband/stp0/node_desc"')" = stp0
	expect "what lies above the device's files" "$(with_device alone sh -c \
		": >/tmp/own && ls ${device%/*}/../../../../../own")" != ''
}

# A program can read the new GID as soon as any has heard of it.
changes_reach_another_container() {
	local gids=/sys/class/infiniband/stp0/ports/1/gids

	prepare_path veth
	DEVICE_OPTIONS=(--netdev eth0)
	use_containers
	hold_device "$SERVER"
	start events with_device "$SERVER" ibv_asyncwatch
	await_line events 'async event FD'
	# shellcheck disable=SC2016 # the inner shell expands these
	start reader with_device "$SERVER" bash -ec 'read -r _ <"$0/0"; echo ready
		until grep -q GID_CHANGE "$1"; do :; done
		read -r gid <"$0/2"; echo "$gid"' "$gids" events.log
	await_line reader '^ready'
	ip -n "$SERVER" address add 198.51.100.1/24 dev eth0
	finish reader
	await_line reader ':ffff:c633:6401$'
}

# It gets no directory of root's, which the root of its container could climb out of.
guest_of_another_container() {
	prepare_for_guests local
	use_containers
	hold_devices
	start_users guest guest immediate_data
	finish_scenario
	expect "the owner of its files" \
		"$(as_user guest alone stat -c %u /sys/class/infiniband/stp0)" -ne 0
}

read_only_root() {
	prepare_path local
	UNPRIVILEGED=(unshare --mount sh -ec 'mount -n -t tmpfs -o ro none /tmp; exec "$@"' container
		"${UNPRIVILEGED[@]}")
	expect "the devices" "$(with_device alone ls /sys/class/infiniband)" = stp0
}

# The totals were in the first container's /dev/shm.
first_container_ends() {
	local before

	prepare_path loopback
	use_containers
	start first with_device alone sh -c 'echo holding; until [ -e over ]; do sleep 0.05; done'
	await_line first '^holding'
	run_scenario immediate_data
	start_flowing traffic_and_connects
	before=$(on alone stpctl status --json | jq -e .counters.udp_rx_bytes)
	: >over
	finish first
	wait_until has_successor alone 0 2
	expect_counter udp_rx_bytes -ge "$before"
	expect_traffic_to_go_on
	stop_flowing
}

# The way round that the documentation gives: libibverbs is loaded before the program asks for it.
deep_binding() {
	prepare_path local
	DEVICE_PREFIX=(LD_PRELOAD=libibverbs.so.1:librdmacm.so.1)
	with_device alone python3 -I - <<-'END'
		import ctypes, os
		count = ctypes.c_int()
		ctypes.CDLL('libibverbs.so.1', os.RTLD_DEEPBIND).ibv_get_device_list(ctypes.byref(count))
		assert count.value >= 1
		assert ctypes.CDLL('librdmacm.so.1', os.RTLD_DEEPBIND).rdma_create_event_channel()
	END
}

# It steers no datagrams, segments none, announces no addresses and gives a pipe no mode.
in_gvisor() {
	cat >job.sh <<-'END'
		pair() {
			stp-run --path "$1" verbs-test target /tmp/pair "$2" &
			stp-run --path "$1" verbs-test initiator /tmp/pair "$2"
			wait $!
		}
		stpctl doctor
		stp-run sleep 600 &
		for path in auto udp; do
			pair $path immediate_data
		done
		stp-run ucmatose &
		until stpctl status | grep -q LISTENER; do sleep 0.05; done
		stp-run ucmatose -s 127.0.0.1
		wait $!
		stpctl status --json
	END
	runsc --root "$PWD/runsc" --network=none --ignore-cgroups 'do' \
		env "PATH=$PATH" sh -e "$PWD/job.sh" >job.log 2>errors.log </dev/null
	tail -n 1 job.log |
		jq -e '.counters | .local_rx_bytes > 0 and .scheduled_transfers > 0 and .rx_malformed == 0'
}
