# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The device on the hosts of a sandbox.

# What comes between the host and the command: wrappers or settings, then stp-run's options.
DEVICE_PREFIX=()
DEVICE_OPTIONS=()
# A host whose device is the kernel's, and so needs no stp-run.
KERNEL_HOST=

# with_device HOST COMMAND...
with_device() {
	if [[ $1 == "$KERNEL_HOST" ]]; then
		on "$@"
		return
	fi
	on "$1" env ${SANITIZER_RUNTIME:+"LD_PRELOAD=$SANITIZER_RUNTIME"} "${DEVICE_PREFIX[@]}" \
		stp-run "${DEVICE_OPTIONS[@]}" -- "${@:2}"
}

# Keeps the host's stpd, and so its counter totals, until the sandbox ends.
hold_device() {
	start "holder-$1" with_device "$1" sh -c 'echo holding; exec sleep 7200'
	await_line "holder-$1" '^holding'
}

# device_status HOST JQ_FILTER: fails if the filter gives null or false.
device_status() {
	with_device "$1" stpctl status --json | jq -er "$2"
}
