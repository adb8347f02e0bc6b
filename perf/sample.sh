#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck disable=SC2034 # the sourced files read these variables
# usage: sample.sh TABLE PAIRS PATTERN [SERIES]
# The first process of the benchmark's sandbox. Prints each row's samples as a line of JSON.
# shellcheck source=../scripts/lib/common.sh
. "$(dirname "$0")/../scripts/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/sandbox.sh"
. "$SOURCE_DIR/scripts/lib/hosts.sh"
. "$SOURCE_DIR/scripts/lib/jobs.sh"
. "$SOURCE_DIR/scripts/lib/device.sh"
. "$SOURCE_DIR/scripts/lib/pairs.sh"
. "$SOURCE_DIR/scripts/lib/crowd.sh"
. "$SOURCE_DIR/tests/blackbox/lib/links.sh"
. "$SOURCE_DIR/tests/blackbox/lib/mpi.sh"
. "$SOURCE_DIR/perf/measure.sh"
. "$SOURCE_DIR/perf/costs.sh"
. "$SOURCE_DIR/perf/services.sh"
. "$SOURCE_DIR/perf/storage.sh"
. "$SOURCE_DIR/perf/rows.sh"

TABLE=$1 PAIRS=$2 PATTERN=$3

# Every server gets the first CPU that we may use, and every client the last.
pin_sides() {
	local cpus

	cpus=$(awk '$1 == "Cpus_allowed_list:" { print $2 }' /proc/self/status)
	[[ $cpus == *[-,]* ]] || die "the benchmark needs two CPUs"
	SERVER_PREFIX=(timeout 60 taskset -c "${cpus%%[-,]*}")
	CLIENT_PREFIX=(timeout 60 taskset -c "${cpus##*[-,]}")
}

# Ours join two namespaces. rxe works only in the first, so both ends of its veth are there.
add_guest_hosts() {
	modprobe -a veth crc32_generic rdma_rxe rdma_ucm rdma_stp
	add_linked_hosts "$SERVER" "$CLIENT" 1500
	introduce_neighbour "$SERVER" "$CLIENT"
	introduce_neighbour "$CLIENT" "$SERVER"
	add_kernel_device "$SERVER" stp0
	add_kernel_device "$CLIENT" stp1
	add_hosts_in_first_namespace rxe-left rxe-right
	add_kernel_device rxe-left rxe0 rxe-left
	add_kernel_device rxe-right rxe1 rxe-right
}

# add_slow_hosts tbfMEGABITS: the queue holds 20 ms.
add_slow_hosts() {
	add_bottleneck "$1" "${1#tbf}mbit" $((${1#tbf} * 2500))
}

# use_setting SETTING: makes its hosts on first use.
use_setting() {
	DEVICE_PREFIX=()
	[[ $1 != stock* ]] || DEVICE_PREFIX=("STP_RECEIVE_BUFFER=$STOCK_RECEIVE_BUFFER")
	if [[ $1 == host ]]; then
		SERVER=$1 CLIENT=$1 UCX_SETTINGS=("UCX_TLS=posix,cma")
		[[ ${IPV4_OF[$SERVER]-} ]] || add_host "$SERVER"
	elif [[ $1 == guest-* ]]; then
		SERVER=left CLIENT=right
		[[ ${IPV4_OF[$SERVER]-} ]] || add_guest_hosts
	elif [[ $1 == *tbf* ]]; then
		SERVER=${1#stock-}-l CLIENT=${1#stock-}-r
		[[ ${IPV4_OF[$SERVER]-} ]] || add_slow_hosts "${1#stock-}"
	else
		SERVER=$1-left CLIENT=$1-right UCX_SETTINGS=(UCX_TLS=tcp UCX_NET_DEVICES=eth0)
		[[ ${IPV4_OF[$SERVER]-} ]] || add_linked_hosts "$SERVER" "$CLIENT" "${1##*[a-z]}"
	fi
}

# sample MEASUREMENT
sample() {
	local words value

	read -ra words <<<"$1"
	value=$("${words[@]}")
	[[ $value == *[1-9]* ]] || die "$1 gave no figure"
	echo "$value"
}

# An emulator's threads say nothing of the processors beneath them.
line_time() {
	in_guest || line-time "${SERVER_PREFIX[-1]}" "${CLIENT_PREFIX[-1]}"
}

# The two sides take turns to go first, so that neither always follows the other.
row() {
	local pair ours=() peer=() line_times

	[[ $2/$1 =~ $PATTERN ]] || return 0
	use_setting "$2"
	line_times=$(line_time)
	for pair in $(seq "$PAIRS"); do
		((pair % 2)) || peer+=("$(sample "$5")")
		ours+=("$(sample "$4")")
		((pair % 2 == 0)) || peer+=("$(sample "$5")")
		line_times+=" $(line_time)"
	done
	jq -nc --arg name "$2/$1" --arg setting "$2" --arg unit "$3" --arg ours "$4" --arg peer "$5" \
		--arg our_samples "${ours[*]}" --arg peer_samples "${peer[*]}" --arg line_times "$line_times" \
		-L "$SOURCE_DIR/perf" 'include "report"; summarise($ARGS.named)'
}

furnish_sandbox
trap '(($? == 0)) || show_logs >&2' EXIT
pin_sides
"${TABLE}_rows" "${@:4}"
