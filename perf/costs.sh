# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # measure.sh reads the settings
# Measurements of what traffic costs, and of how costs grow. Each prints one number.

# fixed NUMBER: a peer that is only a limit, or a whole.
fixed() {
	echo "$1"
}

# Of all processors, so it includes the kernel's work for either end.
busy_ticks() {
	awk '$1 == "cpu" { print $2 + $3 + $4 + $7 + $8 }' /proc/stat
}

# ticks_for GIBIBYTES MEASUREMENT...
ticks_for() {
	local before

	before=$(busy_ticks)
	STREAM_BYTES=$(($1 << 30)) "${@:2}" >/dev/null
	echo $(($(busy_ticks) - before))
}

# cpu_seconds MEASUREMENT...: for each GiB. The difference of two runs leaves their set-up out.
cpu_seconds() {
	local more=8

	[[ $SERVER == "$CLIENT" ]] || more=2
	awk "BEGIN { print ($(ticks_for $((1 + more)) "$@") - $(ticks_for 1 "$@")) / $(getconf CLK_TCK) / $more }"
}

# events_for EVENT MESSAGES MEASUREMENT...: on the whole machine.
events_for() {
	mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
	rm -f events
	mkfifo events
	exec 3> >(exec perf stat -a -x, -e "$1" -o events sh -c 'echo >counting; cat' 2>/dev/null)
	exec 4<events
	wait_until rm counting 2>/dev/null
	MESSAGES=$2 "${@:3}" >/dev/null 3>&- 4<&-
	exec 3>&-
	awk -F, '$1 ~ /^[0-9]+$/ { print $1 }' <&4
}

# per_message EVENT MESSAGES MEASUREMENT...: the difference of two runs leaves their set-up out.
per_message() {
	awk "BEGIN { n = ($(events_for "$1" $((3 * $2)) "${@:3}") - $(events_for "$@")) / (2 * $2)
		print (n > 0.001 ? n : 0.001) }"
}

# landed_bytes: those placed, and those copied, on the server's host.
landed_bytes() {
	on "$SERVER" stpctl counters --json | jq -r '.entries[0].counters | "\(.placed_bytes) \(.copied_bytes)"'
}

# placed_share MEASUREMENT...: the percentage of bytes that land with no copy of ours.
placed_share() {
	local before

	before=$(landed_bytes)
	"$@" >/dev/null
	echo "$before $(landed_bytes)" | awk '{ print 100 * ($3 - $1) / ($3 - $1 + $4 - $2) }'
}

# busy_qps COUNT: millions of 8-byte WRITEs a second, over so many QPs.
busy_qps() {
	perftest_column 5 ib_write_bw --noPeak -s 8 -q "$1" -n $((1000000 / $1))
}

# idle_qp_bytes COUNT: with queues of one request, which it includes.
idle_qp_bytes() {
	own_column 1 --idle-qps "$1" --size 8 --count 1 send >/dev/null
	awk '/idle QP/ { print $1 }' client.log
}

idle_peer_bytes() {
	DEVICE_PREFIX=(STP_PATH=udp)
	with_device "$SERVER" peer-memory
}

# registration_cost ms|kB COUNT
registration_cost() {
	with_device "$SERVER" registration-cost "$2" | awk -v unit="$1" '{ print unit == "ms" ? $1 : $2 }'
}

# milliseconds SCRIPT [LAUNCHER...]: the launcher starts the shell, and is not itself timed.
milliseconds() {
	# shellcheck disable=SC2016 # the inner shell expands these
	on "$SERVER" "${@:2}" bash -c 'since=${EPOCHREALTIME/./}; eval "$1" >/dev/null &&
		echo $((${EPOCHREALTIME/./} - since))' - "$1" | awk '{ print $1 / 1000 }'
}

# A port that has had no stpd, so this includes starting one.
launch_time() {
	milliseconds "stp-run --port $((20000 + RANDOM % 10000)) true"
}

# file_walk [stp-run]: the milliseconds to stat, open and read the system's headers. One walk
# is enough: the longer a pair takes, the more the machine's speed shifts within it.
file_walk() {
	milliseconds 'grep -rc stp /usr/include; ls -lR /usr/include' "$@"
}
