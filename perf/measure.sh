# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Single measurements. Each prints one number: GB/s (10^9 bytes), millions of messages a second,
# or the median half round trip in microseconds. Each runs in a subshell, so modifiers need no undoing.

UCX_PORT=13337
IPERF_PORT=5201
CONNECT_RATE_PORT=7002
LOADED_LATENCY_PORT=7005

bytes() {
	numfmt --from=iec "$1"
}

# message_count SIZE MOST: enough for a few tenths of a second, unless $STREAM_BYTES says how much.
message_count() {
	local count=$(((${STREAM_BYTES:-4 << 30}) / $(bytes "$1")))

	((count <= $2)) || count=$2
	[[ $SERVER == "$CLIENT" || ${STREAM_BYTES-} ]] || count=$((count / 4))
	echo $((count / ${BREVITY:-1}))
}

stream_length() {
	message_count "$1" 1000000
}

round_trips() {
	echo "${MESSAGES:-$(($(message_count "$1" 400000) / 8 + 10))}"
}

# The MB/s of perftest and of UCX are MiB/s.
to_gigabytes() {
	awk '{ print $1 * 1048576 / 1e9 }'
}

# perftest_column NUMBER COMMAND...
perftest_column() {
	run_perftest "${@:2}"
	perftest_rows | awk -v column="$1" '{ print $column }'
}

# stp_stream COLUMN VERB SIZE
stp_stream() {
	perftest_column "$1" "ib_$2_bw" --noPeak -s "$(bytes "$3")" -n "$(stream_length "$3")"
}

# stp_bandwidth VERB SIZE
stp_bandwidth() {
	stp_stream 4 "$@" | to_gigabytes
}

# qps_bandwidth QPS SIZE: of WRITEs, so many in all as one QP would send.
qps_bandwidth() {
	local each=$(($(stream_length "$2") / $1))

	perftest_column 4 ib_write_bw --noPeak -s "$(bytes "$2")" -q "$1" -n "$each" \
		-t $((each < 128 ? each : 128)) | to_gigabytes
}

# datagram_rate RC|UD: of 8-byte SENDs, as the receiver counts them.
datagram_rate() {
	run_perftest ib_send_bw -c "$1" -s 8 -D 2 -f 0 -r 16384 -Q 64
	awk '$1 == 8 { print $5 }' server.log
}

# stp_rate VERB SIZE
stp_rate() {
	stp_stream 5 "$@"
}

# stp_latency VERB SIZE
stp_latency() {
	perftest_column 5 "ib_$1_lat" -s "$(bytes "$2")" -n "$(round_trips "$2")"
}

# stp_p99 VERB SIZE
stp_p99() {
	perftest_column 8 "ib_$1_lat" -s "$(bytes "$2")" -n "$(round_trips "$2")"
}

# own_column NUMBER ARGUMENT...: of stp-perf's report.
own_column() {
	run_pair with_device cm stp-perf "${@:2}"
	awk -v column="$1" 'NR == 2 { print $column }' client.log
}

# own_bandwidth SIZE ARGUMENT...
own_bandwidth() {
	own_column 3 --size "$(bytes "$1")" --count "$(stream_length "$1")" "${@:2}"
}

# own_rate ARGUMENT...: of 8 bytes.
own_rate() {
	own_column 4 --size 8 --count "$(stream_length 8)" "$@"
}

# own_latency SIZE ARGUMENT...
own_latency() {
	own_column 3 --latency --size "$(bytes "$1")" --count "$(round_trips "$1")" "${@:2}"
}

# guest_column NUMBER COMMAND...: both hosts have their address at the same index.
guest_column() {
	perftest_column "$@" -F -x "$(kernel_gid_index "$SERVER" "${IPV4_OF[$SERVER]}")"
}

# guest_bandwidth VERB SIZE: in MB/s (10^6 bytes), over 64 MiB.
guest_bandwidth() {
	guest_column 4 "ib_$1_bw" --noPeak -t 16 -s "$(bytes "$2")" -n $(((64 << 20) / $(bytes "$2"))) |
		awk '{ print $1 * 1048576 / 1e6 }'
}

# guest_latency VERB SIZE
guest_latency() {
	guest_column 5 "ib_$1_lat" -s "$(bytes "$2")" -n 2000
}

# ucx_column NUMBER TEST SIZE COUNT [OPTION...]
ucx_column() {
	run_pair on "$UCX_PORT" env "${UCX_SETTINGS[@]}" \
		ucx_perftest -f -t "$2" -s "$(bytes "$3")" -n "$4" -w $(($4 / 20)) "${@:5}"
	awk -v column="$1" -v count="$4" '$1 == count { print $column }' client.log
}

# ucx_stream_length SIZE: over TCP it sends a short message with a system call of its own.
ucx_stream_length() {
	message_count "$1" "$([[ $SERVER == "$CLIENT" ]] && echo 1000000 || echo 200000)"
}

# ucx_bandwidth SIZE [TEST]
ucx_bandwidth() {
	ucx_column 6 "${2:-tag_bw}" "$1" "$(ucx_stream_length "$1")" | to_gigabytes
}

# ucx_rate SIZE
ucx_rate() {
	ucx_column 8 tag_bw "$1" "$(ucx_stream_length "$1")" | awk '{ print $1 / 1e6 }'
}

# ucx_latency TEST SIZE
ucx_latency() {
	ucx_column 2 "$1" "$2" "$(round_trips "$2")"
}

# ucx_p99 TEST SIZE
ucx_p99() {
	ucx_column 2 "$1" "$2" "$(round_trips "$2")" -R 99
}

process_vm_latency() {
	process-vm-speed "${SERVER_PREFIX[-1]}" "${CLIENT_PREFIX[-1]}"
}

tcp_bandwidth() {
	local length=(--time 1)

	[[ -z ${STREAM_BYTES-} ]] || length=(--bytes "$STREAM_BYTES")
	start server on "$SERVER" "${SERVER_PREFIX[@]}" iperf3 --server --one-off
	await server is_listening "$SERVER" tcp "$IPERF_PORT"
	on "$CLIENT" "${CLIENT_PREFIX[@]}" iperf3 --json "${length[@]}" --client "${IPV4_OF[$SERVER]}" \
		>client.log
	finish server
	jq '.end.sum_received.bits_per_second / 8e9' client.log
}

# crowd_bandwidth SENDERS: together, into a socket buffer of 208 KiB.
crowd_bandwidth() {
	DEVICE_PREFIX=(STP_RECEIVE_BUFFER=212992)
	run_crowd "$1" 1048576 $((512 / $1))
	awk 'END { print $1 * 1048576 / 1e9 / $2 }' server.log
}

# start_flow stp|CONTROL: an STP connection, or a TCP one with that congestion control.
start_flow() {
	if [[ $1 == stp ]]; then
		start_crowd 1 1048576 4096
		return
	fi
	start tcp-server as_admin_on "$SERVER" iperf3 --server --one-off
	await tcp-server is_listening "$SERVER" tcp "$IPERF_PORT"
	start tcp-client as_admin_on "$CLIENT" iperf3 --congestion "$1" --time 60 \
		--client "${IPV4_OF[$SERVER]}"
}

is_deserted() {
	[[ -z $(ip netns pids "$1") ]]
}

# arrived_bytes tcp|udp
arrived_bytes() {
	as_admin_on "$SERVER" nft list counter inet use "$1_in" | awk '$3 == "bytes" { print $4 }'
}

# link_use FLOW [FLOWS...]: in Mb/s, what FLOW gets alone, or among FLOWS that start in that order.
link_use() {
	local flows=("${@:2}") protocol=tcp flow bytes since host

	[[ $1 != stp ]] || protocol=udp
	as_admin_on "$SERVER" nft -f - <<-END
		flush ruleset
		table inet use {
			counter ${protocol}_in {}
			chain input {
				type filter hook input priority 0
				meta l4proto $protocol counter name ${protocol}_in
			}
		}
	END
	for flow in "${flows[@]:-$1}"; do
		start_flow "$flow"
		sleep 1
	done
	bytes=$(arrived_bytes $protocol) since=${EPOCHREALTIME/./}
	sleep "${LINK_USE_SECONDS:-3}"
	bytes=$(($(arrived_bytes $protocol) - bytes))
	awk "BEGIN { print 8 * $bytes / $((${EPOCHREALTIME/./} - since)) }"
	for host in "$CLIENT" "$SERVER"; do
		ip netns pids "$host" | xargs -r kill 2>/dev/null || true
		wait_until is_deserted "$host"
	done
}

stp_loaded_latency() {
	run_pair with_device cm loaded-latency rdma
	cat client.log
}

tcp_loaded_latency() {
	run_pair as_admin_on "$LOADED_LATENCY_PORT" loaded-latency tcp
	cat client.log
}

# These two give thousands of connections a second.
stp_connections() {
	unpinned run_pair with_device cm connect-rate rdma "${MESSAGES:-3000}"
	cat client.log
}

tcp_connections() {
	unpinned run_pair on "$CONNECT_RATE_PORT" connect-rate tcp "${MESSAGES:-3000}"
	cat client.log
}

# memcpy_bandwidth SIZE
memcpy_bandwidth() {
	"${CLIENT_PREFIX[@]}" memcpy-speed "$(bytes "$1")" "$(stream_length "$1")"
}

# no_process_vm MEASUREMENT...
no_process_vm() {
	DEVICE_PREFIX+=(refuse-process-vm)
	UCX_SETTINGS=(UCX_TLS=posix)
	"$@"
}

# with_stock_buffer MEASUREMENT...
with_stock_buffer() {
	DEVICE_PREFIX+=("STP_RECEIVE_BUFFER=$STOCK_RECEIVE_BUFFER")
	"$@"
}

# briefly MEASUREMENT...: a quarter as long.
briefly() {
	BREVITY=4 "$@"
}

# rxe MEASUREMENT...
rxe() {
	SERVER=rxe-left CLIENT=rxe-right "$@"
}

# plain_roce MEASUREMENT...
plain_roce() {
	DEVICE_PREFIX=(STP_SCHEDULED=off "${DEVICE_PREFIX[@]}")
	"$@"
}

# unchecked MEASUREMENT...
unchecked() {
	DEVICE_PREFIX=(STP_DATA_CRC=off "${DEVICE_PREFIX[@]}")
	"$@"
}

# with_loss PERCENT MEASUREMENT...: on a link that carries single packets, and drops some each way.
# shellcheck disable=SC2034 # links.sh reads HOSTS
with_loss() {
	SERVER=loss$1-left CLIENT=loss$1-right
	HOSTS=("$SERVER" "$CLIENT")
	add_linked_hosts "$SERVER" "$CLIENT" 1500
	segment_before_link
	drop_packets "$1"
	"${@:2}"
	ip netns delete "$SERVER"
	ip netns delete "$CLIENT"
}

# with_bound_emit MEASUREMENT...: the client's emit stage runs on the server's processor.
with_bound_emit() {
	# shellcheck disable=SC2016 # the inner shell expands these
	CLIENT_PREFIX+=(sh -c 'stpctl bind emit "$0" >/dev/null; "$@"; stpctl bind emit off >/dev/null'
		"${SERVER_PREFIX[-1]}")
	"$@"
}

# threshold SIZE MEASUREMENT...
threshold() {
	DEVICE_PREFIX=("STP_THRESHOLD=$(bytes "$1")" "${DEVICE_PREFIX[@]}")
	"${@:2}"
}
