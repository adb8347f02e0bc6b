// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The express path out of a channel. */
#include "inbox.h"
#include "libstp/engine/wire/headers.h"
#include "libstp/engine/transport/express_receive.h"
#include "permits.h"

/* What all the packets of a run have in common: the BTH's opcode, flags, P_Key and QP. */
STP_INLINE u64 heading_of(const struct stp_slot *slot)
{
	u64 heading;

	stp_memcpy(&heading, slot->data, sizeof(heading));
	stp_compiler_barrier();
	return heading;
}

STP_INLINE bool find_payload(const struct stp_inbox *inbox, const struct stp_slot *slot,
			     struct stp_packet *packet)
{
	u32 kind = stp_read_once(&slot->kind), header_size = stp_express_header_size(packet),
	    offset;

	packet->length = stp_read_once(&slot->length);
	packet->bytes = slot->data + header_size;
	if (likely(kind == STP_SLOT_INLINE))
		return packet->length <= sizeof(slot->data) - header_size;
	offset = stp_read_once(&slot->arena_offset);
	if (kind != STP_SLOT_ARENA || offset > STP_ARENA_SIZE ||
	    packet->length > STP_ARENA_SIZE - offset)
		return false;
	packet->bytes = inbox->channel->arena + offset;
	return true;
}

STP_INLINE void take_ack(struct stp_inbox *inbox, struct stp_qp *qp, u32 psn)
{
	stp_count(inbox->engine, STP_CTR_LOCAL_RX_PACKETS, 1);
	stp_count(inbox->engine, STP_CTR_LOCAL_RX_BYTES, STP_ACK_SIZE);
	stp_express_take_ack(qp, psn);
}

static STP_COLD void issue_permit(struct stp_inbox *inbox, u32 qpn, struct stp_sge target)
{
	stp_permit_issue(inbox, &(struct stp_packet){ .dest_qpn = qpn,
						      .length = target.length,
						      .origin = &inbox->origin,
						      .rkey = target.key,
						      .address = target.address });
}

/* A slot that carries an ACK ends the run. Returns the bytes of payload, plus one if it took any.
 */
STP_INLINE u32 take_run(struct stp_inbox *inbox, struct stp_qp *qp, const struct stp_slot *slot,
			u64 heading, u32 traits, u32 end)
{
	struct stp_express_run run = { .qp = qp };
	struct stp_packet packet = { .traits = traits };
	u32 position = inbox->ring.position, ack_psn = 0;
	bool has_ack;

	if (unlikely(!stp_express_may_receive(qp, traits)))
		return 0;
	do {
		has_ack = stp_read_once(&slot->has_ack);
		if (has_ack)
			ack_psn = stp_read_once(&slot->ack_psn);
		stp_parse_bth(&packet, slot->data);
		stp_parse_standard(&packet, slot->data + STP_BTH_SIZE);
		stp_compiler_barrier();
		if (unlikely((has_ack && !stp_express_awaits_ack(qp, ack_psn)) ||
			     !find_payload(inbox, slot, &packet) ||
			     !stp_express_take_request(&run, &packet))) {
			has_ack = false;
			break;
		}
		slot = stp_channel_slot(inbox->channel, ++position);
	} while (position != end && !has_ack && run.bytes < STP_LOCAL_PAYLOAD &&
		 heading_of(slot) == heading);
	if (unlikely(!run.packets))
		return 0;
	inbox->ring.position = position;
	stp_express_end_receiving(&run);
	stp_count(inbox->engine, STP_CTR_LOCAL_RX_PACKETS, run.packets);
	stp_count(inbox->engine, STP_CTR_LOCAL_RX_BYTES,
		  run.bytes + run.packets * stp_express_header_size(&packet));
	if (traits == stp_express_traits(true, false) && position == end &&
	    !stp_permit_is_issued(inbox, qp->qpn, packet.rkey))
		issue_permit(inbox, qp->qpn,
			     (struct stp_sge){ packet.address, packet.length, packet.rkey });
	if (has_ack)
		take_ack(inbox, qp, ack_psn);
	return run.bytes + 1;
}

STP_INLINE bool take_bare_ack(struct stp_inbox *inbox, struct stp_qp *qp,
			      const struct stp_slot *slot, u32 psn)
{
	if (unlikely(slot->kind != STP_SLOT_INLINE || slot->has_ack || slot->length ||
		     slot->data[STP_BTH_SIZE] != STP_SYNDROME_ACK ||
		     !stp_express_awaits_ack(qp, psn)))
		return false;
	inbox->ring.position++;
	take_ack(inbox, qp, psn);
	return true;
}

/* Takes slots for one QP. Returns how much of a batch they count for, or zero if it took none. */
STP_INLINE u32 take_some(struct stp_inbox *inbox, u32 end)
{
	const struct stp_slot *slot = stp_channel_slot(inbox->channel, inbox->ring.position);
	u64 heading = heading_of(slot);
	u8 bth[STP_BTH_SIZE];
	struct stp_packet packet;
	struct stp_qp *qp;

	stp_memcpy(bth, &heading, sizeof(heading));
	stp_memcpy(bth + sizeof(heading), slot->data + sizeof(heading), sizeof(u32));
	stp_parse_bth(&packet, bth);
	qp = stp_express_admit(inbox->engine, &packet, inbox->origin.peer);
	if (unlikely(!qp || bth[1] & STP_BTH_VERSION))
		return 0;
	if (bth[0] == STP_OP_SEND_ONLY)
		return take_run(inbox, qp, slot, heading, stp_express_traits(false, false), end);
	if (bth[0] == STP_OP_ACK)
		return take_bare_ack(inbox, qp, slot, packet.psn);
	if (bth[0] == STP_OP_WRITE_ONLY)
		return take_run(inbox, qp, slot, heading, stp_express_traits(true, false), end);
	if (bth[0] == STP_OP_SEND_ONLY_IMM || bth[0] == STP_OP_WRITE_ONLY_IMM)
		return take_run(inbox, qp, slot, heading,
				stp_express_traits(bth[0] == STP_OP_WRITE_ONLY_IMM, true), end);
	return 0;
}

bool stp_inbox_express(struct stp_inbox *inbox, u32 waiting)
{
	u32 end = inbox->ring.position + waiting, total = 0, taken;

	do {
		taken = take_some(inbox, end);
		total += taken;
	} while (taken && inbox->ring.position != end && total < STP_LOCAL_PAYLOAD);
	stp_ring_consume(&inbox->ring, 0);
	return total;
}
