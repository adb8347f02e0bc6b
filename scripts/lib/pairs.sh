# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Running a stock server and its client, on the hosts $SERVER and $CLIENT of a sandbox.

PERFTEST_PORT=18515

# Prefixes for each side's command, such as taskset.
SERVER_PREFIX=()
CLIENT_PREFIX=()

# is_serving PORT: a TCP port's number, or `cm` for any of rdma_cm's.
is_serving() {
	if [[ $1 != cm ]]; then
		is_listening "$SERVER" tcp "$1"
	elif has_kernel_device "$SERVER"; then
		[[ $(rdma resource show cm_id link "${DEVICE_OF[$SERVER]}") == *LISTEN* ]]
	else
		[[ $(with_device "$SERVER" stpctl status) == *LISTENER* ]]
	fi
}

# start_pair RUNNER PORT COMMAND...: the client's command gains the server's address.
# RUNNER is `on` or `with_device`. The jobs are called server and client.
start_pair() {
	start server "$1" "$SERVER" "${SERVER_PREFIX[@]}" "${@:3}"
	await server is_serving "$2"
	start client "$1" "$CLIENT" "${CLIENT_PREFIX[@]}" "${@:3}" "${IPV4_OF[$SERVER]}"
}

run_pair() {
	start_pair "$@"
	finish client
	finish server
}

# run_perftest COMMAND...: leaves the report in client.log.
# perftest times the CPU's clock and gives up if it was preempted at the wrong moment. That
# says nothing of the device, so such a run is repeated.
run_perftest() {
	for PERFTEST_ATTEMPTS in 1 2 3; do
		start_pair with_device "$PERFTEST_PORT" "$@"
		wait "${JOB_PID[client]}" || true
		grep -q '^Correlation coefficient' {client,server}.log || break
		echo "$1 failed to time the CPU's clock in attempt $PERFTEST_ATTEMPTS" >&2
		wait "${JOB_PID[server]}" || true
	done
	finish client
	finish server
}

# The rows of figures in the last report. Each starts with a size and a count of messages.
perftest_rows() {
	grep -E '^ *[0-9]+\s+[0-9]+\s+[0-9.]+\s' client.log
}
