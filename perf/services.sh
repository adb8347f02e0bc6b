# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # measure.sh reads the settings
# Measurements of programs that sleep, or share their processors. Each prints one number.

SERVICE_PORT=7003

unpinned() {
	SERVER_PREFIX=(timeout 60) CLIENT_PREFIX=(timeout 60)
	"$@"
}

# run_service verbs|tcp ARGUMENT...
run_service() {
	if [[ $1 == tcp ]]; then
		unpinned run_pair on "$SERVICE_PORT" stp-perf --tcp "${@:2}" service
	else
		unpinned run_pair with_device cm stp-perf "${@:2}" service
	fi
}

# service_column client|server NUMBER
service_column() {
	awk -v column="$2" 'END { print $column }' "$1.log"
}

# blocking_latency verbs|tcp
blocking_latency() {
	run_service "$1" --size 64 --count "${MESSAGES:-30000}"
	service_column client 5
}

# epoll_rate verbs|tcp CONNECTIONS SIZE: thousands of requests a second.
epoll_rate() {
	run_service "$1" --epoll --qps "$2" --size "$3" --count "${MESSAGES:-$(($2 == 1 ? 30000 : 100000))}"
	service_column client 2 | awk '{ print $1 / 1000 }'
}

# quiet_cpu verbs|tcp: the server's microseconds for each request, at one each millisecond.
quiet_cpu() {
	run_service "$1" --epoll --size 64 --count "${MESSAGES:-1000}" --pause 1000
	service_column server 3
}

# beside_spinners MEASUREMENT...: one on the processor of each side.
beside_spinners() {
	local spinners=()

	"${SERVER_PREFIX[@]}" sh -c 'while :; do :; done' >/dev/null &
	spinners+=($!)
	"${CLIENT_PREFIX[@]}" sh -c 'while :; do :; done' >/dev/null &
	spinners+=($!)
	"$@"
	kill "${spinners[@]}"
}

# thread_rate THREADS
thread_rate() {
	run_pair with_device cm thread-rate "$1"
	cat client.log
}

# collective_time verbs|tcp allreduce|alltoall SIZE: microseconds, with eight ranks in all.
collective_time() {
	local hosts=localhost:8 link=lo means=("${MPI_OVER_STP[@]}" stp-run) count=600

	[[ $SERVER == "$CLIENT" ]] || link=eth0
	[[ $1 == verbs ]] || means=(--mca pml ob1 --mca btl "tcp,self" --mca btl_tcp_if_include "$link")
	[[ $3 == 8 ]] || count=150
	cp "$SOURCE_DIR"/{perf/collective.py,tests/blackbox/apps/launch.sh} .
	if [[ $SERVER != "$CLIENT" ]]; then
		hosts=${IPV4_OF[$SERVER]}:4,${IPV4_OF[$CLIENT]}:4
		rm -f "${IPV4_OF[$CLIENT]}.commands"
		start_launcher "$CLIENT"
	fi
	start mpirun on "$SERVER" timeout 60 mpirun --host "$hosts" "${MPI_OPTIONS[@]}" "${means[@]}" \
		/usr/bin/python3 collective.py "$2" "$(bytes "$3")" "${MESSAGES:-$count}"
	finish mpirun
	awk '$1 == "microseconds" { print $2 }' mpirun.log
}
