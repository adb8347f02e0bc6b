// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Acknowledgements, responses and timeouts, and the completions that they bring. */
#include "libstp/engine/verbs/completion.h"
#include "libstp/engine/verbs/extension.h"
#include "liveness.h"
#include "stages.h"

#define INFINITE_RETRIES 7
#define MAX_RNR_BACKOFF	 8

/* Longer than an ACK is held back. */
#define FIRST_LOOK_DELAY (2 * STP_LONGEST_ACK_DELAY)

static void restart_timer(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;

	r->deadline = STP_NEVER;
	r->overdue_at = 0;
	if (qp->sq.done == qp->sq.started)
		return;
	r->deadline =
		qp->engine->now + (unlikely(stp_liveness_is_hopeless(qp)) ? STP_GONE_TIMEOUT
									  : stp_qp_ack_timeout(qp));
	stp_qp_wake_at(qp, r->deadline);
	if (unlikely(r->probe.armed_until))
		stp_tail_probe_restart(qp);
}

void stp_requester_heard(struct stp_qp *qp)
{
	qp->requester.retries = 0;
	if (!qp->requester.rnr_waiting)
		restart_timer(qp);
}

static void go_back(struct stp_qp *qp)
{
	qp->requester.next_psn = qp->requester.oldest_psn;
	qp->requester.rewound = true;
	qp->requester.probe.timed_at = 0;
	qp->sq.next = qp->sq.done;
	stp_requester_charge(qp);
	stp_qp_schedule(qp);
}

static void recover_from_loss(struct stp_qp *qp)
{
	if (!qp->requester.rewound && !stp_link_is_lossless(qp->route.link))
		stp_bound_shrink(&qp->route.link->bound, qp->engine->now);
	go_back(qp);
}

/* A lossless link drops packets only on purpose. */
static void note_loss(struct stp_qp *qp)
{
	if (!stp_link_is_lossless(qp->route.link) || qp->injector)
		stp_tail_probe_arm(qp);
	recover_from_loss(qp);
}

/* Most requests of a stream end with nothing to tell or to undo. */
static void pass_silent_requests(struct stp_qp *qp)
{
	const struct stp_sq sq = qp->sq;
	u32 done = sq.done, oldest_psn = qp->requester.oldest_psn;

	for (; done != sq.next; done++) {
		const struct stp_work *work = stp_sq_at(&sq, done);

		if (work->wqe.flags & STP_SEND_SIGNALED || work->status ||
		    stp_before(oldest_psn, work->psn + work->psn_count))
			break;
	}
	qp->sq.done = done;
}

void stp_requester_retire(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;
	struct stp_sq *sq = &qp->sq;
	u32 was_done = sq->done;

	if (sq->next - sq->done > 1 && !qp->signal_all && !r->reads)
		pass_silent_requests(qp);
	while (sq->done != sq->ring.position) {
		struct stp_work *work = stp_sq_at(sq, sq->done);

		if (unlikely(work->status)) {
			stp_qp_fail_send(qp, work->status);
			return;
		}
		if (sq->done == sq->started ||
		    stp_before(r->oldest_psn, work->psn + work->psn_count))
			break;
		r->reads -= work->kind->has_response;
		r->bulk_reads -= work->bulk_read;
		stp_sq_succeed(qp, work);
	}
	if (sq->done != was_done && stp_sq_has_unsent(sq))
		stp_qp_schedule(qp);
	if (unlikely(qp->attr.draining) && sq->done == sq->started &&
	    !STP_EXTENSIONS_ASK(is_sending, qp)) {
		qp->attr.draining = false;
		if (qp->attr.notify_drained)
			stp_host_async_event(qp->engine, STP_EVENT_SQ_DRAINED, qp->owner);
	}
}

void stp_requester_advance(struct stp_qp *qp, u32 psn)
{
	struct stp_requester *r = &qp->requester;

	if (!stp_before(r->oldest_psn, psn))
		return;
	if (unlikely(r->charged))
		stp_bound_grow(&qp->route.link->bound, psn - r->oldest_psn,
			       stp_requester_packet_cost(qp), qp->engine->now);
	r->oldest_psn = psn;
	if (stp_before(r->next_psn, psn))
		r->next_psn = psn;
	if (stp_before(r->sent_psn, psn))
		r->sent_psn = psn;
	if (unlikely(r->charged))
		stp_requester_charge(qp);
	r->rewound = false;
	r->rnr_retries = 0;
	if (unlikely(r->probe.armed_until))
		stp_tail_probe_advance(qp);
	stp_requester_retire(qp);
	stp_requester_heard(qp);
	if (stp_sq_has_unsent(&qp->sq))
		stp_qp_schedule(qp);
}

/* The oldest request before `psn` that needs a response, or NULL. */
static const struct stp_work *unanswered_before(const struct stp_qp *qp, u32 psn)
{
	for (u32 position = qp->sq.done; position != qp->sq.started; position++) {
		const struct stp_work *work = stp_sq_at(&qp->sq, position);

		if (!stp_before(work->psn, psn))
			break;
		if (work->kind->has_response)
			return work;
	}
	return NULL;
}

bool stp_requester_acknowledge(struct stp_qp *qp, u32 psn)
{
	struct stp_requester *r = &qp->requester;
	const struct stp_work *work;

	if (!stp_before(r->oldest_psn, psn))
		return true;
	work = r->reads ? unanswered_before(qp, psn) : NULL;
	stp_requester_advance(qp, work ? work->psn : psn);
	if (work && !r->rewound && qp->attr.state != STP_QP_ERR) {
		stp_count(qp->engine, STP_CTR_IMPLIED_NAK_SEQ_ERR, 1);
		note_loss(qp);
	}
	return !work && qp->attr.state != STP_QP_ERR;
}

void stp_requester_take_recorded_ack(struct stp_qp *qp, u32 psn)
{
	const struct stp_requester *r = &qp->requester;

	psn = stp_psn_expand(psn & STP_24_BITS, r->oldest_psn);
	if (psn - r->oldest_psn < r->sent_psn - r->oldest_psn)
		stp_requester_acknowledge(qp, psn + 1);
}

/* IBA table 45: 10 us, then steps of about the square root of two; zero is the longest. */
static u64 rnr_delay(u32 code)
{
	if (code == 1)
		return 10 * STP_USEC;
	code = code ? code : 32;
	return (code & 1 ? 30 * STP_USEC : 20 * STP_USEC) << (code - 2) / 2;
}

static void wait_for_receiver(struct stp_qp *qp, u32 code)
{
	struct stp_requester *r = &qp->requester;

	stp_count(qp->engine, STP_CTR_RNR_NAKS, 1);
	r->rnr_delay = rnr_delay(code);
	if (qp->attr.rnr_retry == INFINITE_RETRIES) {
		/* A long wait must not keep two processors busy. */
		r->rnr_delay = stp_max(r->rnr_delay, 10 * STP_USEC << r->rnr_retries);
		r->rnr_retries = stp_min(r->rnr_retries + 1, MAX_RNR_BACKOFF);
	} else if (r->rnr_retries++ == qp->attr.rnr_retry) {
		stp_qp_fail_send(qp, STP_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	go_back(qp);
	r->rnr_waiting = true;
	r->retries = 0;
	/* The time may lag here, so the wait starts from the timer handler. */
	r->deadline = qp->engine->now;
	stp_qp_wake_at(qp, r->deadline);
}

static enum stp_status nak_status(u8 syndrome)
{
	if (syndrome == STP_NAK_INVALID_REQUEST)
		return STP_WC_REM_INV_REQ_ERR;
	if (syndrome == STP_NAK_REMOTE_ACCESS)
		return STP_WC_REM_ACCESS_ERR;
	return syndrome == STP_NAK_REMOTE_OPERATION ? STP_WC_REM_OP_ERR : STP_WC_BAD_RESP_ERR;
}

/* A responder that has failed in the middle of a READ will not send what is missing before. */
static bool ends_oldest_request(const struct stp_qp *qp, u8 syndrome, u32 psn)
{
	const struct stp_work *work = stp_sq_at(&qp->sq, qp->sq.done);

	return syndrome > STP_NAK_SEQUENCE && stp_qp_is_sending(qp) &&
	       qp->sq.done != qp->sq.started && psn - work->psn < work->psn_count;
}

/* A sequence NAK costs no retry and does not restart the timer, which still bounds the wait. */
static void take_nak(struct stp_qp *qp, u8 syndrome, u32 psn)
{
	struct stp_requester *r = &qp->requester;

	if ((!stp_requester_acknowledge(qp, psn) && !ends_oldest_request(qp, syndrome, psn)) ||
	    psn == r->sent_psn || r->rnr_waiting)
		return;
	if ((syndrome & STP_SYNDROME_KIND_MASK) == STP_SYNDROME_KIND_RNR) {
		wait_for_receiver(qp, syndrome & STP_SYNDROME_VALUE_MASK);
	} else if (syndrome == STP_NAK_SEQUENCE) {
		stp_count(qp->engine, STP_CTR_PACKET_SEQ_ERR, 1);
		note_loss(qp);
	} else {
		stp_qp_fail_send(qp, nak_status(syndrome));
	}
}

static bool answers(const struct stp_qp *qp, const struct stp_packet *packet,
		    const struct stp_work *work, u32 offset)
{
	u32 remaining = work->length - offset;

	if (work->wqe.opcode == STP_WR_ATOMIC_WRITE || work->wqe.opcode == STP_WR_FLUSH)
		return packet->opcode == STP_OP_READ_RESPONSE_ONLY && !packet->length;
	if (work->wqe.opcode != STP_WR_READ)
		return work->kind->has_response && packet->opcode == STP_OP_ATOMIC_ACK;
	return packet->traits & STP_IS_READ && packet->length <= remaining &&
	       stp_qp_payload_fits(qp, packet, packet->length == remaining);
}

bool stp_requester_locate(struct stp_qp *qp, const struct stp_packet *packet,
			  struct stp_target *target)
{
	const struct stp_requester *r = &qp->requester;
	const struct stp_work *work = stp_sq_at(&qp->sq, qp->sq.done);

	if (!stp_qp_is_sending(qp) || r->oldest_psn == r->sent_psn ||
	    (packet->psn ^ r->oldest_psn) & STP_24_BITS || work->wqe.opcode != STP_WR_READ)
		return false;
	target->buffer = work->buffer;
	target->offset = (r->oldest_psn - work->psn) << qp->mtu_shift;
	return answers(qp, packet, work, target->offset);
}

/* The packet has the oldest PSN. */
static void take_response(struct stp_qp *qp, const struct stp_packet *packet, u32 psn)
{
	const struct stp_work *work = stp_sq_at(&qp->sq, qp->sq.done);
	u32 offset = (psn - work->psn) << qp->mtu_shift;
	int error;

	if (unlikely(!answers(qp, packet, work, offset))) {
		stp_qp_fail_send(qp, STP_WC_BAD_RESP_ERR);
		return;
	}
	if (packet->traits & STP_IS_ATOMIC)
		error = stp_buffer_write(qp, &work->buffer, 0, &packet->original, sizeof(u64));
	else
		error = stp_buffer_place(qp, &work->buffer, offset, packet);

	if (likely(!error))
		stp_requester_advance(qp, psn + stp_qp_psn_count(qp, packet->length));
	else if (error == -EAGAIN)
		go_back(qp);
	else
		stp_qp_fail_send(qp, STP_WC_LOC_PROT_ERR);
}

static bool awaits_flush(const struct stp_qp *qp)
{
	return qp->sq.done != qp->sq.started &&
	       stp_sq_at(&qp->sq, qp->sq.done)->wqe.opcode == STP_WR_FLUSH;
}

static void take_packet(struct stp_qp *qp, const struct stp_packet *packet)
{
	const struct stp_requester *r = &qp->requester;
	u32 psn = stp_psn_expand(packet->psn, r->oldest_psn);
	bool is_nak = packet->opcode == STP_OP_ACK && packet->syndrome & STP_SYNDROME_KIND_MASK;

	if (unlikely(psn - r->oldest_psn >= r->sent_psn - r->oldest_psn + is_nak)) {
		/* An ACK that is merely late is no news, but that a slow sync goes on. */
		if (packet->opcode != STP_OP_ACK || !stp_before(psn, r->oldest_psn))
			stp_count(qp->engine, STP_CTR_RX_UNEXPECTED, 1);
		else if (!is_nak && psn + 1 == r->oldest_psn && awaits_flush(qp))
			stp_requester_heard(qp);
	} else if (unlikely(is_nak)) {
		take_nak(qp, packet->syndrome, psn);
	} else if (packet->opcode == STP_OP_ACK) {
		stp_requester_acknowledge(qp, psn + 1);
	} else if (stp_requester_acknowledge(qp, psn)) {
		take_response(qp, packet, psn);
	} else if (qp->requester.rewound && !qp->requester.rnr_waiting) {
		/* The responder cannot hear our repeated request until it has sent all this. */
		restart_timer(qp);
	}
}

static void take_packets(struct stp_qp *qp, struct stp_batch *batch)
{
	stp_batch_consume(qp, batch, take_packet);
}

const struct stp_stage stp_completer_stage = { STP_STAGE_COMPLETER, STP_IS_RESPONSE, take_packets };

static void end_rnr_wait(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;

	if (r->rnr_delay) {
		r->deadline = qp->engine->now + r->rnr_delay;
		r->rnr_delay = 0;
		stp_qp_wake_at(qp, r->deadline);
		return;
	}
	r->rnr_waiting = false;
	restart_timer(qp);
	stp_qp_schedule(qp);
}

/* Waiting for a turn, here or at the responder, is no fault of the peer's. */
static bool is_only_queueing(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;
	struct stp_link *link = qp->route.link;
	bool has_sent = r->next_psn != r->oldest_psn,
	     is_blocked = stp_list_linked(&qp->blocked_node);
	u64 moved_at = link->drained_at;

	if (stp_liveness_is_known(link))
		return !has_sent && is_blocked ? !link->ops->is_silent(link)
					       : stp_liveness_should_wait(qp, &r->overdue);
	if (qp->engine->now - r->overdue_at < link->patience)
		return true;
	if (is_blocked && !link->is_polled)
		moved_at = has_sent ? 0 : link->bound.moved_at;
	return (!has_sent || is_blocked) && qp->engine->now - moved_at < stp_qp_ack_timeout(qp);
}

static void look_again(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;
	u64 delay = FIRST_LOOK_DELAY << stp_min(r->overdue.looks, 16);

	r->overdue.looks += delay < stp_qp_ack_timeout(qp);
	r->deadline = qp->engine->now + stp_min(delay, stp_qp_ack_timeout(qp));
	stp_qp_wake_at(qp, r->deadline);
}

/* The time that it took to make sure comes out of the next timeout. */
static void retry(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;
	u64 spent =
		stp_min(qp->engine->now - r->overdue_at, stp_qp_ack_timeout(qp) - FIRST_LOOK_DELAY);

	restart_timer(qp);
	r->deadline -= spent;
	stp_qp_wake_at(qp, r->deadline);
	note_loss(qp);
}

void stp_requester_expire(struct stp_qp *qp)
{
	struct stp_requester *r = &qp->requester;

	if (!stp_qp_is_due(qp, r->deadline)) {
		if (stp_tail_probe_is_due(qp))
			recover_from_loss(qp);
		return;
	}
	if (r->rnr_waiting) {
		end_rnr_wait(qp);
		return;
	}
	if (qp->sq.done == qp->sq.started) {
		restart_timer(qp);
		return;
	}
	if (!r->overdue_at) {
		r->overdue_at = qp->engine->now;
		r->overdue = (struct stp_overdue){};
	}
	if (is_only_queueing(qp)) {
		look_again(qp);
		return;
	}
	stp_count(qp->engine, STP_CTR_LOCAL_ACK_TIMEOUT_ERR, 1);
	/* A timeout of zero never gives up. Unlike a card, it still repairs a lost packet. */
	if (stp_liveness_is_hopeless(qp) ||
	    (qp->attr.timeout && qp->engine->now >= qp->route.link->excused_until &&
	     r->retries++ == qp->attr.retry_count))
		stp_qp_fail_send(qp, STP_WC_RETRY_EXC_ERR);
	else
		retry(qp);
}
