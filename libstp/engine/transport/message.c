// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "message.h"

#include "libstp/engine/extensions/placement/placement.h"
#include "libstp/engine/verbs/qp.h"
#include "libstp/engine/extensions/regions/named.h"
#include "libstp/engine/verbs/windows.h"

enum stp_verdict stp_target_check(const struct stp_qp *qp, const struct stp_packet *packet,
				  u64 length, enum stp_access access, struct stp_sge *target)
{
	struct stp_buffer buffer = { target, qp->pd, 1, access };

	if (unlikely(!(qp->attr.access & access) || length > STP_MAX_MESSAGE))
		return STP_INVALID;
	if (stp_named_is_closing(qp->pd, packet->rkey))
		return STP_FORBIDDEN;
	*target = (struct stp_sge){ packet->address, length, packet->rkey };
	return stp_buffer_allows(qp, &buffer, length) ? STP_ACCEPTED : STP_FORBIDDEN;
}

const struct stp_region *stp_target_region(const struct stp_engine *engine,
					   const struct stp_packet *write)
{
	const struct stp_qp *qp = stp_engine_find_qp(engine, write->dest_qpn);
	const struct stp_key *entry;
	struct stp_sge target;

	if (!qp || qp->type != STP_QP_RC || qp->attr.state < STP_QP_RTR ||
	    qp->attr.state == STP_QP_ERR || !stp_qp_is_from_peer(qp, write->origin) ||
	    !write->length || stp_qp_is_inspected(qp) ||
	    stp_target_check(qp, write, write->length, STP_ACCESS_REMOTE_WRITE, &target))
		return NULL;
	entry = stp_key_find(&engine->keys, write->rkey);
	return stp_key_has_holes(entry) ? NULL : &entry->region;
}

enum stp_verdict stp_receive_claim(struct stp_qp *qp, u64 length)
{
	struct stp_responder *r = &qp->responder;

	if (!r->has_receive && !stp_rq_take(qp->rq, &r->receive, qp->receive_sge))
		return STP_NOT_READY;
	r->has_receive = true;
	if (unlikely(length > r->receive.capacity) && !qp->placement)
		return STP_TOO_LONG;
	return length > STP_MAX_MESSAGE ? STP_TOO_LONG : STP_ACCEPTED;
}

void stp_receive_complete(struct stp_qp *qp, struct stp_cqe *cqe, const struct stp_arrival *arrival)
{
	cqe->opcode = arrival->traits & STP_IS_WRITE ? STP_WC_RECV_WRITE_IMM : STP_WC_RECV;
	cqe->length = arrival->length;
	if (arrival->traits & (STP_HAS_IMMEDIATE | STP_HAS_IETH)) {
		cqe->flags |= arrival->traits & STP_HAS_IETH ? STP_WC_WITH_INV : STP_WC_WITH_IMM;
		cqe->immediate = arrival->immediate;
	}
	if (unlikely(arrival->traits & STP_HAS_IETH) &&
	    stp_window_can_invalidate(qp, arrival->immediate, true))
		stp_window_invalidate(qp->engine, arrival->immediate);
	stp_qp_complete(qp, qp->recv_cq, cqe, arrival->solicited);
}

void stp_receive_fail(struct stp_qp *qp, u64 wr_id, enum stp_status status)
{
	struct stp_cqe cqe = { .status = status, .opcode = STP_WC_RECV, .wr_id = wr_id };

	stp_qp_complete(qp, qp->recv_cq, &cqe, false);
}

void stp_receive_abandon(struct stp_qp *qp, enum stp_status status)
{
	struct stp_responder *r = &qp->responder;

	if (r->has_receive)
		stp_receive_fail(qp, r->receive.wr_id, status);
	r->has_receive = false;
}

void stp_receive_flush(struct stp_qp *qp)
{
	stp_receive_abandon(qp, STP_WC_WR_FLUSH_ERR);
	if (qp->shares_rq)
		return;
	for (u32 i = 0; i <= qp->rq->ring.mask && stp_receive_claim(qp, 0) == STP_ACCEPTED; i++)
		stp_receive_abandon(qp, STP_WC_WR_FLUSH_ERR);
}

static enum stp_verdict place(const struct stp_qp *qp, const struct stp_buffer *buffer, u32 offset,
			      const struct stp_packet *packet, enum stp_verdict on_failure)
{
	int error = stp_buffer_place(qp, buffer, offset, packet);

	if (likely(!error))
		return STP_ACCEPTED;
	return error == -EAGAIN ? STP_TRY_AGAIN : on_failure;
}

static enum stp_verdict accept_write(struct stp_qp *qp, const struct stp_packet *packet, u32 offset)
{
	struct stp_responder *r = &qp->responder;
	struct stp_buffer buffer = { &r->target, qp->pd, 1, STP_ACCESS_REMOTE_WRITE };
	u64 end = (u64)offset + packet->length;
	enum stp_verdict verdict = STP_ACCEPTED;

	if (packet->traits & STP_IS_FIRST)
		verdict = stp_target_check(qp, packet, packet->message_length,
					   STP_ACCESS_REMOTE_WRITE, &r->target);
	if (verdict)
		return verdict;
	if (packet->traits & STP_IS_LAST ? end != r->target.length : end >= r->target.length)
		return STP_INVALID;
	if (packet->traits & STP_HAS_IMMEDIATE)
		verdict = stp_receive_claim(qp, 0);
	return verdict ? verdict : place(qp, &buffer, offset, packet, STP_FORBIDDEN);
}

static enum stp_verdict accept_units(struct stp_qp *qp, const struct stp_packet *packet, u32 offset,
				     u32 *length)
{
	const struct stp_buffer *receive = &qp->responder.receive.buffer;
	enum stp_verdict verdict = stp_units_read(qp, receive, offset, packet);

	if (verdict || !(packet->traits & STP_IS_LAST))
		return verdict;
	return stp_units_end(qp, receive, length);
}

/* At the last packet, may change `length` to what the receive holds. */
static enum stp_verdict accept_send(struct stp_qp *qp, const struct stp_packet *packet, u32 offset,
				    u32 *length)
{
	enum stp_verdict verdict = stp_receive_claim(qp, (u64)offset + packet->length);

	if (verdict)
		return verdict;
	if (unlikely(packet->traits & STP_HAS_IETH) &&
	    !stp_window_can_invalidate(qp, packet->immediate, true))
		return STP_FORBIDDEN;
	if (unlikely(qp->placement))
		return accept_units(qp, packet, offset, length);
	return place(qp, &qp->responder.receive.buffer, offset, packet, STP_BAD_RECEIVE);
}

static void finish(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_responder *r = &qp->responder;

	r->kind = 0;
	r->msn++;
	stp_qp_record_ack(qp, r->expected_psn + stp_qp_psn_count(qp, packet->length) - 1, r->msn);
	if (packet->traits & (STP_IS_SEND | STP_HAS_IMMEDIATE)) {
		struct stp_arrival arrival = { packet->traits, r->offset, packet->immediate,
					       packet->solicited };
		struct stp_cqe cqe = { .wr_id = r->receive.wr_id, .source_qpn = qp->attr.dest_qpn };

		r->has_receive = false;
		stp_receive_complete(qp, &cqe, &arrival);
	}
}

enum stp_verdict stp_message_accept(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_responder *r = &qp->responder;
	u32 kind = packet->traits & STP_KIND_MASK;
	bool first = packet->traits & STP_IS_FIRST;
	u32 offset = first ? 0 : r->offset;
	u32 length = offset + packet->length;
	enum stp_verdict verdict;

	if (unlikely(r->kind != (first ? 0 : kind) ||
		     !stp_qp_payload_fits(qp, packet->length, packet->traits & STP_IS_LAST)))
		return STP_INVALID;
	verdict = kind == STP_IS_SEND ? accept_send(qp, packet, offset, &length)
				      : accept_write(qp, packet, offset);
	if (unlikely(verdict))
		return verdict;
	r->kind = kind;
	r->offset = length;
	if (packet->traits & STP_IS_LAST)
		finish(qp, packet);
	return STP_ACCEPTED;
}

/* IBA 9.9.3.1, classes D and E: a QP's own receive serves the next message, and an SRQ's ends. */
void stp_message_drop(struct stp_qp *qp, enum stp_verdict verdict, const struct stp_packet *packet)
{
	if (verdict == STP_BAD_RECEIVE) {
		stp_responder_refuse(qp, verdict, packet->psn, packet);
		return;
	}
	if (verdict == STP_TOO_LONG && qp->shares_rq) {
		stp_explain_refusal(qp, verdict, packet);
		stp_receive_abandon(qp, STP_WC_LOC_LEN_ERR);
	} else {
		stp_explain_drop(qp, verdict, packet);
	}
	stp_count(qp->engine,
		  verdict == STP_NOT_READY ? STP_CTR_OUT_OF_BUFFER : STP_CTR_RX_UNEXPECTED, 1);
}
