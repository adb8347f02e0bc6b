/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sending half of the fast path: see fast_path.h. */
#ifndef STP_ENGINE_TRANSPORT_FAST_SEND_H
#define STP_ENGINE_TRANSPORT_FAST_SEND_H

#include "fast_path.h"

STP_INLINE bool stp_fast_may_send(const struct stp_qp *qp)
{
	const struct stp_requester *r = &qp->requester;

	return stp_fast_is_open(qp) &&
	       likely(qp->sq.next == qp->sq.ring.position && !qp->responder.resend_owed &&
		      !r->rnr_waiting && !r->reads &&
		      r->next_psn - r->oldest_psn <= STP_LOSSLESS_WINDOW / 2);
}

/* A run of new requests. The QP learns of them only at its end. */
struct stp_fast_sending {
	struct stp_fast_run run;
	struct stp_ring requests;
	u32 psn;
};

STP_INLINE struct stp_fast_sending stp_fast_begin_sending(struct stp_qp *qp)
{
	return (struct stp_fast_sending){ { .qp = qp }, qp->sq.ring, qp->requester.next_psn };
}

/* How many requests wait to be sent, up to `most`. */
STP_INLINE u32 stp_fast_backlog(const struct stp_fast_sending *sending, u32 most)
{
	const struct stp_ring *requests = &sending->requests;
	const struct stp_qp *qp = sending->run.qp;
	u32 count = 0;

	if (qp->attr.state != STP_QP_RTS)
		return 0;
	most = stp_min(most, requests->mask + 1 - (requests->position - qp->sq.done));
	while (count < most && stp_ring_peek_at(requests, requests->position + count))
		count++;
	return count;
}

/* The first of those. */
STP_INLINE const struct stp_send_wqe *stp_fast_next(const struct stp_fast_sending *sending)
{
	return stp_ring_slot(&sending->requests, sending->requests.position);
}

STP_INLINE bool stp_fast_find_payload(struct stp_fast_sending *sending,
				      const struct stp_send_wqe *wqe, struct stp_span *payload)
{
	u32 count = wqe->count, room = sending->requests.stride - sizeof(*wqe);
	struct stp_sge sge;

	if (unlikely(wqe->flags & STP_SEND_INLINE || !count)) {
		*payload = (struct stp_span){ .address = (uintptr_t)wqe->sge, .length = count };
		return count <= room;
	}
	if (unlikely(count != 1 || room < sizeof(sge)))
		return false;
	stp_sge_read_once(&sge, wqe->sge);
	return stp_fast_map(&sending->run, sending->run.qp->pd, 0, &sge, payload);
}

/* Describes that request, which has `opcode`, as one packet whose bytes are in `payload`. */
STP_INLINE bool stp_fast_describe(struct stp_fast_sending *sending, u32 opcode,
				  struct stp_packet *packet, struct stp_span *payload)
{
	const struct stp_send_wqe *wqe = stp_fast_next(sending);
	bool is_write = opcode < STP_WR_SEND, has_immediate = opcode & 1;

	_Static_assert(STP_WR_WRITE_IMM == 1 && STP_WR_SEND == 2 && STP_WR_SEND_IMM == 3,
		       "these opcodes are read as two bits");
	if (unlikely(opcode > STP_WR_SEND_IMM || wqe->flags & STP_SEND_PERFORMED ||
		     !stp_fast_find_payload(sending, wqe, payload)))
		return false;
	packet->opcode = (is_write ? STP_OP_WRITE_ONLY : STP_OP_SEND_ONLY) + has_immediate;
	packet->traits = stp_fast_traits(is_write, has_immediate);
	packet->solicited = wqe->flags & STP_SEND_SOLICITED;
	packet->ack_request = true;
	packet->dest_qpn = sending->run.qp->attr.dest_qpn;
	packet->psn = sending->psn;
	packet->length = payload->length;
	packet->immediate = wqe->immediate;
	packet->rkey = wqe->rkey;
	packet->address = wqe->remote.address;
	packet->message_length = payload->length;
	return true;
}

/* Only now is the request copied, so that its packet need not wait for that. */
STP_INLINE void stp_fast_sent(struct stp_fast_sending *sending, u32 length)
{
	const struct stp_qp *qp = sending->run.qp;
	struct stp_work *work = stp_sq_at(&qp->sq, sending->requests.position);
	u32 psn_count = stp_qp_psn_count(qp, length);

	stp_work_copy_plain(work, stp_fast_next(sending), qp->pd, length);
	work->psn = sending->psn;
	work->psn_count = psn_count;
	sending->psn += psn_count;
	sending->requests.position++;
	sending->run.packets++;
	sending->run.bytes += length;
}

STP_INLINE void stp_fast_end_sending(const struct stp_fast_sending *sending)
{
	struct stp_qp *qp = sending->run.qp;
	struct stp_requester *r = &qp->requester;
	struct stp_sq *sq = &qp->sq;
	u32 first = sq->next, end = sending->requests.position;

	stp_qp_count_sent(qp, sending->run.packets, sending->run.bytes);
	if (end == first)
		return;
	stp_ring_consume(&sq->ring, end - first);
	sq->next = end;
	sq->started = end;
	r->next_psn = sending->psn;
	r->sent_psn = sending->psn;
	r->end_psn = sending->psn;
	if (sq->done == first)
		stp_requester_heard(qp);
}

/* Describes the ACK that is owed, which the link must now send. */
STP_INLINE void stp_fast_give_ack(struct stp_fast_run *run, struct stp_packet *ack)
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
