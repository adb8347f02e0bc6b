# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# The port's counters as perfquery, sysfs and stpctl give them.

PORT_DIR=/sys/class/infiniband/stp0/ports/1

# run_perfquery HOST [ARGUMENT...]: a guest's hosts see each other's devices.
run_perfquery() {
	operate "$1" perfquery ${DEVICE_OF[$1]:+-C "${DEVICE_OF[$1]}" -P 1} "${@:2}"
}

# pma HOST FIELD [PERFQUERY_ARGUMENT...]
pma() {
	run_perfquery "$1" "${@:3}" | sed -n "s/^$2:\.*//p" | grep .
}

# sysfs_counter HOST FOLDER/NAME
sysfs_counter() {
	if has_kernel_device "$1"; then
		cat "$IB_CLASS/${DEVICE_OF[$1]}/ports/1/$2"
	else
		with_device "$1" cat "$PORT_DIR/$2"
	fi
}

# figure HOST NAME [STPCTL_ARGUMENT...]. jq takes a second to start in a guest.
figure() {
	[[ $(on "$1" stpctl counters --json "${@:3}") =~ \"$2\":\ *([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# figure_is VALUE HOST NAME [STPCTL_ARGUMENT...]
figure_is() {
	[[ $(figure "${@:2}") == "$1" ]]
}

# expect_pma HOST FIELD VALUE [PERFQUERY_ARGUMENT...]
expect_pma() {
	expect "$2 in perfquery ${*:4}" "$(pma "$1" "$2" "${@:4}")" = "$3"
}

# expect_complaint MESSAGE COMMAND...: it ends with a status other than zero, and says so.
expect_complaint() {
	! "${@:2}" &>failure.log || die "${*:2} succeeded"
	expect_line failure.log "$1"
}

# write_mebibytes COUNT: from the client to the server, by RDMA WRITE. At least 5.
# perftest may fail to time the CPU's clock, and is then run again; so the total is in $WRITTEN.
write_mebibytes() {
	run_perftest ib_write_bw -F -s 1048576 -n "$1"
	WRITTEN=$((PERFTEST_ATTEMPTS * $1 << 20))
}

# spoil_a_packet: makes the server count one receive error.
spoil_a_packet() {
	on "$CLIENT" stray-packet corrupt "${IPV4_OF[$CLIENT]}" "${IPV4_OF[$SERVER]}" 1 0 0
	wait_until figure_is 1 "$SERVER" port_rcv_errors
}
