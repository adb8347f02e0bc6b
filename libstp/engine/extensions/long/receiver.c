// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The receiving end of long transfers. It decides each outcome, and repeats it when asked. */
#include "ends.h"

/* A receiver gives up on a silent sender no sooner than this, so that its pages come free. */
#define LEAST_TIMEOUT (10 * STP_SEC)

/* A receive that is posted answers an offer this recent. An older one must come again. */
#define OFFER_LIFETIME (4 * STP_LONG_TICK)

void stp_long_complete_receive(struct stp_qp *qp, struct stp_long *transfer, enum stp_status status)
{
	struct stp_cqe cqe = {
		.status = status,
		.opcode = STP_WC_LONG_RECV,
		.wr_id = transfer->wr_id,
		.length = (u32)transfer->moved,
		.immediate = transfer->moved >> 32,
		.source_qpn = qp->attr.dest_qpn,
	};

	stp_long_free(&qp->longs->receiver.end, transfer);
	stp_qp_complete(qp, qp->recv_cq, &cqe, true);
}

static void announce(struct stp_qp *qp, enum stp_long_state state)
{
	qp->longs->receiver.end.state = state;
	qp->longs->receiver.end.owes_packet = true;
	stp_qp_schedule(qp);
}

static void conclude(struct stp_qp *qp, enum stp_long_state outcome, enum stp_status status)
{
	struct stp_long_receiver *receiver = &qp->longs->receiver;
	struct stp_long *transfer = stp_long_live(&receiver->end);

	announce(qp, outcome);
	if (!transfer)
		return;
	transfer->has_ended = true;
	transfer->status = status;
	if (outcome != STP_LONG_DONE)
		return;
	transfer->moved = transfer->memory.length;
	stp_count(qp->engine, STP_CTR_SCHEDULED_TRANSFERS, !stp_link_is_local(qp->route.link));
}

static void fault(struct stp_qp *qp)
{
	conclude(qp, STP_LONG_FAULTED, STP_WC_LOC_PROT_ERR);
}

void stp_long_cancel_receive(struct stp_qp *qp, struct stp_long *transfer)
{
	if (transfer == qp->longs->receiver.end.current)
		conclude(qp, STP_LONG_CANCELLED, STP_WC_REM_ABORT_ERR);
	else
		stp_long_complete_receive(qp, transfer, STP_WC_REM_ABORT_ERR);
}

/* The link keeps order, so whatever is ahead of us proves a loss. A new round goes back. */
static void ask_again(struct stp_qp *qp)
{
	qp->longs->receiver.end.round++;
	announce(qp, STP_LONG_RUNNING);
}

static void note_offer(struct stp_qp *qp, const struct stp_long_header *request)
{
	struct stp_long_receiver *receiver = &qp->longs->receiver;

	/* Only a sender that has been reset leaves a transfer unfinished. */
	conclude(qp, STP_LONG_WAITING, STP_WC_REM_ABORT_ERR);
	receiver->has_serial = true;
	receiver->offered = request->limit;
	receiver->end.serial = request->serial;
	receiver->end.round = 0;
}

bool stp_long_take_request(struct stp_qp *qp, const struct stp_long_header *request)
{
	struct stp_long_receiver *receiver = &qp->longs->receiver;
	struct stp_long_end *end = &receiver->end;

	if (request->state > STP_LONG_FAULTED)
		return false;
	if (!receiver->has_serial || end->serial != request->serial) {
		/* It began before we were reset, so its first bytes are gone. */
		if (request->state == STP_LONG_RUNNING)
			return false;
		note_offer(qp, request);
	}
	receiver->heard_at = qp->engine->now;
	stp_long_note_life(end);
	end->owes_packet = true;
	if (end->current)
		end->current->memory.is_resting = false;
	if (end->state > STP_LONG_RUNNING)
		return true;
	if (request->state == STP_LONG_CANCELLED)
		conclude(qp, STP_LONG_CANCELLED, STP_WC_REM_ABORT_ERR);
	else if (request->state == STP_LONG_FAULTED)
		conclude(qp, STP_LONG_FAULTED, STP_WC_REM_OP_ERR);
	else if (end->current && end->state == STP_LONG_RUNNING && request->round == end->round &&
		 request->offset > end->current->moved)
		ask_again(qp);
	return true;
}

static void place(struct stp_qp *qp, struct stp_long *transfer, const struct stp_packet *packet)
{
	int error = stp_buffer_place(qp, &transfer->memory.buffer, transfer->moved, packet);

	if (unlikely(error)) {
		if (error == -EAGAIN)
			ask_again(qp);
		else
			fault(qp);
		return;
	}
	transfer->moved += packet->length;
	if (transfer->moved == transfer->memory.length)
		conclude(qp, STP_LONG_DONE, STP_WC_SUCCESS);
	else
		announce(qp, STP_LONG_RUNNING);
}

/* The transfer that a packet of data is for, or NULL. */
static struct stp_long *transfer_of(const struct stp_qp *qp, const struct stp_packet *packet)
{
	const struct stp_long_end *end = &qp->longs->receiver.end;
	struct stp_long *transfer = stp_long_live(end);

	if (!transfer || packet->lth.serial != end->serial || packet->lth.round != end->round ||
	    packet->length >
		    stp_min(stp_excess(transfer->memory.ready, transfer->moved), STP_LONG_PIECE))
		return NULL;
	return transfer;
}

bool stp_long_locate(struct stp_qp *qp, const struct stp_packet *packet, struct stp_target *target)
{
	const struct stp_long *transfer = transfer_of(qp, packet);

	if (!transfer || packet->lth.offset != transfer->moved)
		return false;
	target->buffer = transfer->memory.buffer;
	target->offset = transfer->moved;
	return true;
}

bool stp_long_take_data(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_long *transfer = transfer_of(qp, packet);

	if (!transfer)
		return false;
	stp_long_note_life(&qp->longs->receiver.end);
	if (likely(packet->lth.offset == transfer->moved))
		place(qp, transfer, packet);
	else
		ask_again(qp);
	return true;
}

static void accept_offer(struct stp_qp *qp, struct stp_long_receiver *receiver)
{
	struct stp_long *transfer = stp_long_oldest(&receiver->end);

	if (!transfer || qp->engine->now - receiver->heard_at > OFFER_LIFETIME)
		return;
	receiver->end.current = transfer;
	if (receiver->offered > transfer->memory.length) {
		conclude(qp, STP_LONG_TOO_LONG, STP_WC_LOC_LEN_ERR);
		return;
	}
	transfer->has_begun = true;
	transfer->memory.length = receiver->offered;
	stp_long_wind(qp, &receiver->end);
	if (receiver->offered)
		announce(qp, STP_LONG_RUNNING);
	else
		conclude(qp, STP_LONG_DONE, STP_WC_SUCCESS);
}

static void roll(struct stp_qp *qp, struct stp_long_receiver *receiver)
{
	struct stp_long *transfer = receiver->end.current;
	struct stp_rolling *memory = &transfer->memory;

	stp_rolling_advance(memory, transfer->moved);
	if (memory->has_failed)
		fault(qp);
	else
		receiver->end.owes_packet |= receiver->granted != memory->ready;
}

static bool send_answer(struct stp_qp *qp, struct stp_long_receiver *receiver, bool is_final)
{
	const struct stp_long *transfer = stp_long_live(&receiver->end);
	struct stp_packet *packet =
		stp_long_add(qp, &receiver->end, STP_OP_LONG_ANSWER, (struct stp_piece){});

	if (!packet)
		return false;
	receiver->end.owes_packet = false;
	/* Told of a success before it completes here, the sender could get its next message ahead.
	 */
	if (!is_final && receiver->end.current && receiver->end.state == STP_LONG_DONE)
		packet->lth.state = STP_LONG_WAITING;
	if (transfer) {
		receiver->granted = transfer->memory.ready;
		packet->lth.offset = transfer->moved;
		packet->lth.limit = receiver->granted;
	}
	return true;
}

/* A success leaves before the program can see it, since the program may end at once. */
static void complete(struct stp_qp *qp, struct stp_long_receiver *receiver)
{
	struct stp_long *transfer = receiver->end.current;
	struct stp_tx *tx = &qp->engine->tx;

	if (receiver->end.state == STP_LONG_DONE && stp_link_is_lossless(qp->route.link)) {
		if (!send_answer(qp, receiver, true))
			return;
		stp_stages_emit(qp);
		stp_tx_begin(tx);
	}
	stp_long_complete_receive(qp, transfer, transfer->status);
	tx->more = true;
}

void stp_long_run_receiver(struct stp_qp *qp)
{
	struct stp_long_receiver *receiver = &qp->longs->receiver;
	struct stp_long_end *end = &receiver->end;
	struct stp_long *transfer;

	if (!end->current && receiver->has_serial && end->state == STP_LONG_WAITING)
		accept_offer(qp, receiver);
	if (stp_long_live(end))
		roll(qp, receiver);
	transfer = end->current;
	if (transfer && transfer->has_ended && stp_rolling_release(&transfer->memory))
		complete(qp, receiver);
	if (end->owes_packet && stp_link_is_lossless(qp->route.link))
		send_answer(qp, receiver, false);
}

void stp_long_expire_receiver(struct stp_qp *qp)
{
	struct stp_long_receiver *receiver = &qp->longs->receiver;
	struct stp_long_end *end = &receiver->end;

	if (!stp_long_tick(qp, end))
		return;
	stp_rolling_expire(&end->current->memory);
	if (stp_long_is_deserted(qp, end, stp_max(stp_qp_total_timeout(qp), LEAST_TIMEOUT)))
		conclude(qp, STP_LONG_CANCELLED, STP_WC_RESP_TIMEOUT_ERR);
}
