# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The device on the hosts of a sandbox.
. "$SOURCE_DIR/scripts/lib/kernel_devices.sh"

# What comes between the host and the command: wrappers or settings, then stp-run's options.
DEVICE_PREFIX=()
DEVICE_OPTIONS=()
# The name of each device that is the kernel's, by host. Those need nothing before the command.
declare -A DEVICE_OF

# What a stock kernel's net.core.rmem_max allows.
# shellcheck disable=SC2034 # the cases and the benchmark use it
STOCK_RECEIVE_BUFFER=425984

has_kernel_device() {
	[[ ${DEVICE_OF[$1]-} ]]
}

# with_device HOST COMMAND...
with_device() {
	if has_kernel_device "$1"; then
		in_namespaces_of "$1" ${DEVICE_OPTIONS[0]:+stp-run "${DEVICE_OPTIONS[@]}" --} "${@:2}"
		return
	fi
	on "$1" env ${SANITIZER_RUNTIME:+"LD_PRELOAD=$SANITIZER_RUNTIME"} "${DEVICE_PREFIX[@]}" \
		stp-run "${DEVICE_OPTIONS[@]}" -- "${@:2}"
}

# operate HOST COMMAND...: with the rights that changing the device takes, and with its umad.
operate() {
	if has_kernel_device "$1"; then
		as_admin_on "$1" stp-run -- "${@:2}"
	else
		with_device "$@"
	fi
}

# Keeps the host's stpd, and so its counter totals, until the sandbox ends.
hold_device() {
	! has_kernel_device "$1" || return 0
	start "holder-$1" with_device "$1" sh -c 'echo holding; exec sleep 7200'
	await_line "holder-$1" '^holding'
}

# device_status HOST JQ_FILTER: fails if the filter gives null or false.
device_status() {
	with_device "$1" stpctl status --json | jq -er "$2"
}

# device_counter HOST NAME. The totals come last in the JSON; jq takes a second to start in a guest.
device_counter() {
	local status

	if has_kernel_device "$1"; then
		kernel_counter "${DEVICE_OF[$1]}" "$2"
	else
		status=$(with_device "$1" stpctl status --json) &&
			[[ $status =~ .*\"$2\":\ *([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
	fi
}
