/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sending half of the express path: see express.h. */
#ifndef STP_CORE_TRANSPORT_EXPRESS_SEND_H
#define STP_CORE_TRANSPORT_EXPRESS_SEND_H

#include "express.h"

STP_INLINE bool stp_express_may_send(const struct stp_qp *qp)
{
	const struct stp_requester *r = &qp->requester;

	return stp_express_is_open(qp) &&
	       likely(!qp->responder.resend_owed && !r->rnr_waiting && !r->reads &&
		      r->next_psn - r->oldest_psn <= r->window / 2);
}

/* How many requests wait to be sent, up to `most`. */
STP_INLINE u32 stp_express_backlog(const struct stp_qp *qp, u32 most)
{
	const struct stp_sq *sq = &qp->sq;
	const struct stp_ring ring = sq->ring;
	u32 next = sq->next, count = stp_min(ring.position - next, most);

	if (qp->attr.state != STP_QP_RTS)
		return 0;
	most = stp_min(most, ring.mask + 1 - (next - sq->done));
	while (count < most && stp_ring_peek_at(&ring, next + count))
		count++;
	return count;
}

/* The first of those. NULL if it has failed, or if part of it has been sent. */
STP_INLINE const struct stp_send_wqe *stp_express_next(const struct stp_qp *qp)
{
	const struct stp_sq *sq = &qp->sq;
	const struct stp_work *work;

	if (likely(sq->next == sq->ring.position))
		return stp_ring_slot(&sq->ring, sq->next);
	work = stp_sq_at(sq, sq->next);
	if (work->status || (sq->next != sq->started && work->psn != qp->requester.next_psn))
		return NULL;
	return &work->wqe;
}

STP_INLINE bool stp_express_find_payload(struct stp_express_run *run,
					 const struct stp_send_wqe *wqe, struct stp_span *payload)
{
	u32 count = wqe->count, room = run->qp->sq.ring.stride - sizeof(*wqe);
	struct stp_sge sge;

	if (wqe->flags & STP_SEND_INLINE || unlikely(!count)) {
		*payload = (struct stp_span){ .address = (uintptr_t)wqe->sge, .length = count };
		return count <= room;
	}
	if (unlikely(count != 1 || room < sizeof(sge)))
		return false;
	stp_sge_read_once(&sge, wqe->sge);
	return stp_express_map(run, run->qp->pd, 0, &sge, payload);
}

/* Describes that request as one packet, whose bytes are in `payload`. */
STP_INLINE bool stp_express_describe(struct stp_express_run *run, const struct stp_send_wqe *wqe,
				     u32 opcode, struct stp_packet *packet,
				     struct stp_span *payload)
{
	bool is_write = opcode < STP_WR_SEND, has_immediate = opcode & 1;

	_Static_assert(STP_WR_WRITE_IMM == 1 && STP_WR_SEND == 2 && STP_WR_SEND_IMM == 3,
		       "these opcodes are read as two bits");
	if (unlikely(opcode > STP_WR_SEND_IMM || wqe->flags & STP_SEND_PERFORMED ||
		     !stp_express_find_payload(run, wqe, payload)))
		return false;
	packet->opcode = (is_write ? STP_OP_WRITE_ONLY : STP_OP_SEND_ONLY) + has_immediate;
	packet->traits = stp_express_traits(is_write, has_immediate);
	packet->solicited = wqe->flags & STP_SEND_SOLICITED;
	packet->ack_request = true;
	packet->dest_qpn = run->qp->attr.dest_qpn;
	packet->psn = run->qp->requester.next_psn;
	packet->length = payload->length;
	packet->immediate = wqe->immediate;
	packet->rkey = wqe->rkey;
	packet->address = wqe->remote.address;
	packet->message_length = payload->length;
	return true;
}

/* Only now is a new request fetched, so that its packet need not wait for that. */
STP_INLINE void stp_express_sent(struct stp_express_run *run, u32 length)
{
	struct stp_qp *qp = run->qp;
	struct stp_requester *r = &qp->requester;
	struct stp_sq *sq = &qp->sq;
	struct stp_work *work = likely(sq->next == sq->ring.position)
					? stp_sq_fetch_plain(qp, length)
					: stp_sq_at(sq, sq->next);
	u32 psn = r->next_psn, psn_count = stp_qp_psn_count(qp, length), position = sq->next;

	work->psn = psn;
	work->psn_count = psn_count;
	r->next_psn = psn + psn_count;
	sq->next = position + 1;
	run->packets++;
	run->bytes += length;
}

STP_INLINE void stp_express_end_sending(const struct stp_express_run *run)
{
	struct stp_qp *qp = run->qp;
	struct stp_requester *r = &qp->requester;
	bool was_idle = qp->sq.started == qp->sq.done;

	stp_qp_count_sent(qp, run->packets, run->bytes);
	if (stp_before(r->sent_psn, r->next_psn))
		r->sent_psn = r->next_psn;
	if (unlikely(!stp_before(qp->sq.started, qp->sq.next)))
		return;
	qp->sq.started = qp->sq.next;
	r->end_psn = r->next_psn;
	if (was_idle)
		stp_requester_heard(qp);
}

/* Describes the ACK that is owed, which the link must now send. */
STP_INLINE void stp_express_give_ack(struct stp_express_run *run, struct stp_packet *ack)
{
	struct stp_responder *r = &run->qp->responder;

	*ack = (struct stp_packet){
		.traits = STP_IS_RESPONSE | STP_HAS_AETH,
		.opcode = STP_OP_ACK,
		.dest_qpn = run->qp->attr.dest_qpn,
		.psn = r->expected_psn - 1,
		.msn = r->msn,
		.syndrome = STP_SYNDROME_ACK,
	};
	r->ack_owed = false;
	run->packets++;
}

#endif
