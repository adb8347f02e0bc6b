// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "endpoint.h"

#include <string.h>

static void destroy(void *object)
{
	struct sim_endpoint *self = object;

	assert_int_equal(stp_qp_destroy(self->qp), 0);
	assert_int_equal(stp_cq_destroy(self->send.cq), 0);
	assert_int_equal(stp_cq_destroy(self->receive.cq), 0);
}

static struct stp_cq *open_cq(struct sim_node *node, struct sim_queue *queue)
{
	assert_int_equal(stp_cq_create(&node->engine, SIM_QUEUE_DEPTH, 0, 0, &queue->cq), 0);
	stp_ring_attach(&queue->completions, stp_ring_map(&queue->cq->ring));
	return queue->cq;
}

static u32 unused_qpn(const struct sim_node *node)
{
	u32 qpn;

	do
		qpn = 2 + sim_below(STP_MULTICAST_QPN - 2);
	while (stp_engine_find_qp(&node->engine, qpn));
	return qpn;
}

struct sim_endpoint *sim_endpoint_create(struct sim_node *node)
{
	struct sim_endpoint *self = sim_object(sizeof(*self), destroy);
	struct stp_qp_init init = {
		.pd = node->pd,
		.send_cq = open_cq(node, &self->send),
		.recv_cq = open_cq(node, &self->receive),
		.caps = { SIM_QUEUE_DEPTH, SIM_QUEUE_DEPTH, SIM_MAX_PIECES, SIM_MAX_PIECES,
			  SIM_MAX_INLINE },
		.qpn = unused_qpn(node),
		.type = STP_QP_RC,
	};

	self->node = node;
	self->attr = (struct stp_qp_attr){
		.access = STP_ACCESS_REMOTE,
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
	self->attr.address.gid = peer->node->gid;
	self->attr.dest_qpn = peer->qp->qpn;
	self->attr.rq_psn = peer->attr.sq_psn;
	modify(self, STP_QP_INIT, STP_ATTR_PKEY_INDEX | STP_ATTR_PORT | STP_ATTR_ACCESS);
	modify(self, STP_QP_RTR,
	       STP_ATTR_ADDRESS | STP_ATTR_PATH_MTU | STP_ATTR_DEST_QPN | STP_ATTR_RQ_PSN |
		       STP_ATTR_MAX_DEST_READS | STP_ATTR_MIN_RNR_TIMER);
	modify(self, STP_QP_RTS,
	       STP_ATTR_SQ_PSN | STP_ATTR_TIMEOUT | STP_ATTR_RETRY_COUNT | STP_ATTR_RNR_RETRY |
		       STP_ATTR_MAX_READS);
}

static u32 cut_into_pieces(const struct sim_buffer *buffer, struct stp_sge *sge)
{
	u32 count = 1 + sim_below(SIM_MAX_PIECES), offset = 0;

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
	assert_true(queue->posted - queue->completed < SIM_QUEUE_DEPTH);
	assert_non_null(stp_ring_reserve(&queue->requests));
	return stp_ring_slot(&queue->requests, queue->requests.position);
}

static void ring_doorbell(struct sim_endpoint *self)
{
	sim_enter(self->node);
	stp_qp_schedule(self->qp);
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
	if (request->remote) {
		wqe->rkey = request->remote->key ^ request->key_damage;
		wqe->remote.address = request->remote->iova + request->remote_offset;
	}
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
