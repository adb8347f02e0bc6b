// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The sending end of long transfers. It repeats its state until the receiver gives the outcome. */
#include "ends.h"

static void end_send(struct stp_qp *qp, struct stp_long *transfer, enum stp_status status)
{
	struct stp_long_sender *sender = &qp->longs->sender;

	transfer->has_ended = true;
	transfer->status = status;
	if (transfer != sender->end.current)
		return;
	/*
	 * A local receiver that has given an outcome pulls nothing more. A silent one still might,
	 * and a peer might repair what it has not delivered.
	 */
	if (status == STP_WC_RETRY_EXC_ERR || (status && !stp_link_is_local(qp->route.link)))
		stp_host_revoke(qp->engine, qp, 0);
	stp_qp_schedule(qp);
}

static void announce(struct stp_qp *qp, enum stp_long_state state)
{
	qp->longs->sender.end.state = state;
	qp->longs->sender.end.owes_packet = true;
	stp_qp_schedule(qp);
}

static void give_up(struct stp_qp *qp, enum stp_long_state reason)
{
	if (qp->longs->sender.end.state <= STP_LONG_RUNNING)
		announce(qp, reason);
}

void stp_long_fault(struct stp_qp *qp, const struct stp_packet *packet)
{
	if (packet->traits & STP_IS_LONG)
		give_up(qp, STP_LONG_FAULTED);
}

void stp_long_cancel_send(struct stp_qp *qp, struct stp_long *transfer)
{
	if (transfer == qp->longs->sender.end.current && qp->longs->sender.has_asked)
		give_up(qp, STP_LONG_CANCELLED);
	else
		end_send(qp, transfer, STP_WC_REM_ABORT_ERR);
}

bool stp_long_is_sending(const struct stp_qp *qp)
{
	return qp->longs && qp->longs->sender.end.current;
}

static bool is_reachable(const struct stp_qp *qp)
{
	struct stp_link *link = qp->route.link;

	if (!stp_link_is_lossless(link) && link->ops->insist)
		link->ops->insist(link);
	return stp_link_is_lossless(link);
}

void stp_long_start(struct stp_qp *qp, struct stp_work *work)
{
	struct stp_long *transfer = qp->longs ? stp_long_oldest(&qp->longs->sender.end) : NULL;
	struct stp_long_sender *sender;

	if (stp_long_is_sending(qp))
		return;
	if (!transfer || transfer->wr_id != work->wqe.wr_id) {
		stp_count(qp->engine, STP_CTR_RING_FAULTS, 1);
		work->status = STP_WC_LOC_QP_OP_ERR;
		return;
	}
	sender = &qp->longs->sender;
	sender->end.current = transfer;
	sender->end.serial++;
	sender->end.round = 0;
	stp_long_note_life(&sender->end);
	sender->end.state = STP_LONG_WAITING;
	sender->end.owes_packet = true;
	sender->has_asked = false;
	sender->sent = 0;
	sender->limit = 0;
	stp_long_wind(qp, &sender->end);
	if (!stp_link_may_be_lossless(qp->route.link))
		end_send(qp, transfer, STP_WC_RESP_TIMEOUT_ERR);
}

static bool take_acceptance(struct stp_qp *qp, const struct stp_long_header *answer)
{
	struct stp_long_sender *sender = &qp->longs->sender;
	struct stp_long *transfer = sender->end.current;

	if (sender->end.state == STP_LONG_WAITING) {
		sender->end.state = STP_LONG_RUNNING;
		transfer->has_begun = true;
	}
	if (answer->offset < transfer->moved || answer->offset > sender->sent)
		return false;
	transfer->memory.is_resting = false;
	transfer->moved = answer->offset;
	sender->limit = answer->limit;
	if (answer->round != sender->end.round)
		sender->sent = transfer->moved;
	sender->end.round = answer->round;
	return true;
}

static enum stp_status status_of(const struct stp_long_end *end, enum stp_long_state outcome)
{
	switch (outcome) {
	case STP_LONG_DONE:
		return STP_WC_SUCCESS;
	case STP_LONG_CANCELLED:
		return STP_WC_REM_ABORT_ERR;
	case STP_LONG_TOO_LONG:
		return STP_WC_REM_INV_REQ_ERR;
	default:
		return end->state == STP_LONG_FAULTED ? STP_WC_LOC_PROT_ERR : STP_WC_REM_OP_ERR;
	}
}

bool stp_long_take_answer(struct stp_qp *qp, const struct stp_long_header *answer)
{
	struct stp_long_sender *sender = &qp->longs->sender;
	struct stp_long *transfer = stp_long_live(&sender->end);

	if (answer->state >= STP_NUM_LONG_STATES)
		return false;
	/* An answer that is merely late is no news. */
	if (!transfer || !sender->has_asked || answer->serial != sender->end.serial)
		return !stp_before(sender->end.serial, answer->serial);
	stp_long_note_life(&sender->end);
	if (answer->state == STP_LONG_RUNNING)
		return take_acceptance(qp, answer);
	if (answer->state == STP_LONG_DONE)
		transfer->moved = transfer->memory.length;
	if (answer->state != STP_LONG_WAITING)
		end_send(qp, transfer, status_of(&sender->end, answer->state));
	return true;
}

static void send_request(struct stp_qp *qp, struct stp_long_sender *sender)
{
	struct stp_packet *packet =
		stp_long_add(qp, &sender->end, STP_OP_LONG_REQUEST, (struct stp_piece){});

	if (!packet)
		return;
	packet->lth.offset = sender->sent;
	packet->lth.limit = sender->end.current->memory.length;
	sender->end.owes_packet = false;
	sender->has_asked = true;
}

static bool send_data(struct stp_qp *qp, struct stp_long_sender *sender)
{
	const struct stp_rolling *memory = &sender->end.current->memory;
	u64 end = stp_min(memory->ready, sender->limit);

	while (sender->sent < end) {
		struct stp_piece piece = stp_tx_piece(qp, memory->length,
						      stp_min(end - sender->sent, STP_LONG_PIECE));
		struct stp_packet *packet = stp_long_add(qp, &sender->end, STP_OP_LONG_DATA, piece);

		if (!packet)
			break;
		packet->lth.offset = sender->sent;
		if (!stp_tx_attach(qp, packet, &memory->buffer, sender->sent))
			return false;
		sender->sent += piece.length;
	}
	return true;
}

static void send_payload(struct stp_qp *qp, struct stp_long_sender *sender)
{
	struct stp_long *transfer = sender->end.current;

	stp_rolling_advance(&transfer->memory, transfer->moved);
	if (transfer->memory.has_failed || (is_reachable(qp) && !send_data(qp, sender)))
		give_up(qp, STP_LONG_FAULTED);
}

static void complete(struct stp_qp *qp, struct stp_long_end *end)
{
	enum stp_status status = end->current->status;

	stp_long_free(end, end->current);
	/* The retire stage fails the QP. */
	if (status == STP_WC_RETRY_EXC_ERR)
		stp_sq_at(&qp->sq, qp->sq.done)->status = status;
	else
		stp_sq_complete(qp, status);
	qp->engine->tx.more = true;
}

void stp_long_run_sender(struct stp_qp *qp)
{
	struct stp_long_sender *sender = &qp->longs->sender;
	struct stp_long *transfer = sender->end.current;

	if (!transfer)
		return;
	if (transfer->has_ended) {
		if (stp_rolling_release(&transfer->memory))
			complete(qp, &sender->end);
		return;
	}
	if (sender->end.owes_packet && is_reachable(qp))
		send_request(qp, sender);
	if (sender->end.state == STP_LONG_RUNNING)
		send_payload(qp, sender);
}

void stp_long_expire_sender(struct stp_qp *qp)
{
	struct stp_long_sender *sender = &qp->longs->sender;
	struct stp_long_end *end = &sender->end;
	bool is_overdue;

	if (!stp_long_tick(qp, end))
		return;
	stp_rolling_expire(&end->current->memory);
	is_overdue = stp_long_is_deserted(qp, end, stp_qp_total_timeout(qp));
	if (is_overdue && !is_reachable(qp) && !sender->has_asked) {
		end_send(qp, end->current, STP_WC_RESP_TIMEOUT_ERR);
	} else if (is_overdue && qp->attr.timeout) {
		stp_count(qp->engine, STP_CTR_LOCAL_ACK_TIMEOUT_ERR, 1);
		end_send(qp, end->current, STP_WC_RETRY_EXC_ERR);
	} else if (!end->overdue.ping || !stp_link_is_lossless(qp->route.link)) {
		/* Requests would only pile up behind a Ping that a stopped peer has yet to answer.
		 */
		announce(qp, end->state);
	}
}
