// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tx.h"

#include "qp.h"

static struct stp_room *room_of(const struct stp_qp *qp)
{
	struct stp_tx *tx = &qp->engine->tx;

	if (tx->has_room)
		return &tx->room;
	tx->has_room = true;
	tx->room = qp->route.link->ops->room(qp->route.link);
	if (tx->room.may_overdraw)
		tx->room.bytes = stp_max(tx->room.bytes, stp_qp_mtu(qp) + STP_PACKET_OVERHEAD);
	return &tx->room;
}

struct stp_piece stp_tx_piece(const struct stp_qp *qp, u64 length, u32 remaining)
{
	const struct stp_link *link = qp->route.link;
	u32 room = stp_excess(room_of(qp)->bytes, STP_PACKET_OVERHEAD), mtu = stp_qp_mtu(qp);
	struct stp_piece piece = { stp_min(remaining, stp_qp_max_payload(qp)), STP_PAYLOAD_SPANS };

	/* An unreliable request completes when it leaves, so its buffer cannot be referred to. */
	if (length >= link->threshold && remaining >= link->min_reference && link->max_reference &&
	    qp->type == STP_QP_RC && !qp->injector)
		piece = (struct stp_piece){ stp_min(remaining, link->max_reference),
					    STP_PAYLOAD_REFERENCE };
	/* Across a network, packets are cut to fill each offloaded send. */
	if (!link->is_local && piece.length > room && piece.length > mtu)
		piece.length = stp_max(room & -mtu, mtu);
	return piece;
}

/* Requests never take a link's last packets, so that acknowledgements can pass them. */
static bool take_room(const struct stp_qp *qp, u32 traits, struct stp_piece piece)
{
	const u32 kept_packets = STP_TX_PACKETS - STP_BURST_PACKETS;
	struct stp_room *room = room_of(qp);
	bool is_local = qp->route.link->is_local;
	bool is_charged = piece.length || (traits & STP_IS_REQUEST && !is_local);
	u32 references = piece.form == STP_PAYLOAD_REFERENCE;
	u32 bytes = is_charged ? STP_PACKET_OVERHEAD : 0;

	bytes += references && is_local ? sizeof(struct stp_span) * STP_MAX_SGE : piece.length;
	if (room->packets <= (is_charged ? kept_packets : 0) || room->bytes < bytes ||
	    room->references < references)
		return false;
	room->packets--;
	room->bytes -= bytes;
	room->references -= references;
	return true;
}

struct stp_packet *stp_tx_add(struct stp_qp *qp, u8 opcode, u32 psn, struct stp_piece piece)
{
	struct stp_tx *tx = &qp->engine->tx;
	struct stp_packet *packet;

	if (unlikely(tx->batch.count >= (piece.length ? STP_BURST_PACKETS : STP_TX_PACKETS) ||
		     tx->num_spans > STP_TX_PACKETS)) {
		tx->is_full = true;
		tx->more = true;
		return NULL;
	}
	if (unlikely(!take_room(qp, stp_opcodes[opcode].traits, piece))) {
		stp_tx_wait(tx);
		return NULL;
	}
	packet = &tx->packets[tx->batch.count++];
	packet->traits = stp_opcodes[opcode].traits;
	packet->opcode = opcode;
	packet->form = piece.form;
	packet->solicited = false;
	packet->ack_request = false;
	packet->dest_qpn = qp->attr.dest_qpn;
	packet->psn = psn;
	packet->num_spans = 0;
	packet->length = piece.length;
	return packet;
}

bool stp_tx_attach(struct stp_qp *qp, struct stp_packet *packet, const struct stp_buffer *buffer,
		   u64 offset)
{
	struct stp_tx *tx = &qp->engine->tx;
	struct stp_span *spans = &tx->spans[tx->num_spans];
	int count = stp_buffer_map(qp, buffer, offset, packet->length, spans);

	if (unlikely(count < 0)) {
		tx->batch.count--;
		return false;
	}
	packet->spans = spans;
	packet->num_spans = count;
	tx->num_spans += count;
	return true;
}
