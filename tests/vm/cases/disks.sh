# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The user host on a real file system that freezes or fails, which takes root.

disks_cases() {
	PACE=slow LIMIT=600 test_case disks/frozen-state state_folder_is_frozen
	test_case disks/failed-write-back write_back_fails
}

# mount_disk FOLDER: ext4, on a sparse file in a tmpfs of its own.
mount_disk() {
	! in_guest || modprobe -a loop crc32c_generic ext4
	mkdir backing "$1"
	mount -n -t tmpfs -o size=16m backing backing
	truncate -s 64M backing/disk
	mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard backing/disk
	mount -n -o loop backing/disk "$1"
	chmod 777 "$1"
}

unfreeze() {
	fsfreeze --unfreeze "$1" 2>/dev/null || true
}

# It is frozen before the folder exists, and again when that has a file.
state_folder_is_frozen() {
	mount_disk home
	XDG_STATE_HOME=$PWD/home
	at_exit unfreeze home
	fsfreeze --freeze home
	use_path local
	count_and_clear
	unfreeze home
	expect_all_stored

	fsfreeze --freeze home
	run_scenario immediate_data
	WORDS=$(figure alone port_xmit_data)
	SINCE_CLEAR=$(pma alone PortXmitData)
	survive_restarts
	unfreeze home
	expect_all_stored
}

write_back_fails() {
	mount_disk thin
	use_path local
	SCENARIO_PROGRAM=dv-test
	start_scenario the_owner_hears_of_a_failed_write_back_first
	await_pause target-1
	fill backing
	signal_paused target-1 USR1
	finish_scenario
}
