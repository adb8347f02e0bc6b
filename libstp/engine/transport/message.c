// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "message.h"

#include "libstp/engine/verbs/access.h"
#include "libstp/engine/verbs/extension.h"
#include "libstp/engine/verbs/qp.h"
#include "stages.h"
#include "libstp/engine/verbs/windows.h"

enum stp_verdict stp_target_check(const struct stp_qp *qp, const struct stp_packet *packet,
				  u64 length, enum stp_access access, struct stp_sge *target)
{
	struct stp_buffer buffer = { target, qp->pd, 1, access };
	enum stp_verdict verdict = stp_remote_check(qp, access, packet->rkey);

	if (unlikely(verdict))
		return verdict;
	if (unlikely(length > STP_MAX_MESSAGE))
		return STP_MALFORMED;
	*target = (struct stp_sge){ packet->address, length, packet->rkey };
	return stp_buffer_allows(qp, &buffer, length) ? STP_ACCEPTED : STP_FORBIDDEN;
}

const struct stp_region *stp_target_region(const struct stp_engine *engine,
					   const struct stp_packet *write)
{
	const struct stp_qp *qp = stp_engine_find_qp(engine, write->dest_qpn);
	const struct stp_key *entry;
	struct stp_sge target;

	if (!qp || qp->type != STP_QP_RC || !stp_qp_is_receiving(qp) ||
	    !stp_qp_is_from_peer(qp, write->origin) ||
	    write->origin->path_mtu != qp->attr.path_mtu || !write->length ||
	    stp_qp_is_inspected(qp) ||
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
	if (unlikely(length > r->receive.capacity) && !qp->sink)
		return STP_TOO_LONG;
	return length > STP_MAX_MESSAGE ? STP_TOO_LONG : STP_ACCEPTED;
}

void stp_receive_complete(struct stp_qp *qp, struct stp_cqe *cqe, const struct stp_arrival *arrival)
{
	stp_arrival_describe(arrival, cqe);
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

static enum stp_verdict locate_write(struct stp_qp *qp, const struct stp_packet *packet,
				     struct stp_target *target)
{
	struct stp_responder *r = &qp->responder;
	u64 end = target->offset + packet->length;
	enum stp_verdict verdict = STP_ACCEPTED;

	target->buffer = (struct stp_buffer){ &r->target, qp->pd, 1, STP_ACCESS_REMOTE_WRITE };
	if (packet->traits & STP_IS_FIRST)
		verdict = stp_target_check(qp, packet, packet->message_length,
					   STP_ACCESS_REMOTE_WRITE, &r->target);
	if (verdict)
		return verdict;
	if (packet->traits & STP_IS_LAST ? end != r->target.length : end >= r->target.length)
		return STP_WRONG_LENGTH;
	return packet->traits & STP_HAS_IMMEDIATE ? stp_receive_claim(qp, 0) : STP_ACCEPTED;
}

static enum stp_verdict locate_send(struct stp_qp *qp, const struct stp_packet *packet,
				    struct stp_target *target)
{
	enum stp_verdict verdict = stp_receive_claim(qp, target->offset + packet->length);

	if (verdict)
		return verdict;
	target->buffer = qp->responder.receive.buffer;
	if (unlikely(packet->traits & STP_HAS_IETH) &&
	    !stp_window_can_invalidate(qp, packet->immediate, true))
		return STP_FORBIDDEN;
	return STP_ACCEPTED;
}

enum stp_verdict stp_message_locate(struct stp_qp *qp, const struct stp_packet *packet,
				    struct stp_target *target)
{
	const struct stp_responder *r = &qp->responder;
	u32 kind = packet->traits & STP_KIND_MASK;
	bool first = packet->traits & STP_IS_FIRST;

	if (unlikely(r->kind != (first ? 0 : kind)))
		return STP_MALFORMED;
	if (unlikely(!stp_qp_payload_fits(qp, packet, packet->traits & STP_IS_LAST)))
		return STP_NOT_OF_MTU;
	target->offset = first ? 0 : r->offset;
	return kind == STP_IS_SEND ? locate_send(qp, packet, target)
				   : locate_write(qp, packet, target);
}

/* At the last packet, may change `length` to what the receive holds. */
static enum stp_verdict land(struct stp_qp *qp, const struct stp_packet *packet,
			     const struct stp_target *target, u32 *length)
{
	bool is_send = packet->traits & STP_IS_SEND;
	int error;

	*length = target->offset + packet->length;
	if (unlikely(qp->sink && is_send))
		return qp->sink->take(qp, packet, target->offset, length);
	error = stp_buffer_place(qp, &target->buffer, target->offset, packet);
	if (likely(!error))
		return STP_ACCEPTED;
	if (error == -EAGAIN)
		return STP_TRY_AGAIN;
	return is_send ? STP_BAD_RECEIVE : STP_FORBIDDEN;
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
	struct stp_target target;
	enum stp_verdict verdict = stp_message_locate(qp, packet, &target);
	u32 length = 0;

	r->is_placing = false;
	if (likely(!verdict))
		verdict = land(qp, packet, &target, &length);
	if (unlikely(verdict))
		return verdict;
	r->kind = packet->traits & STP_KIND_MASK;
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
