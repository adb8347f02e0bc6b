# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Assertions, and the device's counters.

# expect WHAT ACTUAL OPERATOR EXPECTED: the operator is one of test(1), such as -ge or =.
expect() {
	test "$2" "$3" "$4" || die "$1 is '$2'; expected $3 '$4'"
}

# expect_line FILE PATTERN
expect_line() {
	grep -qE -- "$2" "$1" || die "no line of $1 matches: $2"
}

# counter NAME: its sum over the hosts of the path.
counter() {
	local host value sum=0

	for host in "${HOSTS[@]}"; do
		value=$(device_counter "$host" "$1") || die "$host has no counter $1"
		sum=$((sum + value))
	done
	echo "$sum"
}

# expect_counter NAME OPERATOR EXPECTED
expect_counter() {
	expect "$1" "$(counter "$1")" "$2" "$3"
}

# counter_is NAME VALUE
counter_is() {
	[[ $(counter "$1") == "$2" ]]
}

# counter_exceeds NAME VALUE
counter_exceeds() {
	(($(counter "$1") > $2))
}

show_counters() {
	local host

	for host in "${HOSTS[@]}"; do
		echo "--- counters on $host"
		if has_kernel_device "$host"; then
			(cd "$IB_CLASS/${DEVICE_OF[$host]}/ports/1/hw_counters" && grep -v '^0$' ./*) || true
		else
			device_status "$host" '.counters | with_entries(select(.value > 0))' || true
		fi
	done
}
