// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "headers.h"

static bool parse_long(struct stp_long_header *header, const u8 *p)
{
	if (stp_take(&p, 1) != STP_WIRE_VERSION)
		return false;
	header->state = stp_take(&p, 1);
	header->round = stp_take(&p, 2);
	header->source_qpn = stp_take(&p, 4);
	header->serial = stp_take(&p, 4);
	header->offset = stp_take(&p, 8);
	header->limit = stp_take(&p, 8);
	return true;
}

static void build_long(const struct stp_long_header *header, u8 *p)
{
	stp_give(&p, 1, STP_WIRE_VERSION);
	stp_give(&p, 1, header->state);
	stp_give(&p, 2, header->round);
	stp_give(&p, 4, header->source_qpn);
	stp_give(&p, 4, header->serial);
	stp_give(&p, 8, header->offset);
	stp_give(&p, 8, header->limit);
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
		overhead += (flags >> STP_BTH_PAD_SHIFT & 3) + STP_ICRC_SIZE;
	if (unlikely(!opcode->traits || flags & STP_BTH_VERSION || size < overhead))
		return false;

	packet->traits = opcode->traits;
	stp_parse_bth(packet, data);
	packet->form = STP_PAYLOAD_BYTES;
	packet->bytes = data + opcode->header_size;
	packet->length = size - overhead;
	if (unlikely(packet->length && !(packet->traits & STP_HAS_PAYLOAD)))
		return false;

	if (unlikely(packet->traits & STP_IS_LONG))
		return parse_long(&packet->lth, data + STP_BTH_SIZE);
	stp_parse_standard(packet, data + STP_BTH_SIZE);
	return true;
}

u32 stp_packet_build(const struct stp_packet *packet, u8 *data)
{
	u8 *p = data + STP_BTH_SIZE;

	stp_build_bth(packet, data);
	if (unlikely(packet->traits & STP_IS_LONG))
		build_long(&packet->lth, p);
	else
		stp_build_standard(packet, p);
	return stp_packet_header_size(packet);
}
