/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The standard headers, to and from bytes. Inline, so that a caller that knows some of a packet's
 * traits pays only for the rest. Most callers want packet.h.
 */
#ifndef STP_ENGINE_WIRE_HEADERS_H
#define STP_ENGINE_WIRE_HEADERS_H

#include "packet.h"

#define STP_BTH_SOLICITED   0x80
#define STP_BTH_PAD_SHIFT   4
#define STP_BTH_VERSION	    0x0f
#define STP_BTH_ACK_REQUEST 0x80

static inline u64 stp_take(const u8 **cursor, unsigned int bytes)
{
	*cursor += bytes;
	return stp_get_be(*cursor - bytes, bytes);
}

static inline void stp_give(u8 **cursor, unsigned int bytes, u64 value)
{
	stp_put_be(*cursor, bytes, value);
	*cursor += bytes;
}

STP_INLINE void stp_parse_standard(struct stp_packet *packet, const u8 *p)
{
	u32 traits = packet->traits;

	if (traits & STP_HAS_DETH) {
		packet->qkey = stp_take(&p, 4);
		packet->source_qpn = stp_take(&p, 4) & STP_24_BITS;
	}
	if (traits & STP_HAS_FETH)
		packet->immediate = stp_take(&p, 4);
	if (traits & (STP_HAS_RETH | STP_HAS_ATOMIC_ETH)) {
		packet->address = stp_take(&p, 8);
		packet->rkey = stp_take(&p, 4);
	}
	if (traits & STP_HAS_RETH)
		packet->message_length = stp_take(&p, 4);
	if (traits & STP_HAS_ATOMIC_ETH) {
		packet->swap_or_add = stp_take(&p, 8);
		packet->compare = stp_take(&p, 8);
	}
	if (traits & STP_HAS_AETH) {
		packet->syndrome = stp_take(&p, 1);
		packet->msn = stp_take(&p, 3);
	}
	if (traits & STP_HAS_ATOMIC_ACK)
		packet->original = stp_take(&p, 8);
	if (traits & (STP_HAS_IMMEDIATE | STP_HAS_IETH))
		packet->immediate = stp_take(&p, 4);
}

STP_INLINE void stp_build_standard(const struct stp_packet *packet, u8 *p)
{
	u32 traits = packet->traits;

	if (traits & STP_HAS_DETH) {
		stp_give(&p, 4, packet->qkey);
		stp_give(&p, 4, packet->source_qpn);
	}
	if (traits & STP_HAS_FETH)
		stp_give(&p, 4, packet->immediate);
	if (traits & (STP_HAS_RETH | STP_HAS_ATOMIC_ETH)) {
		stp_give(&p, 8, packet->address);
		stp_give(&p, 4, packet->rkey);
	}
	if (traits & STP_HAS_RETH)
		stp_give(&p, 4, packet->message_length);
	if (traits & STP_HAS_ATOMIC_ETH) {
		stp_give(&p, 8, packet->swap_or_add);
		stp_give(&p, 8, packet->compare);
	}
	if (traits & STP_HAS_AETH) {
		stp_give(&p, 1, packet->syndrome);
		stp_give(&p, 3, packet->msn);
	}
	if (traits & STP_HAS_ATOMIC_ACK)
		stp_give(&p, 8, packet->original);
	if (traits & (STP_HAS_IMMEDIATE | STP_HAS_IETH))
		stp_give(&p, 4, packet->immediate);
}

/* All of the BTH but its opcode, padding and version. */
STP_INLINE void stp_parse_bth(struct stp_packet *packet, const u8 *p)
{
	u32 sequence = stp_get_be(p + 8, 4);

	packet->solicited = p[1] & STP_BTH_SOLICITED;
	packet->pkey = stp_get_be(p + 2, 2);
	packet->dest_qpn = stp_get_be(p + 4, 4) & STP_24_BITS;
	packet->ack_request = sequence >> 24 & STP_BTH_ACK_REQUEST;
	packet->psn = sequence & STP_24_BITS;
}

STP_INLINE void stp_build_bth(const struct stp_packet *packet, u8 *p)
{
	u32 flags = (packet->solicited ? STP_BTH_SOLICITED : 0) | stp_packet_padding(packet)
									  << STP_BTH_PAD_SHIFT;

	stp_give(&p, 4, (u32)packet->opcode << 24 | flags << 16 | STP_DEFAULT_PKEY);
	stp_give(&p, 4, packet->dest_qpn);
	stp_give(&p, 4,
		 (packet->ack_request ? (u32)STP_BTH_ACK_REQUEST << 24 : 0) |
			 (packet->psn & STP_24_BITS));
}

#endif
