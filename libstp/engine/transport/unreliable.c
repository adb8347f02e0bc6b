// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* UC, and the sending side of UD: a request is complete once it has left. */
#include "datagram.h"
#include "libstp/engine/verbs/qp.h"
#include "message.h"
#include "stages.h"

#define PATIENCE    (250 * STP_MSEC)
#define SECOND_LOOK (10 * STP_MSEC)

static bool add_packet(struct stp_qp *qp, struct stp_work *work)
{
	struct stp_packet *packet = stp_requester_add_payload(qp, work);

	if (packet && qp->type == STP_QP_UD) {
		stp_datagram_describe(qp, work, packet);
		qp->requester.has_sent_early |= qp->route.link->is_early;
	}
	return packet;
}

static void discard(struct stp_qp *qp, const struct stp_work *work)
{
	stp_count(qp->engine, STP_CTR_TX_DISCARDS, 1);
	stp_count(qp->engine, STP_CTR_RING_OVERRUNS, 1);
	qp->requester.next_psn = work->psn + work->psn_count;
	qp->engine->tx.blocked = false;
}

/*
 * A receiver that has stopped must not stop its senders too. But if we were the one that stopped,
 * its grant may lie unread, so the host gets time to read what has come.
 */
static bool has_waited_enough(struct stp_qp *qp)
{
	struct stp_link *link = qp->route.link;

	if (!qp->engine->tx.blocked || qp->engine->now - link->drained_at <= PATIENCE)
		return false;
	if (link->overdue_at <= link->drained_at)
		link->overdue_at = qp->engine->now;
	return stp_qp_is_due(qp, link->overdue_at + SECOND_LOOK);
}

void stp_unreliable_expire(struct stp_qp *qp)
{
	if (qp->type != STP_QP_RC && stp_list_linked(&qp->blocked_node))
		stp_qp_schedule(qp);
}

static bool send_work(struct stp_qp *qp, struct stp_work *work)
{
	enum stp_aim aim = qp->type == STP_QP_UD ? stp_datagram_aim(qp, work) : STP_AIM_READY;

	if (aim == STP_AIM_LATER ||
	    (qp->sq.next == qp->sq.started && !stp_requester_begin(qp, work)))
		return false;
	while (!stp_requester_has_sent(&qp->requester, work)) {
		if (aim == STP_AIM_READY && add_packet(qp, work))
			continue;
		if (aim == STP_AIM_READY && !has_waited_enough(qp))
			return false;
		discard(qp, work);
	}
	return true;
}

static void send_unreliably(struct stp_qp *qp, struct stp_batch *batch)
{
	struct stp_work *work;

	(void)batch;
	while ((work = stp_requester_next(qp)) && send_work(qp, work))
		qp->sq.next++;
	/* The program may end once it has its completion, and would take an early link along. */
	qp->requester.has_sent_early &= qp->engine->early_links != 0;
	if (likely(!qp->requester.has_sent_early))
		qp->requester.oldest_psn = qp->requester.next_psn;
}

const struct stp_stage stp_unreliable_stage = { .id = STP_STAGE_UNRELIABLE,
						.run = send_unreliably };

/* IBA 9.8.2: a gap spoils the message in progress, and its receive serves the next. */
static void take_packet(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_responder *r = &qp->responder;
	enum stp_verdict verdict;

	if (packet->traits & STP_IS_FIRST || (packet->psn ^ r->expected_psn) & STP_24_BITS)
		r->kind = 0;
	r->expected_psn = packet->psn + stp_qp_psn_count(qp, packet->length);
	verdict = stp_message_accept(qp, packet);
	if (likely(verdict == STP_ACCEPTED))
		return;
	r->kind = 0;
	stp_message_drop(qp, verdict, packet);
}

static void take_packets(struct stp_qp *qp, struct stp_batch *batch)
{
	stp_batch_consume(qp, batch, take_packet);
}

const struct stp_stage stp_uc_responder_stage = { STP_STAGE_UC_RESPONDER, STP_IS_REQUEST,
						  take_packets };
