// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The RC responder: sequence, verdicts and acknowledgements.
 *
 * A NAK acknowledges everything before it, so none can be sent while an earlier request is
 * unfinished. A request that would draw one then is dropped, and asked for again afterwards.
 */
#include "libstp/engine/verbs/qp.h"
#include "message.h"
#include "replies.h"
#include "stages.h"

void stp_responder_reset(struct stp_qp *qp)
{
	stp_host_free(qp->responder.replies);
	qp->responder = (struct stp_responder){};
}

static bool is_busy(const struct stp_qp *qp)
{
	return stp_replies_pending(qp) || qp->responder.sync_ticket;
}

static void ask_again(struct stp_qp *qp)
{
	qp->responder.resend_owed = true;
	qp->responder.nak_sent = true;
	stp_qp_schedule(qp);
}

/* Whether a request is the one expected. If not, it has been dealt with. */
static bool is_in_sequence(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_responder *r = &qp->responder;
	u32 psn = stp_psn_expand(packet->psn, r->expected_psn);

	if (likely(psn == r->expected_psn && !r->sync_ticket))
		return true;
	if (stp_before(r->expected_psn, psn)) {
		stp_count(qp->engine, STP_CTR_OUT_OF_SEQUENCE, 1);
		if (!r->nak_sent)
			ask_again(qp);
		return false;
	}
	stp_count(qp->engine, STP_CTR_DUPLICATE_REQUEST, 1);
	if (packet->traits & (STP_IS_READ | STP_IS_ATOMIC) && psn != r->expected_psn)
		stp_replies_repeat(qp, packet, psn);
	else
		r->ack_owed = true;
	r->ack_may_wait = false;
	stp_qp_schedule(qp);
	return false;
}

/* Fails the QP over the request with `psn`, telling a reliable peer why. */
static void fail(struct stp_qp *qp, u8 syndrome, u32 psn)
{
	stp_count(qp->engine, STP_CTR_REFUSED_REQUESTS, 1);
	qp->responder.nak = syndrome;
	qp->responder.nak_psn = psn;
	stp_qp_fail(qp);
}

/* Only a WRITE's last packet shows that it has immediate data, and so needs a receive. */
static bool claim_for_immediate(struct stp_qp *qp, const struct stp_packet *request)
{
	return request && request->traits & STP_IS_WRITE && request->traits & STP_HAS_IMMEDIATE &&
	       stp_receive_claim(qp, 0) == STP_ACCEPTED;
}

void stp_responder_refuse(struct stp_qp *qp, enum stp_verdict verdict, u32 psn,
			  const struct stp_packet *request)
{
	bool has_receive = verdict == STP_FORBIDDEN && claim_for_immediate(qp, request);
	u8 syndrome = STP_NAK_INVALID_REQUEST;

	stp_explain_refusal(qp, verdict, request);
	if (verdict == STP_TOO_LONG) {
		stp_receive_abandon(qp, STP_WC_LOC_LEN_ERR);
	} else if (verdict == STP_BAD_RECEIVE) {
		syndrome = STP_NAK_REMOTE_OPERATION;
		stp_receive_abandon(qp, STP_WC_LOC_PROT_ERR);
	} else if (verdict == STP_NOT_DURABLE) {
		syndrome = STP_NAK_REMOTE_OPERATION;
		stp_host_async_event(qp->engine, STP_EVENT_QP_FATAL, qp->owner);
	} else if (has_receive) {
		syndrome = STP_NAK_REMOTE_ACCESS;
		stp_receive_abandon(qp, STP_WC_LOC_ACCESS_ERR);
	} else if (verdict == STP_FORBIDDEN) {
		syndrome = STP_NAK_REMOTE_ACCESS;
		stp_host_async_event(qp->engine, STP_EVENT_QP_ACCESS_ERR, qp->owner);
	} else {
		stp_host_async_event(qp->engine, STP_EVENT_QP_REQ_ERR, qp->owner);
	}
	fail(qp, syndrome, psn);
}

void stp_responder_fault(struct stp_qp *qp, u32 psn)
{
	qp->responder.faulted = true;
	qp->responder.nak_psn = psn;
	stp_qp_schedule(qp);
}

void stp_responder_conclude(struct stp_qp *qp, enum stp_verdict verdict, u32 psn_count,
			    const struct stp_packet *request)
{
	struct stp_responder *r = &qp->responder;

	r->nak = 0;
	r->nak_sent = false;
	r->rnr_sent = false;
	if (likely(verdict == STP_ACCEPTED)) {
		r->expected_psn += psn_count;
	} else if (verdict == STP_PENDING) {
		r->resend_owed = false;
	} else if (verdict == STP_TRY_AGAIN || is_busy(qp)) {
		ask_again(qp);
	} else if (verdict == STP_NOT_READY) {
		stp_count(qp->engine, STP_CTR_OUT_OF_BUFFER, 1);
		r->nak = STP_SYNDROME_KIND_RNR | qp->attr.min_rnr_timer;
		r->nak_psn = r->expected_psn;
		r->nak_sent = true;
		r->rnr_sent = true;
		stp_qp_schedule(qp);
	} else if (r->has_lent) {
		/* The request comes again only once the peer has taken what lies before our NAK. */
		r->has_lent = false;
		ask_again(qp);
	} else {
		stp_responder_refuse(qp, verdict, r->expected_psn, request);
	}
}

static void take_request(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_responder *r = &qp->responder;
	u32 length = packet->traits & STP_IS_READ ? packet->message_length : packet->length;
	enum stp_verdict verdict;

	if (unlikely(!is_in_sequence(qp, packet)))
		return;
	if (unlikely(r->replies) && !(packet->traits & STP_IS_READ))
		stp_replies_hurry(qp);

	if (unlikely(r->faulted)) {
		verdict = STP_TRY_AGAIN;
	} else if (packet->traits & (STP_IS_READ | STP_IS_ATOMIC)) {
		verdict = r->kind ? STP_MALFORMED : stp_replies_accept(qp, packet);
		stp_qp_schedule(qp);
	} else {
		verdict = stp_message_accept(qp, packet);
		if (verdict == STP_ACCEPTED &&
		    (packet->ack_request || packet->traits & STP_IS_LAST || packet->origin->link)) {
			r->ack_may_wait = !packet->ack_request && (!r->ack_owed || r->ack_may_wait);
			r->ack_owed = true;
			stp_qp_schedule(qp);
		}
	}
	stp_responder_conclude(qp, verdict, stp_qp_psn_count(qp, length), packet);
}

static void take_requests(struct stp_qp *qp, struct stp_batch *batch)
{
	stp_batch_consume(qp, batch, take_request);
}

const struct stp_stage stp_responder_stage = { STP_STAGE_RESPONDER, STP_IS_REQUEST, take_requests };

static bool add_acknowledgement(struct stp_qp *qp, u8 syndrome, u32 psn)
{
	struct stp_responder *r = &qp->responder;
	struct stp_packet *packet = stp_tx_add_bare(qp, STP_OP_ACK, psn);

	if (!packet)
		return false;
	packet->syndrome = syndrome;
	packet->msn = r->msn;
	r->ack_owed = false;
	return true;
}

static void add_ack_or_nak(struct stp_qp *qp)
{
	struct stp_responder *r = &qp->responder;

	if (unlikely(r->nak)) {
		if (add_acknowledgement(qp, r->nak, r->nak_psn)) {
			r->nak = 0;
			r->resend_owed = false;
		}
	} else if (r->ack_owed) {
		add_acknowledgement(qp, STP_SYNDROME_ACK, r->expected_psn - 1);
	}
}

void stp_responder_add_last_ack(struct stp_qp *qp)
{
	struct stp_responder *r = &qp->responder;

	add_ack_or_nak(qp);
	/* Flushing forgets which requests were unfinished, so only a NAK may still follow. */
	r->ack_owed = false;
	r->resend_owed = false;
	r->faulted = false;
	stp_replies_forget(qp);
}

static void acknowledge(struct stp_qp *qp, struct stp_batch *batch)
{
	struct stp_responder *r = &qp->responder;

	(void)batch;
	if (!(r->ack_owed | r->resend_owed | r->nak) || qp->lost_completion || r->faulted ||
	    stp_replies_pending(qp) || r->ack_delay.is_holding)
		return;
	if (unlikely(r->resend_owed) && !r->nak && !is_busy(qp))
		r->resend_owed = !add_acknowledgement(qp, STP_NAK_SEQUENCE, r->expected_psn);
	else
		add_ack_or_nak(qp);
}

const struct stp_stage stp_acknowledge_stage = { .id = STP_STAGE_ACKNOWLEDGE, .run = acknowledge };
