# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Running a server that listens through rdma_cm, and its client, on the current path.

server_address() {
	address_of "$SERVER"
}

# serve_cm COMMAND...: starts the job `server`, and waits until it listens.
serve_cm() {
	start server with_device "$SERVER" "$@"
	await server is_serving cm
}

# run_client COMMAND...
run_client() {
	start client with_device "$CLIENT" "$@"
	finish client
}

# ping_over_cm SERVER_ADDRESS DESTINATION COUNT
ping_over_cm() {
	serve_cm rping -s -a "$1" -C "$3" -S 4000 -V
	run_client rping -c -a "$2" -C "$3" -S 4000 -V -v
	finish server
	expect "the count of pings" "$(grep -c '^ping data: rdma-ping-' client.log)" -eq "$3"
}

# run_cm_example COMMAND...: for those whose server takes -b and whose client takes -s.
run_cm_example() {
	serve_cm "$@" -b "$(server_address)"
	run_client "$@" -s "$(server_address)"
}
