/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The invariant CRC of RoCEv2, which covers the IP and UDP headers too. */
#ifndef STP_ENGINE_WIRE_ICRC_H
#define STP_ENGINE_WIRE_ICRC_H

#include "wire.h"

struct stp_flow {
	struct stp_gid source;
	struct stp_gid destination;
	u16 source_port;
	u16 destination_port;
	u8 traffic_class;
	u8 hop_limit;
};

/*
 * `data` is a UDP payload of `size` bytes, at least a BTH and an ICRC, that ends in the ICRC.
 * `ip_id` is the IPv4 identification, and is ignored for IPv6.
 */
void stp_icrc_store(const struct stp_flow *flow, u16 ip_id, u8 *data, u32 size);
bool stp_icrc_check_exact(const struct stp_flow *flow, u16 ip_id, const u8 *data, u32 size);

/*
 * For hosts that cannot see the IPv4 identification: true if any value of it makes the ICRC
 * right, which leaves 16 bits of checking. A right `likely_id` only makes it faster.
 */
bool stp_icrc_check(const struct stp_flow *flow, u16 likely_id, const u8 *data, u32 size);

/* Flips a bit of a packet with a right ICRC, such that even stp_icrc_check() notices. */
void stp_icrc_spoil(const struct stp_flow *flow, u16 ip_id, u8 *data, u32 size);

/* The CRC-32 of Ethernet and zlib, continued from `crc`, which starts at zero. From the host. */
u32 stp_host_crc32(u32 crc, const void *data, u32 size);

#endif
