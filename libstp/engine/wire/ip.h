/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The IP header of a packet that a socket has taken apart, or that never had one. */
#ifndef STP_ENGINE_WIRE_IP_H
#define STP_ENGINE_WIRE_IP_H

#include "packet.h"

/* Of the origin's family. For IPv4 the identification is zero. */
void stp_ip_header_build(u8 *header, const struct stp_origin *origin, u32 udp_length);

/* The Internet checksum, of at most 64 KiB. Only the last part may have an odd size. */
u32 stp_ip_sum(u32 sum, const u8 *bytes, u32 size);
u16 stp_ip_checksum(u32 sum);

#endif
