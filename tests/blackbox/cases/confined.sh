# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads the settings of a path
# The device in a tight container: no process_vm_*, no io_uring and no /dev/shm.

confined_cases() {
	test_case confined/local in_confinement local-copy
	test_case confined/loopback in_confinement loopback
	test_case confined/no-getrandom without_getrandom
}

empty_dev() {
	mkdir dev
	touch dev/null
	mount -n --bind /dev/null dev/null
	ln -s /proc/self/fd dev/fd
	mount -n --rbind dev /dev
	[[ ! -e /dev/shm ]] || die "/dev/shm is still there"
}

in_confinement() {
	empty_dev
	prepare_path "$1"
	DEVICE_PREFIX=(refuse-process-vm)
	hold_devices
	expect_line "/proc/$(device_status "$SERVER" .pid)/status" '^Seccomp:\s+2'
	run_scenario sizes
	expect_carried "$(bytes_moved)"
	expect_long_message_method
	ping_over_cm 127.0.0.1 127.0.0.1 10
	has_counted PortXmitData -x
	SCENARIO_PROGRAM=dv-test
	run_scenario "$(dv-test -l regions | head -n 1)"
}

without_getrandom() {
	prepare_path loopback
	DEVICE_PREFIX=(refuse-getrandom)
	hold_devices
	run_scenario immediate_data
	run_cm_example ucmatose

	mount -n --bind /dev/null /dev/urandom
	expect_complaint 'getrandom.. is refused .Operation not permitted' with_device alone ibv_devinfo
	DEVICE_OPTIONS=(--isolated)
	expect_complaint 'cannot get random numbers from getrandom' with_device alone true
}
