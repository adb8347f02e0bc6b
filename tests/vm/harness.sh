# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# What a guest changes in the black-box harness: its own list of cases, which may call any function
# of the black-box ones, and a look at the kernel after each.

GUEST_CASE_FILES=("$SOURCE_DIR"/tests/vm/cases/*.sh)
# Machine check, bad page, oops, warning and soft lockup.
BAD_TAINTS=$((1 << 4 | 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14))

is_sanitized() {
	[[ $(</proc/cmdline) == *kmemleak=on* ]]
}

DEFAULT_LIMIT=300
if is_sanitized; then
	DEFAULT_LIMIT=1500
	export STP_TEST_TIMEOUT=300
fi

declare_cases() {
	declare_cases_of "${GUEST_CASE_FILES[@]}"
}

# with_devices DEVICES COMMAND...: see paths.sh.
with_devices() {
	DEVICES=$1
	# With sanitizers, rxe can fall further behind than all of a QP's usual retries.
	[[ $1 != rxe-* ]] || ! is_sanitized || export STP_TEST_ACK_TIMEOUT=17
	"${@:2}"
}

# rounds FEW MANY: a loop's count; the second in a full run.
rounds() {
	[[ ${STP_VM_FULL-} ]] && echo "$2" || echo "$1"
}

pinned_pages() {
	local name value pinned=0

	while read -r name value; do
		case $name in
		nr_foll_pin_acquired) pinned=$((pinned + value)) ;;
		nr_foll_pin_released) pinned=$((pinned - value)) ;;
		esac
	done </proc/vmstat
	echo "$pinned"
}

nothing_is_pinned() {
	echo 1 >/proc/sys/vm/stat_refresh
	(($(pinned_pages) == 0))
}

no_device_is_left() {
	local devices=("$IB_CLASS"/*)

	((${#devices[@]} == 0)) && [[ ! -e /sys/class/net/eth0 ]]
}

module_is_unused() {
	[[ ! -e /sys/module/rdma_stp ]] || (($(</sys/module/rdma_stp/refcnt) == 0))
}

# The end of a sandbox deletes its namespaces, and with them its interfaces and devices.
check_aftermath() {
	wait_until no_device_is_left
	wait_until nothing_is_pinned
	wait_until module_is_unused
	((($(</proc/sys/kernel/tainted) & BAD_TAINTS) == 0)) || die "the kernel has complained"
}

for file in "${GUEST_CASE_FILES[@]}"; do
	# shellcheck source=/dev/null
	. "$file"
done
