// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The commands of long transfers, and the stages that hand packets and turns to the two ends. */
#include "ends.h"

static void flush(struct stp_qp *qp);

static bool prepare(struct stp_qp *qp)
{
	if (qp->longs)
		return true;
	qp->longs = stp_host_alloc(sizeof(*qp->longs));
	if (!qp->longs)
		return false;
	stp_list_init(&qp->longs->sender.end.queue);
	stp_list_init(&qp->longs->receiver.end.queue);
	/* A peer that outlives our reset must not take our next transfer for its last. */
	qp->longs->sender.end.serial = stp_host_random(qp->engine);
	qp->lists_stale = true;
	return true;
}

static struct stp_long *find_in(const struct stp_long_end *end, u64 wr_id)
{
	struct stp_long *transfer;

	stp_list_for_each(transfer, &end->queue, node)
		if (transfer->wr_id == wr_id)
			return transfer;
	return NULL;
}

static struct stp_long *find(const struct stp_qp *qp, u64 wr_id)
{
	struct stp_long *send;

	if (!qp->longs)
		return NULL;
	send = find_in(&qp->longs->sender.end, wr_id);
	return send ? send : find_in(&qp->longs->receiver.end, wr_id);
}

bool stp_long_is_valid(const struct stp_direct_post_long *request)
{
	u32 window = request->window;

	return request->length <= STP_MAX_LONG_LENGTH && request->length <= ~request->address &&
	       window >= STP_MIN_LONG_WINDOW && window <= STP_MAX_LONG_WINDOW &&
	       !(window & (window - 1)) && request->is_receive <= 1;
}

static int enqueue(struct stp_qp *qp, const struct stp_direct_post_long *request,
		   struct stp_pager *pager)
{
	struct stp_long_end *end;
	struct stp_long *transfer;

	if (qp->type != STP_QP_RC || !stp_long_is_valid(request) ||
	    qp->attr.state < (request->is_receive ? STP_QP_INIT : STP_QP_RTS))
		return -EINVAL;
	if (find(qp, request->wr_id))
		return -EEXIST;
	if (!prepare(qp))
		return -ENOMEM;
	end = request->is_receive ? &qp->longs->receiver.end : &qp->longs->sender.end;
	transfer = end->count < STP_MAX_LONG_REQUESTS ? stp_host_alloc(sizeof(*transfer)) : NULL;
	if (!transfer)
		return -ENOMEM;
	transfer->wr_id = request->wr_id;
	stp_rolling_init(&transfer->memory, qp, pager, request->address, request->length,
			 request->window);
	stp_list_append(&end->queue, &transfer->node);
	end->count++;
	return 0;
}

int stp_long_post(struct stp_qp *qp, const struct stp_direct_post_long *request,
		  struct stp_pager *pager)
{
	int error = enqueue(qp, request, pager);

	if (error)
		pager->ops->close(pager);
	else if (qp->attr.state == STP_QP_ERR)
		flush(qp);
	else
		stp_qp_schedule(qp);
	return error;
}

int stp_long_query(const struct stp_qp *qp, struct stp_direct_query_long *progress)
{
	const struct stp_long *transfer = find(qp, progress->wr_id);

	if (!transfer)
		return -ENOENT;
	progress->length = transfer->memory.length;
	progress->moved = transfer->moved;
	progress->window = stp_rolling_window(&transfer->memory);
	progress->has_begun = transfer->has_begun;
	return 0;
}

int stp_long_cancel(struct stp_qp *qp, u64 wr_id)
{
	struct stp_long *transfer = find(qp, wr_id);

	if (!transfer)
		return -ENOENT;
	if (transfer->has_ended)
		return 0;
	if (find_in(&qp->longs->sender.end, wr_id))
		stp_long_cancel_send(qp, transfer);
	else
		stp_long_cancel_receive(qp, transfer);
	stp_qp_schedule(qp);
	return 0;
}

/* With no PSN to check, any QP that names ours could otherwise take a receive. */
static bool is_authentic(const struct stp_qp *qp, const struct stp_packet *packet)
{
	return stp_qp_came_losslessly(qp, packet) && packet->lth.source_qpn == qp->attr.dest_qpn;
}

static bool dispatch(struct stp_qp *qp, const struct stp_packet *packet)
{
	if (packet->opcode == STP_OP_LONG_REQUEST)
		return prepare(qp) && stp_long_take_request(qp, &packet->lth);
	if (!qp->longs)
		return false;
	if (packet->opcode == STP_OP_LONG_ANSWER)
		return stp_long_take_answer(qp, &packet->lth);
	return stp_long_take_data(qp, packet);
}

static void take_packet(struct stp_qp *qp, const struct stp_packet *packet)
{
	if (unlikely(!is_authentic(qp, packet)))
		stp_count(qp->engine, STP_CTR_RX_BAD_COOKIE, 1);
	else if (likely(dispatch(qp, packet)))
		stp_qp_schedule(qp);
	else
		stp_count(qp->engine, STP_CTR_RX_UNEXPECTED, 1);
}

static void take_packets(struct stp_qp *qp, struct stp_batch *batch)
{
	stp_batch_consume(qp, batch, take_packet);
}

static const struct stp_stage receive_stage = { STP_STAGE_LONG_RECEIVE, STP_IS_LONG, take_packets };

/* Our own payload goes last, since a link sends nothing past a packet whose memory is gone. */
static void run_ends(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	stp_long_run_receiver(qp);
	stp_long_run_sender(qp);
}

static const struct stp_stage transmit_stage = { .id = STP_STAGE_LONG_TRANSMIT, .run = run_ends };

static void compose(const struct stp_qp *qp, enum stp_stage_place place,
		    struct stp_stage_list *list)
{
	stp_stage_add(list, &receive_stage, place == STP_RECEIVE_LAST);
	stp_stage_add(list, &transmit_stage, place == STP_TRANSMIT_OWN && qp->longs);
}

static bool find_target(struct stp_qp *qp, const struct stp_packet *packet,
			struct stp_target *target)
{
	return packet->opcode == STP_OP_LONG_DATA && qp->longs && is_authentic(qp, packet) &&
	       stp_long_locate(qp, packet, target);
}

static void expire(struct stp_qp *qp)
{
	if (!qp->longs)
		return;
	stp_long_expire_receiver(qp);
	stp_long_expire_sender(qp);
}

static void free_all(struct stp_long_end *end)
{
	struct stp_long *transfer, *next;

	stp_list_for_each_safe(transfer, next, &end->queue, node)
		stp_long_free(end, transfer);
}

static void forget(struct stp_qp *qp)
{
	if (!qp->longs)
		return;
	free_all(&qp->longs->sender.end);
	free_all(&qp->longs->receiver.end);
	stp_host_free(qp->longs);
	qp->longs = NULL;
	qp->lists_stale = true;
}

/* The send queue has the sends. */
static void flush(struct stp_qp *qp)
{
	struct stp_long *transfer, *next;

	if (!qp->longs)
		return;
	stp_list_for_each_safe(transfer, next, &qp->longs->receiver.end.queue, node)
		stp_long_complete_receive(
			qp, transfer, transfer->has_ended ? transfer->status : STP_WC_WR_FLUSH_ERR);
	forget(qp);
}

const struct stp_extension stp_long_extension = {
	.compose = compose,
	.expire = expire,
	.fail = flush,
	.reset = forget,
	.start = stp_long_start,
	.is_sending = stp_long_is_sending,
	.fault = stp_long_fault,
	.find_target = find_target,
};
