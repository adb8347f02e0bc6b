# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Many senders on $CLIENT and one receiver on $SERVER, and a bottleneck between them.

# start_crowd SENDERS BYTES COUNT: server.log gains a line as each sender finishes.
start_crowd() {
	local sender

	start server with_device "$SERVER" timeout 60 crowd-send "$@"
	await server is_serving cm
	for sender in $(seq "$1"); do
		start "sender-$sender" with_device "$CLIENT" timeout 60 \
			crowd-send "$@" "${IPV4_OF[$SERVER]}"
	done
}

# finish_crowd SENDERS
finish_crowd() {
	local sender

	for sender in $(seq "$1"); do
		finish "sender-$sender"
	done
	finish server
}

run_crowd() {
	start_crowd "$@"
	finish_crowd "$1"
}

# add_bottleneck SWITCH RATE QUEUE: joins the two hosts by a switch whose port to $SERVER is slow.
add_bottleneck() {
	add_switch "$1"
	add_switched_host "$SERVER" 1 "$1"
	add_switched_host "$CLIENT" 2 "$1"
	tc -n "$1" qdisc add dev "$SERVER" root tbf rate "$2" burst 32k limit "$3"
}
