// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "packet.h"

#define BTH_SOLICITED	0x80
#define BTH_PAD_SHIFT	4
#define BTH_VERSION	0x0f
#define BTH_ACK_REQUEST 0x80

static inline u64 take(const u8 **cursor, unsigned int bytes)
{
	*cursor += bytes;
	return stp_get_be(*cursor - bytes, bytes);
}

static inline void give(u8 **cursor, unsigned int bytes, u64 value)
{
	stp_put_be(*cursor, bytes, value);
	*cursor += bytes;
}

static void parse_standard(struct stp_packet *packet, const u8 *p)
{
	u32 traits = packet->traits;

	if (traits & STP_HAS_DETH) {
		packet->qkey = take(&p, 4);
		packet->source_qpn = take(&p, 4) & STP_24_BITS;
	}
	if (traits & STP_HAS_FETH)
		packet->immediate = take(&p, 4);
	if (traits & (STP_HAS_RETH | STP_HAS_ATOMIC_ETH)) {
		packet->address = take(&p, 8);
		packet->rkey = take(&p, 4);
	}
	if (traits & STP_HAS_RETH)
		packet->message_length = take(&p, 4);
	if (traits & STP_HAS_ATOMIC_ETH) {
		packet->swap_or_add = take(&p, 8);
		packet->compare = take(&p, 8);
	}
	if (traits & STP_HAS_AETH) {
		packet->syndrome = take(&p, 1);
		packet->msn = take(&p, 3);
	}
	if (traits & STP_HAS_ATOMIC_ACK)
		packet->original = take(&p, 8);
	if (traits & (STP_HAS_IMMEDIATE | STP_HAS_IETH))
		packet->immediate = take(&p, 4);
}

static void build_standard(const struct stp_packet *packet, u8 *p)
{
	u32 traits = packet->traits;

	if (traits & STP_HAS_DETH) {
		give(&p, 4, packet->qkey);
		give(&p, 4, packet->source_qpn);
	}
	if (traits & STP_HAS_FETH)
		give(&p, 4, packet->immediate);
	if (traits & (STP_HAS_RETH | STP_HAS_ATOMIC_ETH)) {
		give(&p, 8, packet->address);
		give(&p, 4, packet->rkey);
	}
	if (traits & STP_HAS_RETH)
		give(&p, 4, packet->message_length);
	if (traits & STP_HAS_ATOMIC_ETH) {
		give(&p, 8, packet->swap_or_add);
		give(&p, 8, packet->compare);
	}
	if (traits & STP_HAS_AETH) {
		give(&p, 1, packet->syndrome);
		give(&p, 3, packet->msn);
	}
	if (traits & STP_HAS_ATOMIC_ACK)
		give(&p, 8, packet->original);
	if (traits & (STP_HAS_IMMEDIATE | STP_HAS_IETH))
		give(&p, 4, packet->immediate);
}

static bool parse_scheduled(struct stp_packet *packet, const u8 *p)
{
	if (take(&p, 1) != STP_WIRE_VERSION)
		return false;
	packet->stream = take(&p, 1);
	packet->offset = take(&p, 6);
	packet->cookie = take(&p, 4);
	if (packet->traits & STP_HAS_RTS) {
		packet->operation = take(&p, 4) >> 24;
		packet->sender_cookie = take(&p, 4);
		packet->message_length = take(&p, 8);
		packet->address = take(&p, 8);
		packet->rkey = take(&p, 4);
		packet->immediate = take(&p, 4);
	}
	if (packet->traits & STP_HAS_CTS) {
		packet->window = take(&p, 4);
		packet->duplicates = take(&p, 2);
		packet->declared = take(&p, 6);
	}
	return packet->stream <= STP_STREAM_LONG;
}

static void build_scheduled(const struct stp_packet *packet, u8 *p)
{
	give(&p, 1, STP_WIRE_VERSION);
	give(&p, 1, packet->stream);
	give(&p, 6, packet->offset);
	give(&p, 4, packet->cookie);
	if (packet->traits & STP_HAS_RTS) {
		give(&p, 4, (u32)packet->operation << 24);
		give(&p, 4, packet->sender_cookie);
		give(&p, 8, packet->message_length);
		give(&p, 8, packet->address);
		give(&p, 4, packet->rkey);
		give(&p, 4, packet->immediate);
	}
	if (packet->traits & STP_HAS_CTS) {
		give(&p, 4, packet->window);
		give(&p, 2, packet->duplicates);
		give(&p, 6, packet->declared);
	}
}

static bool parse_long(struct stp_long_header *header, const u8 *p)
{
	if (take(&p, 1) != STP_WIRE_VERSION)
		return false;
	header->state = take(&p, 1);
	header->round = take(&p, 2);
	header->cookie = take(&p, 4);
	header->serial = take(&p, 4);
	header->offset = take(&p, 8);
	header->limit = take(&p, 8);
	return true;
}

static void build_long(const struct stp_long_header *header, u8 *p)
{
	give(&p, 1, STP_WIRE_VERSION);
	give(&p, 1, header->state);
	give(&p, 2, header->round);
	give(&p, 4, header->cookie);
	give(&p, 4, header->serial);
	give(&p, 8, header->offset);
	give(&p, 8, header->limit);
}

bool stp_packet_parse(struct stp_packet *packet, const u8 *data, u32 size, enum stp_framing framing)
{
	const struct stp_opcode *opcode;
	u32 overhead;
	u8 flags;

	if (unlikely(size < STP_BTH_SIZE))
		return false;
	packet->opcode = data[0];
	flags = data[1];
	opcode = &stp_opcodes[packet->opcode];
	overhead = opcode->header_size;
	if (framing == STP_FRAMING_UDP)
		overhead += (flags >> BTH_PAD_SHIFT & 3) +
			    (opcode->traits & STP_LACKS_ICRC ? 0 : STP_ICRC_SIZE);
	if (unlikely(!opcode->traits || flags & BTH_VERSION || size < overhead))
		return false;

	packet->traits = opcode->traits;
	packet->solicited = flags & BTH_SOLICITED;
	packet->pkey = stp_get_be(data + 2, 2);
	packet->dest_qpn = stp_get_be(data + 4, 4) & STP_24_BITS;
	packet->ack_request = data[8] & BTH_ACK_REQUEST;
	packet->psn = stp_get_be(data + 8, 4) & STP_24_BITS;
	packet->form = STP_PAYLOAD_BYTES;
	packet->bytes = data + opcode->header_size;
	packet->length = size - overhead;
	if (unlikely(packet->length && !(packet->traits & STP_HAS_PAYLOAD)))
		return false;

	if (packet->traits & STP_HAS_STH)
		return parse_scheduled(packet, data + STP_BTH_SIZE);
	if (unlikely(packet->traits & STP_IS_LONG))
		return parse_long(&packet->lth, data + STP_BTH_SIZE);
	parse_standard(packet, data + STP_BTH_SIZE);
	return true;
}

u32 stp_packet_build(const struct stp_packet *packet, u8 *data)
{
	u8 *p = data;

	give(&p, 1, packet->opcode);
	give(&p, 1,
	     (packet->solicited ? BTH_SOLICITED : 0) | stp_packet_padding(packet) << BTH_PAD_SHIFT);
	give(&p, 2, STP_DEFAULT_PKEY);
	give(&p, 4, packet->dest_qpn);
	give(&p, 4,
	     (packet->ack_request ? (u32)BTH_ACK_REQUEST << 24 : 0) | (packet->psn & STP_24_BITS));
	if (packet->traits & STP_HAS_STH)
		build_scheduled(packet, p);
	else if (unlikely(packet->traits & STP_IS_LONG))
		build_long(&packet->lth, p);
	else
		build_standard(packet, p);
	return stp_packet_header_size(packet);
}
