/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The receiving half of the fast path: see fast_path.h. */
#ifndef STP_ENGINE_TRANSPORT_FAST_RECEIVE_H
#define STP_ENGINE_TRANSPORT_FAST_RECEIVE_H

#include "fast_path.h"
#include "message.h"

/* The QP that may take a packet with this BTH from the local `peer`, or NULL. */
STP_INLINE struct stp_qp *stp_fast_admit(const struct stp_engine *engine,
					 const struct stp_packet *packet, u64 peer)
{
	struct stp_qp *qp = stp_engine_find_qp(engine, packet->dest_qpn);

	if (unlikely(!qp || !stp_fast_is_open(qp) || qp->route.ends.peer != peer ||
		     packet->pkey != STP_DEFAULT_PKEY))
		return NULL;
	return qp;
}

/* Whether an ACK with this PSN is news, and so is one for stp_fast_take_ack(). */
STP_INLINE bool stp_fast_awaits_ack(const struct stp_qp *qp, u32 psn)
{
	const struct stp_requester *r = &qp->requester;

	return stp_psn_expand(psn, r->oldest_psn) - r->oldest_psn < r->sent_psn - r->oldest_psn &&
	       !r->reads;
}

/* Not within a run, since the QP may fail. */
STP_INLINE void stp_fast_take_ack(struct stp_qp *qp, u32 psn)
{
	stp_qp_count_received(qp, 1, 0);
	stp_requester_advance(qp, stp_psn_expand(psn, qp->requester.oldest_psn) + 1);
}

/* Whether a run of requests may begin. They must all have these traits. */
STP_INLINE bool stp_fast_may_receive(const struct stp_qp *qp, u32 traits)
{
	const struct stp_responder *r = &qp->responder;

	if (unlikely(r->kind || r->has_receive || r->nak_sent || r->sync_ticket))
		return false;
	return traits & STP_IS_WRITE || likely(!qp->sink && qp->rq->max_sge);
}

STP_INLINE bool stp_fast_find_target(struct stp_fast_run *run, const struct stp_packet *write,
				     struct stp_span *span)
{
	struct stp_sge target = { write->address, write->length, write->rkey };

	return write->message_length == write->length &&
	       !stp_remote_check(run->qp, STP_ACCESS_REMOTE_WRITE, write->rkey) &&
	       stp_fast_map(run, run->qp->pd, STP_ACCESS_REMOTE_WRITE, &target, span);
}

STP_INLINE bool stp_fast_find_room(struct stp_fast_run *run, const struct stp_recv_wqe *receive,
				   u32 length, struct stp_span *span)
{
	struct stp_sge first;

	stp_sge_read_once(&first, receive->sge);
	return receive->count && length <= first.length &&
	       stp_fast_map(run, run->qp->rq->pd, STP_ACCESS_LOCAL_WRITE, &first, span);
}

STP_INLINE int stp_fast_write(struct stp_span span, const u8 *bytes, u32 offset, u32 length)
{
	span.address += offset;
	span.length = length;
	return length ? stp_host_write(&span, bytes + offset) : 0;
}

/* A program that sees a message must also see all that landed before it. */
STP_INLINE bool stp_fast_land(struct stp_span span, const struct stp_packet *packet)
{
	stp_write_barrier();
	return !STP_LAND_TAIL_LAST(packet->length, stp_fast_write, span, packet->bytes);
}

STP_INLINE void stp_fast_complete(struct stp_qp *qp, const struct stp_recv_wqe *receive,
				  const struct stp_packet *packet)
{
	struct stp_arrival arrival = { packet->traits, packet->length, packet->immediate,
				       packet->solicited };
	struct stp_cqe cqe = { .wr_id = receive->wr_id, .source_qpn = qp->attr.dest_qpn };

	stp_arrival_describe(&arrival, &cqe);
	stp_rq_consume(qp->rq);
	stp_qp_succeed(qp, qp->recv_cq, cqe, packet->solicited);
}

/* Its payload is at `bytes`. */
STP_INLINE bool stp_fast_take_request(struct stp_fast_run *run, const struct stp_packet *packet)
{
	struct stp_qp *qp = run->qp;
	struct stp_responder *r = &qp->responder;
	bool takes_receive = packet->traits & (STP_IS_SEND | STP_HAS_IMMEDIATE);
	const struct stp_recv_wqe *receive = takes_receive ? stp_ring_peek(&qp->rq->ring) : NULL;
	struct stp_span span;

	if (unlikely(packet->psn != (r->expected_psn & STP_24_BITS) || !packet->ack_request ||
		     (takes_receive && !receive)))
		return false;
	if (unlikely(packet->traits & STP_IS_SEND
			     ? !stp_fast_find_room(run, receive, packet->length, &span)
			     : !stp_fast_find_target(run, packet, &span)) ||
	    unlikely(!stp_fast_land(span, packet)))
		return false;
	r->expected_psn += stp_qp_psn_count(qp, packet->length);
	run->packets++;
	run->bytes += packet->length;
	stp_qp_record_ack(qp, r->expected_psn - 1, r->msn + run->packets);
	if (takes_receive)
		stp_fast_complete(qp, receive, packet);
	return true;
}

/* For a run that has taken a request. */
STP_INLINE void stp_fast_end_receiving(const struct stp_fast_run *run)
{
	struct stp_qp *qp = run->qp;

	qp->responder.msn += run->packets;
	qp->responder.ack_owed = true;
	stp_qp_schedule(qp);
	stp_qp_count_received(qp, run->packets, run->bytes);
	stp_count(qp->engine, STP_CTR_COPIED_BYTES, run->bytes);
}

#endif
