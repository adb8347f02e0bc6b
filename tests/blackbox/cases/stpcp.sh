# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# stpcp. Files go from the folder `from` to the folder `to`.

stpcp_cases() {
	LIMIT=600 test_case stpcp/files/local copies_files local
	LIMIT=600 PACE=slow test_case stpcp/files/veth-ipv6 copies_files veth-ipv6
	test_case stpcp/killed leaves_no_partial_file
	test_case stpcp/replace replaces_only_on_request
	test_case stpcp/refusals refuses_and_goes_on
	test_case stpcp/odd-sizes copies_what_has_no_true_size
	test_case stpcp/same-name refuses_a_second_of_one_name
	test_case stpcp/changing refuses_a_file_that_changes
	test_case stpcp/token/strangers admits_no_stranger
	test_case stpcp/token/invented prints_a_command
	test_case stpcp/token/impostor sends_to_no_impostor
	test_case stpcp/token/crowd admits_senders_at_once
	test_case stpcp/terminal draws_a_bar
	test_case stpcp/usage explains_bad_commands
}

# start_listener PATH [OPTION...]
start_listener() {
	[[ ${PATH_NAME-} ]] || use_path "$1"
	export STPCP_TOKEN=${STPCP_TOKEN-the-token-of-a-test}
	mkdir -p from to
	chmod 777 to
	start server with_device "$SERVER" sh -c 'echo "pid $$"; exec "$@"' - \
		stpcp "${@:2}" --listen "$(server_address)" to
	await_line server '^listening'
}

# copy_files STATUS ARGUMENT...
copy_files() {
	start client with_device "$CLIENT" stpcp "${@:2}" "$(server_address)"
	finish client "$1"
}

# write_random FILE BYTES [OFFSET]
write_random() {
	dd if=/dev/urandom of="$1" bs=1M count="$2" seek="${3:-0}" iflag=count_bytes,fullblock \
		oflag=seek_bytes conv=notrunc status=none
}

expect_files() {
	expect 'what has arrived' "$(find to -mindepth 1 -printf '%P\n' | sort | xargs)" = "$*"
}

# Reading five gigabytes of holes would take seconds, so only what lies around the data is compared.
expect_sparse_copy() {
	local offset

	expect 'its size' "$(stat -c %s to/sparse)" -eq "$(stat -c %s from/sparse)"
	expect 'its count of blocks' "$(stat -c %b to/sparse)" -le 8192
	for offset in 0 "$@"; do
		cmp -i "$offset" -n 2M from/sparse to/sparse
	done
	rm {from,to}/sparse
}

# STP_TEST_LONG_MIB sets the size of the large file.
copies_files() {
	start_listener "$1" --once
	: >from/empty
	truncate -s 3M from/hole
	write_random from/-byte 1
	write_random 'from/Übergröße à côté.txt' 70001
	write_random from/$'new\nline' 4096
	write_random "from/$(printf 'n%.0s' {1..255})" 64
	write_random from/large $(((${STP_TEST_LONG_MIB:-9} << 20) + 1))
	chmod 705 from/large
	write_random from/sparse 5000 $((1 << 20))
	write_random from/sparse 5000 $(((1 << 20) + 100000))
	write_random from/sparse 300000 $(((4 << 30) - 1000))
	truncate -s 5G from/sparse

	copy_files 0 from/*
	finish server
	expect 'what the sender prints' "$(<client.log)" = ''
	expect_line server.log '^received Übergröße à côté.txt \(70001 bytes\)$'
	expect_line server.log '^received new\?line '
	expect_sparse_copy $((4095 << 20))
	diff -r from to
	expect 'the mode' "$(stat -c %a to/large)" = 705
	expect_carried $((9 << 20))
}

has_sent_over() {
	(($(link_bytes "$CLIENT" eth0) > $1))
}

start_slow_copy() {
	local mark

	mark=$(($(link_bytes "$CLIENT" eth0) + 600000))
	# shellcheck disable=SC2016 # the inner shell expands these
	start client with_device "$CLIENT" sh -c 'echo "pid $$"; exec "$@"' - \
		stpcp --replace from/file "$(server_address)"
	await client has_sent_over "$mark"
}

# On a link so slow that the file would take 13 seconds.
leaves_no_partial_file() {
	start_listener veth
	write_random from/file $((32 << 20))
	as_admin_on "$CLIENT" tc qdisc add dev eth0 root tbf rate 20mbit burst 64kb latency 100ms

	start_slow_copy
	expect_files
	kill -KILL "$(pid_of client)"
	finish client 137
	await_line server '^stpcp: file: '
	expect_files

	echo old >to/file
	start_slow_copy
	kill -KILL "$(pid_of server)"
	finish client 1
	expect_line client.log '^stpcp: from/file: the other end has'
	expect_files file
	expect 'the old file' "$(<to/file)" = old
}

replaces_only_on_request() {
	start_listener local --once --keep
	echo new | tee from/{file,link,folder} >/dev/null
	echo old | tee to/file outside >/dev/null
	chmod 666 outside
	ln -s ../outside to/link
	mkdir to/folder
	copy_files 1 --replace from/file
	expect_line client.log 'does not allow --replace'
	finish server 1

	start_listener local
	copy_files 1 from/{file,link}
	expect 'the count of refusals' "$(grep -c 'exists already' client.log)" -eq 2
	expect 'the old file' "$(<to/file)" = old
	copy_files 1 --replace from/{folder,file,link}
	expect 'what the sender prints' "$(<client.log)" = 'stpcp: from/folder: Is a directory'
	expect 'the contents' "$(cat to/{file,link} outside | xargs)" = 'new new old'
	expect_files file folder link
}

# expect_reply NAME SIZE OFFSET REPLY
expect_reply() {
	expect "the reply to '$1'" \
		"$(with_device "$CLIENT" stpcp-offer "$(server_address)" "${@:1:3}")" = "$4"
}

refuses_and_goes_on() {
	local name

	mkdir to
	mount -n -t tmpfs -o size=1m small to
	start_listener local
	for name in ../escaped "$PWD/escaped" folder/file . .. ''; do
		expect_reply "$name" 1 0 'that is not the name of a file in the directory'
	done
	expect_reply file 1 1 'data lies outside the file'
	expect_reply file 1 -1 'data lies outside the file'
	expect_reply file -1 0 'Invalid argument'
	expect_reply file 1 0 agreed
	[[ ! -e escaped ]]

	write_random from/large $((2 << 20))
	write_random from/small 1000
	mkfifo from/pipe
	copy_files 1 from/{large,missing,pipe,.,small}
	expect_line client.log '^stpcp: from/large: No space left on device$'
	expect_line client.log '^stpcp: from/missing: No such file'
	expect 'the count of other refusals' "$(grep -c 'not a regular file' client.log)" -eq 2
	expect_files small
	cmp {from,to}/small
}

copies_what_has_no_true_size() {
	start_listener local
	copy_files 0 /proc/version /sys/class/net/lo/mtu
	expect 'the longer file' "$(<to/version)" = "$(</proc/version)"
	expect 'the size of the shorter' "$(stat -c %s to/mtu)" -eq 6
	copy_files 1 /proc/self/pagemap
	expect_line client.log 'its size is not its length'
	expect_files mtu version
}

refuses_a_second_of_one_name() {
	start_listener local
	mkdir from/{a,b}
	echo one >from/a/file
	echo two >from/b/file
	copy_files 1 --replace from/{a,b}/file
	expect_line client.log '^stpcp: from/b/file: another file of that name'
	expect 'the copy' "$(<to/file)" = one
	copy_files 0 --replace from/{b,b}/file
	expect 'the copy' "$(<to/file)" = two
}

overwrite_in_secret() {
	touch -r from/file time
	write_random from/file 1
	touch -r time from/file
}

# The link is slow until the file has been changed.
refuses_a_file_that_changes() {
	local change

	start_listener veth
	for change in 'truncate -s +1 from/file' 'truncate -s -1 from/file' \
		'truncate -s 1M from/file' overwrite_in_secret; do
		write_random from/file $((32 << 20))
		as_admin_on "$CLIENT" tc qdisc add dev eth0 root tbf rate 20mbit burst 64kb latency 100ms
		start_slow_copy
		$change
		as_admin_on "$CLIENT" tc qdisc del dev eth0 root
		finish client 1
		expect_line client.log '^stpcp: from/file: (it changed|the file has shrunk)'
		expect_files
	done
}

# A listener with --once outlives more strangers than it has places.
admits_no_stranger() {
	local round

	start_listener veth --once
	echo text >from/file
	STPCP_TOKEN='' copy_files 1 from/file
	expect_line client.log 'needs its token; put that in STPCP_TOKEN'
	for round in {1..17}; do
		STPCP_TOKEN=$STPCP_TOKEN$round copy_files 1 from/file
	done
	expect_line client.log "STPCP_TOKEN is not the listener's token"
	expect_files
	expect_counter cm_connections -eq 0
	copy_files 0 from/file
	finish server
	cmp {from,to}/file
}

prints_a_command() {
	local command first

	use_path veth-ipv6
	mkdir -m 777 from to
	echo text >from/file
	for _ in 1 2; do
		first=${command-}
		start server with_device "$SERVER" env -u STPCP_TOKEN \
			stpcp --quiet --once --listen "[$(server_address)]:99" to
		await_line server FILE
		command=$(<server.log)
		run_client sh -c "${command/FILE.../--replace from/file}"
		finish server
	done
	expect 'the second command' "$command" != "$first"
	cmp {from,to}/file
}

sends_to_no_impostor() {
	use_path veth
	start_peer server "$SERVER" serve 0
	STPCP_TOKEN=token expect_stpcp_failure 1 'does not know the token' /proc/version \
		"$(server_address):7000"
}

admits_senders_at_once() {
	local sender

	start_listener veth
	for sender in {1..8}; do
		echo "$sender" >"from/$sender"
		start "client-$sender" with_device "$CLIENT" stpcp "from/$sender" "$(server_address)"
	done
	for sender in {1..8}; do
		finish "client-$sender"
	done
	diff -r from to
}

# The sender also starts stp-run by itself.
draws_a_bar() {
	start_listener local --once
	write_random from/été $((1 << 20))
	on "$CLIENT" env ${SANITIZER_RUNTIME:+"LD_PRELOAD=$SANITIZER_RUNTIME"} SHELL=/bin/sh \
		script -qec "stpcp from/été $(server_address):4792" /dev/null </dev/null >bar.log
	finish server
	expect_line bar.log 'été +\[#{20}\] 100% +1\.0 MiB .*B */s'
	cmp {from,to}/été
}

# expect_stpcp_failure STATUS PATTERN ARGUMENT...
expect_stpcp_failure() {
	start client with_device "$CLIENT" stpcp "${@:3}"
	finish client "$1"
	expect_line client.log "$2"
}

explains_bad_commands() {
	use_path local
	expect_stpcp_failure 2 'name the files' file
	expect_stpcp_failure 2 'name one directory' --listen 127.0.0.1
	expect_stpcp_failure 2 'need --listen' --once file 127.0.0.1
	expect_stpcp_failure 2 'expected ADDRESS' file 127.0.0.1:65536
	expect_stpcp_failure 2 'expected ADDRESS' file '[::1'
	expect_stpcp_failure 1 'missing: No such file' --listen 127.0.0.1 missing
	expect_stpcp_failure 1 '^stpcp: \[::1\]:99: nothing listens' file '[::1]:99'
	expect 'what groff says' "$(groff -man -ww -z "$SOURCE_DIR/utils/stpcp/stpcp.1" 2>&1)" = ''
}
