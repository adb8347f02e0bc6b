# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Changing and watching the veth between the hosts in $HOSTS.

# set_offloads FEATURE on|off...
set_offloads() {
	local host

	for host in "${HOSTS[@]}"; do
		quietly as_admin_on "$host" ethtool -K eth0 "$@"
	done
}

# Makes the link carry single packets, as a wire does, in place of offloaded batches.
segment_before_link() {
	set_offloads tx-udp-segmentation off tso off gso off
}

# drop_packets PERCENT: of the RoCEv2 packets that reach each host.
drop_packets() {
	local host unlucky="> $((99 - $1))"

	# nft refuses a comparison with a number that cannot be drawn.
	(($1 < 100)) || unlucky='>= 0'
	for host in "${HOSTS[@]}"; do
		as_admin_on "$host" nft -f - <<-END
			table inet loss {
				counter dropped {}
				chain input {
					type filter hook input priority 0
					udp dport 4791 numgen random mod 100 $unlucky counter name dropped drop
				}
			}
		END
	done
}

# spare_disconnections HOST: drop_packets lets every DREQ reach it, a MAD for QP 1 of attribute 0x15.
spare_disconnections() {
	as_admin_on "$1" nft insert rule inet loss input udp dport 4791 @th,104,24 1 @th,352,16 0x15 accept
}

# tamper CHANGE SENDER RECEIVER: only the copies that tamper.py sends get through. Later kernels let
# nft change no packet in a user namespace.
tamper() {
	start "tamper-$2" as_admin_on "$2" python3 "$SOURCE_DIR/tests/blackbox/tools/tamper.py" "$1"
	await_line "tamper-$2" ready
	as_admin_on "$3" nft -f - <<-END
		table inet originals {
			chain input {
				type filter hook input priority 0
				iif eth0 udp dport 4791 udp checksum != 0 drop
			}
		}
	END
}

packets_dropped() {
	local host

	for host in "${HOSTS[@]}"; do
		as_admin_on "$host" nft list counter inet loss dropped
	done | awk '$1 == "packets" { sum += $2 } END { print sum }'
}

# link_bytes HOST INTERFACE: what it has sent.
link_bytes() {
	[[ $(ip -n "$1" -json -stats link show "$2") =~ \"tx\":\{\"bytes\":([0-9]+) ]]
	echo "${BASH_REMATCH[1]}"
}
