// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "endpoint.h"
#include "libstp/engine/transport/qp_life.h"

#include <string.h>

#define QKEY 0x1234

void sim_destroy_qp(struct sim_endpoint *self)
{
	sim_enter(self->node);
	assert_int_equal(stp_qp_destroy(self->qp), 0);
	self->qp = NULL;
}

static void destroy(void *object)
{
	struct sim_endpoint *self = object;

	if (self->qp)
		assert_int_equal(stp_qp_destroy(self->qp), 0);
	assert_int_equal(stp_cq_destroy(self->send.cq), 0);
	assert_int_equal(stp_cq_destroy(self->receive.cq), 0);
}

static struct stp_cq *open_cq(struct sim_node *node, struct sim_queue *queue)
{
	queue->depth = node->config.queue_depth;
	assert_int_equal(stp_cq_create(&node->engine, queue->depth, 0, 0, &queue->cq), 0);
	stp_ring_attach(&queue->completions, stp_ring_map(&queue->cq->ring));
	return queue->cq;
}

static u32 unused_qpn(const struct sim_node *node)
{
	u32 qpn;

	do
		qpn = node->block << STP_QPN_BLOCK_SHIFT | sim_below(1 << STP_QPN_BLOCK_SHIFT);
	while (stp_engine_find_qp(&node->engine, qpn) ||
	       (node->predecessor && stp_engine_find_qp(&node->predecessor->engine, qpn)));
	return qpn;
}

struct sim_endpoint *sim_endpoint_of_type(struct sim_node *node, enum stp_qp_type type)
{
	struct sim_endpoint *self = sim_object(sizeof(*self), destroy);
	struct stp_qp_init init = {
		.pd = node->pd,
		.send_cq = open_cq(node, &self->send),
		.recv_cq = open_cq(node, &self->receive),
		.caps = { node->config.queue_depth, node->config.queue_depth, SIM_MAX_PIECES,
			  SIM_MAX_PIECES, SIM_MAX_INLINE },
		.qpn = unused_qpn(node),
		.type = type,
	};

	self->node = node;
	self->attr = (struct stp_qp_attr){
		.access = STP_ACCESS_REMOTE,
		.qkey = QKEY,
		.path_mtu = 3,
		.port = 1,
		.timeout = 14,
		.retry_count = 7,
		.rnr_retry = 7,
		.min_rnr_timer = 12,
		.max_reads = 16,
		.max_dest_reads = 16,
	};
	self->attr.sq_psn = sim_random() & STP_24_BITS;
	assert_int_equal(stp_qp_create(&init, &self->qp), 0);
	stp_ring_attach(&self->send.requests, stp_ring_map(&self->qp->sq.ring));
	stp_ring_attach(&self->receive.requests, stp_ring_map(&self->qp->rq->ring));
	return self;
}

static void modify(struct sim_endpoint *self, enum stp_qp_state state, u32 mask)
{
	sim_enter(self->node);
	self->attr.state = state;
	assert_int_equal(stp_qp_modify(self->qp, &self->attr, STP_ATTR_STATE | mask), 0);
}

void sim_set_state(struct sim_endpoint *self, enum stp_qp_state state)
{
	modify(self, state, 0);
}

void sim_connect(struct sim_endpoint *self, const struct sim_endpoint *peer)
{
	bool is_reliable = self->qp->type == STP_QP_RC, is_connected = self->qp->type != STP_QP_UD;
	u32 path = STP_ATTR_ADDRESS | STP_ATTR_PATH_MTU | STP_ATTR_DEST_QPN | STP_ATTR_RQ_PSN;
	u32 responder = STP_ATTR_MAX_DEST_READS | STP_ATTR_MIN_RNR_TIMER;
	u32 requester =
		STP_ATTR_TIMEOUT | STP_ATTR_RETRY_COUNT | STP_ATTR_RNR_RETRY | STP_ATTR_MAX_READS;

	self->attr.address.gid = peer->node->gid;
	self->attr.dest_qpn = peer->qp->qpn;
	self->attr.rq_psn = peer->attr.sq_psn;
	modify(self, STP_QP_INIT,
	       STP_ATTR_PKEY_INDEX | STP_ATTR_PORT |
		       (is_connected ? STP_ATTR_ACCESS : STP_ATTR_QKEY));
	modify(self, STP_QP_RTR, (is_connected ? path : 0) | (is_reliable ? responder : 0));
	modify(self, STP_QP_RTS, STP_ATTR_SQ_PSN | (is_reliable ? requester : 0));
}

static u32 cut_into_pieces(const struct sim_buffer *buffer, struct stp_sge *sge)
{
	bool is_whole = buffer->node->config.chats && sim_chance(90 * PERCENT);
	u32 count = is_whole ? 1 : 1 + sim_below(SIM_MAX_PIECES), offset = 0;

	for (u32 i = 0; i < count; offset += sge[i++].length) {
		u32 left = buffer->length - offset;

		sge[i] = (struct stp_sge){ buffer->iova + offset,
					   i + 1 == count ? left : sim_below(left + 1ULL),
					   buffer->key };
	}
	return count;
}

static void *reserve(struct sim_queue *queue)
{
	assert_true(queue->posted - queue->completed < queue->depth);
	assert_non_null(stp_ring_reserve(&queue->requests));
	return stp_ring_slot(&queue->requests, queue->requests.position);
}

static void ring_doorbell(struct sim_endpoint *self)
{
	sim_enter(self->node);
	stp_qp_schedule(self->qp);
}

static void aim(struct stp_send_wqe *wqe, const struct sim_request *request)
{
	const struct sim_window *window = request->window;
	const struct sim_buffer *remote = request->remote;

	if (request->peer) {
		wqe->ud.address = (struct stp_address){ .gid = request->peer->node->gid };
		wqe->ud.qpn = request->peer->qp->qpn;
		wqe->ud.qkey = QKEY;
	}
	if (!remote)
		return;
	wqe->rkey = (window ? window->key : remote->key) ^ request->key_damage;
	wqe->remote.address = remote->iova + request->remote_offset;
	if (request->opcode == STP_WR_FLUSH) {
		wqe->flush.length = request->flush_length;
	} else if (window && request->opcode == STP_WR_BIND_MW) {
		wqe->bind.address = remote->iova + window->offset;
		wqe->bind.length = window->length;
		wqe->bind.region = remote->key;
		wqe->bind.access = window->access;
	} else if (window && window->access & STP_ACCESS_ZERO_BASED) {
		wqe->remote.address = (u64)request->remote_offset - window->offset;
	}
}

void sim_post_send(struct sim_endpoint *self, const struct sim_request *request)
{
	struct stp_send_wqe *wqe = reserve(&self->send);
	const struct sim_buffer *local = request->local;

	wqe->opcode = request->opcode;
	wqe->flags = request->flags | (request->unsignalled ? 0 : STP_SEND_SIGNALED);
	wqe->wr_id = self->send.posted++;
	wqe->immediate = request->immediate;
	wqe->remote.swap_or_add = request->swap_or_add;
	wqe->remote.compare = request->compare;
	aim(wqe, request);
	if (request->flags & STP_SEND_INLINE) {
		memcpy(wqe->sge, local->bytes, local->length);
		wqe->count = local->length;
	} else {
		wqe->count = local ? cut_into_pieces(local, wqe->sge) : 0;
	}
	stp_ring_publish(&self->send.requests);
	ring_doorbell(self);
}

void sim_post_receive(struct sim_endpoint *self, struct sim_buffer *buffer)
{
	struct stp_recv_wqe *wqe = reserve(&self->receive);

	wqe->wr_id = self->receive.posted++;
	wqe->count = cut_into_pieces(buffer, wqe->sge);
	stp_ring_publish(&self->receive.requests);
	if (self->receive.requests.header->wants_doorbell)
		ring_doorbell(self);
}

bool sim_poll(struct sim_queue *queue, struct stp_cqe *cqe)
{
	const struct stp_cqe *slot = stp_ring_peek(&queue->completions);

	if (!slot)
		return false;
	*cqe = *slot;
	stp_ring_consume(&queue->completions, 1);
	assert_in_range((u32)cqe->wr_id + 1, queue->completed + 1, queue->posted);
	queue->completed = cqe->wr_id + 1;
	return true;
}

struct stp_cqe sim_wait(struct sim_queue *queue)
{
	struct stp_cqe cqe = { 0 };
	u32 oldest = queue->completed;

	SIM_AWAIT(sim_poll(queue, &cqe));
	assert_int_equal((u32)cqe.wr_id, oldest);
	return cqe;
}
