// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The fast path into an area. */
#include "libstp/engine/wire/headers.h"
#include "libstp/engine/transport/fast_send.h"
#include "write_grants.h"
#include "tx_ring.h"

struct turn {
	struct stp_fast_sending sending;
	struct stp_tx_ring *tx_ring;
	u32 position; /* of the next slot */
	u32 header_bytes;
	bool is_full;
};

/* How many of `wanted` requests have a slot. */
STP_INLINE u32 find_slots(struct stp_tx_ring *tx_ring, u32 wanted)
{
	if (unlikely(stp_slot_room(tx_ring) < wanted + STP_KEPT_SLOTS)) {
		stp_tx_ring_reclaim(tx_ring);
		return stp_min(wanted, stp_excess(stp_slot_room(tx_ring), STP_KEPT_SLOTS));
	}
	return wanted;
}

STP_INLINE void *find_bounce(const struct turn *turn, struct stp_slot *slot, u32 length)
{
	struct stp_tx_ring *tx_ring = turn->tx_ring;

	if (stp_bounce_room(tx_ring) < length + STP_PACKET_OVERHEAD) {
		tx_ring->ring.position = turn->position;
		stp_tx_ring_reclaim(tx_ring);
		if (stp_bounce_room(tx_ring) < length + STP_PACKET_OVERHEAD)
			return NULL;
	}
	tx_ring->copy_only = stp_excess(tx_ring->copy_only, length);
	return stp_bounce_take(tx_ring, slot, length);
}

STP_INLINE void put_headers(struct turn *turn, struct stp_slot *slot, u32 kind,
			    const struct stp_packet *packet)
{
	struct stp_tx_ring *tx_ring = turn->tx_ring;

	slot->kind = kind;
	slot->path_mtu = turn->sending.run.qp->attr.path_mtu;
	slot->has_ack = false;
	slot->length = packet->length;
	stp_build_bth(packet, slot->data);
	stp_build_standard(packet, slot->data + STP_BTH_SIZE);
	tx_ring->bounce_heads[turn->position % STP_SHM_SLOTS] = tx_ring->bounce_head;
}

STP_INLINE bool put_request_as(struct turn *turn, struct stp_slot *slot, u32 opcode, u32 *length)
{
	u32 header_size, kind = STP_SLOT_INLINE;
	struct stp_packet packet = {};
	struct stp_span payload;
	void *to;

	if (unlikely(!stp_fast_describe(&turn->sending, opcode, &packet, &payload)))
		return false;
	header_size = stp_fast_header_size(&packet);
	to = slot->data + header_size;
	if (packet.length > sizeof(slot->data) - header_size) {
		if (packet.length > STP_NARROW_PAYLOAD ||
		    packet.length >= turn->tx_ring->link.threshold)
			return false;
		kind = STP_SLOT_BOUNCE;
		to = find_bounce(turn, slot, packet.length);
		turn->is_full = !to;
		if (!to)
			return false;
	}
	put_headers(turn, slot, kind, &packet);
	*length = packet.length;
	if (unlikely(stp_host_read(&payload, to)))
		return false;
	turn->header_bytes += header_size;
	return true;
}

/* Fills all of the slot but its stamp. The commonest opcodes get code of their own. */
STP_INLINE bool put_request(struct turn *turn, struct stp_slot *slot, u32 *length)
{
	u32 opcode = stp_fast_next(&turn->sending)->opcode;

	if (opcode == STP_WR_SEND)
		return put_request_as(turn, slot, STP_WR_SEND, length);
	if (opcode == STP_WR_WRITE)
		return put_request_as(turn, slot, STP_WR_WRITE, length);
	return put_request_as(turn, slot, opcode, length);
}

STP_INLINE void attach_ack(struct turn *turn, struct stp_slot *slot)
{
	struct stp_packet ack;

	stp_fast_give_ack(&turn->sending.run, &ack);
	slot->has_ack = true;
	slot->ack_psn = ack.psn;
	turn->header_bytes += STP_ACK_SIZE;
}

STP_INLINE bool put_ack(struct turn *turn)
{
	struct stp_tx_ring *tx_ring = turn->tx_ring;
	struct stp_slot *slot = stp_shm_area_slot(tx_ring->area, turn->position);
	struct stp_packet ack;

	/* After a request, the kept slots are left. */
	if (unlikely(!stp_slot_room(tx_ring))) {
		stp_tx_ring_reclaim(tx_ring);
		if (!stp_slot_room(tx_ring))
			return false;
	}
	stp_fast_give_ack(&turn->sending.run, &ack);
	put_headers(turn, slot, STP_SLOT_INLINE, &ack);
	stp_store_release(&slot->stamp, ++turn->position);
	turn->header_bytes += STP_ACK_SIZE;
	return true;
}

STP_INLINE bool put_lone(struct turn *turn)
{
	struct stp_slot *slot = stp_shm_area_slot(turn->tx_ring->area, turn->position);
	u32 length;

	if (unlikely(!put_request(turn, slot, &length)))
		return false;
	if (turn->sending.run.qp->responder.ack_owed)
		attach_ack(turn, slot);
	stp_store_release(&slot->stamp, ++turn->position);
	stp_fast_sent(&turn->sending, length);
	return true;
}

/*
 * The first slot is published last. A receiver that followed close behind would take back the cache
 * lines that we have just claimed.
 */
STP_INLINE bool put_many(struct turn *turn, u32 count)
{
	struct stp_shm_area *area = turn->tx_ring->area;
	u32 first = turn->position, length;

	stp_tx_ring_claim_slots(turn->tx_ring, count);
	while (turn->position != first + count && turn->sending.run.bytes < STP_LOCAL_PAYLOAD) {
		struct stp_slot *slot = stp_shm_area_slot(area, turn->position);

		if (unlikely(!put_request(turn, slot, &length)))
			break;
		if (turn->position++ != first)
			stp_store_release(&slot->stamp, turn->position);
		stp_fast_sent(&turn->sending, length);
	}
	if (turn->position == first)
		return false;
	stp_store_release(&stp_shm_area_slot(area, first)->stamp, first + 1);
	return true;
}

/* Only the transmit list can use a write grant. */
STP_INLINE bool prefers_direct_write(const struct turn *turn)
{
	return stp_fast_next(&turn->sending)->opcode == STP_WR_WRITE &&
	       stp_process_is_asleep(turn->tx_ring->process) &&
	       !stp_has_backlog(turn->sending.run.qp);
}

/*
 * For a turn that has sent none of its requests. Either the first is unusual, or the ring is full.
 * A QP may simply wait for room only if it has work in flight, since its timer is then running.
 */
STP_INLINE bool needs_list(const struct turn *turn)
{
	const struct stp_sq *sq = &turn->sending.run.qp->sq;
	bool has_work_in_flight = sq->done != sq->started;

	return !turn->is_full || !has_work_in_flight;
}

STP_INLINE void end_turn(const struct turn *turn)
{
	const struct stp_fast_run *run = &turn->sending.run;
	struct stp_tx_ring *tx_ring = turn->tx_ring;
	struct stp_engine *engine = tx_ring->engine;

	tx_ring->ring.position = turn->position;
	stp_process_kick(tx_ring->process);
	stp_fast_end_sending(&turn->sending);
	stp_count(engine, STP_CTR_LOCAL_TX_PACKETS, run->packets);
	stp_count(engine, STP_CTR_LOCAL_TX_BYTES, turn->header_bytes + run->bytes);
	tx_ring->link.drained_at = engine->now;
}

STP_INLINE bool take_turn(struct stp_qp *qp, struct stp_tx_ring *tx_ring)
{
	struct turn turn = { stp_fast_begin_sending(qp), tx_ring, tx_ring->ring.position, 0,
			     false };
	struct stp_tx *tx = &qp->engine->tx;
	u32 waiting = stp_fast_backlog(&turn.sending, STP_BURST_PACKETS);
	u32 count = waiting ? find_slots(tx_ring, waiting) : 0;
	bool has_sent = false;

	turn.is_full = waiting && !count;
	if (waiting == 1 && count)
		has_sent = !prefers_direct_write(&turn) && put_lone(&turn);
	else if (count)
		has_sent = put_many(&turn, count);
	if (unlikely(waiting && !has_sent && needs_list(&turn)))
		return false;
	if (qp->responder.ack_owed && !put_ack(&turn))
		return false;
	if (turn.sending.run.packets)
		end_turn(&turn);
	tx->more = has_sent && stp_sq_has_unsent(&qp->sq);
	tx->blocked = !has_sent && turn.is_full;
	return true;
}

bool stp_tx_ring_fast_path(struct stp_qp *qp)
{
	struct stp_tx_ring *tx_ring = stp_container_of(qp->route.link, struct stp_tx_ring, link);

	if (unlikely(tx_ring->is_narrow))
		stp_width_make_room(tx_ring);
	return take_turn(qp, tx_ring);
}
