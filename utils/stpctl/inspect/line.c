// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "line.h"

#include "libstp/engine/abi/abi.h"
#include "utils/stpctl/base/names.h"

static void decimal(struct line *line, const char *name, u64 number)
{
	line->fields[line->num_fields++] = (struct field){ name, FIELD_DECIMAL, .number = number };
}

static void hex(struct line *line, const char *name, u64 number)
{
	line->fields[line->num_fields++] = (struct field){ name, FIELD_HEX, .number = number };
}

static void word(struct line *line, const char *name, const char *text)
{
	line->fields[line->num_fields++] = (struct field){ name, FIELD_WORD, .word = text };
}

static void describe_target(struct line *line, const struct stp_packet *packet)
{
	hex(line, "address", packet->address);
	hex(line, "rkey", packet->rkey);
}

static void describe_standard(struct line *line, const struct stp_packet *packet)
{
	u32 traits = packet->traits;

	if (packet->opcode == STP_OP_ACK)
		line->what = name_of_syndrome(packet->syndrome);
	decimal(line, "psn", packet->psn);
	if (traits & STP_HAS_DETH) {
		hex(line, "source_qp", packet->source_qpn);
		hex(line, "qkey", packet->qkey);
	}
	if (traits & (STP_HAS_RETH | STP_HAS_ATOMIC_ETH))
		describe_target(line, packet);
	if (traits & STP_HAS_RETH)
		decimal(line, "message", packet->message_length);
	if (traits & STP_HAS_ATOMIC_ETH)
		hex(line, "value", packet->swap_or_add);
	if (packet->opcode == STP_OP_COMPARE_SWAP)
		hex(line, "compare", packet->compare);
	if (traits & STP_HAS_ATOMIC_ACK)
		hex(line, "original", packet->original);
	if (traits & (STP_HAS_IMMEDIATE | STP_HAS_IETH))
		hex(line, traits & STP_HAS_IETH ? "invalidate" : "immediate", packet->immediate);
}

static void describe_long(struct line *line, const struct stp_packet *packet)
{
	decimal(line, "serial", packet->lth.serial);
	word(line, "state", name_of_long_state(packet->lth.state));
	decimal(line, "offset", packet->lth.offset);
	if (packet->opcode != STP_OP_LONG_DATA)
		decimal(line, packet->opcode == STP_OP_LONG_ANSWER ? "granted" : "message",
			packet->lth.limit);
}

static void describe_packet(struct line *line, const struct stp_packet_record *about,
			    const struct stp_packet *packet)
{
	line->what = name_of_opcode(packet->opcode);
	if (packet->dest_qpn == STP_GSI_QPN && about->kept == STP_MAD_SIZE)
		line->what = name_of_mad(packet->bytes);
	else if (packet->traits & STP_IS_LONG)
		describe_long(line, packet);
	else if (!(packet->traits & STP_IS_OPENING))
		describe_standard(line, packet);
	if (packet->traits & STP_HAS_PAYLOAD)
		decimal(line, "length", packet->length);
	if (about->is_spoiled)
		word(line, "fault", "corrupted");
}

static void describe_completion(struct line *line, const struct stp_completion_record *completion)
{
	line->what = name_of_completion(completion->opcode);
	word(line, "status", name_of_status(completion->status));
	hex(line, "wr_id", completion->wr_id);
	if (completion->status)
		return;
	if (completion->opcode == STP_WC_LONG_RECV)
		decimal(line, "length", (u64)completion->immediate << 32 | completion->length);
	else if (completion->opcode & STP_WC_RECV)
		decimal(line, "length", completion->length);
	if (completion->flags & STP_WC_WITH_IMM)
		hex(line, "immediate", completion->immediate);
}

void line_describe(struct line *line, const struct sighting *sighting)
{
	line->num_fields = 0;
	if (sighting->record->kind == STP_RECORD_COMPLETION)
		describe_completion(line, &sighting->record->completion);
	else
		describe_packet(line, &sighting->record->packet, &sighting->packet);
}
