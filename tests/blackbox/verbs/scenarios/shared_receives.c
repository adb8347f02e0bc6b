// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
#include "../scenario.h"

#define SRQ_DEPTH 8
#define SRQ_LIMIT 4

struct sharing {
	struct endpoint *self;
	struct ibv_srq *srq;
	struct lane lanes[2];
	uint64_t taken;
};

static void fill_srq(struct sharing *sharing)
{
	struct ibv_sge sge = lane_sge(sharing->lanes, LONG_MESSAGE);
	struct ibv_recv_wr *bad, request = { .sg_list = &sge, .num_sge = 1 };

	check_equal(ibv_post_recv(sharing->lanes->qp, &request, &bad), EINVAL);
	for (; request.wr_id < SRQ_DEPTH; request.wr_id++)
		check_ok(ibv_post_srq_recv(sharing->srq, &request, &bad));
	check_equal(ibv_post_srq_recv(sharing->srq, &request, &bad), ENOMEM);
}

static struct sharing sharing_open(struct endpoint *self)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = SRQ_DEPTH, .max_sge = 1 } };
	struct sharing sharing = { .self = self, .srq = ibv_create_srq(self->pd, &attr) };

	check(sharing.srq);
	for (size_t i = 0; i < ARRAY_SIZE(sharing.lanes); i++)
		sharing.lanes[i] = lane_open(self, LONG_MESSAGE,
					     &(struct connection_options){ .srq = sharing.srq });
	fill_srq(&sharing);
	return sharing;
}

static void sharing_close(struct sharing *sharing)
{
	check_silent(sharing->self->context->async_fd);
	check_equal(ibv_destroy_srq(sharing->srq), EBUSY);
	for (size_t i = 0; i < ARRAY_SIZE(sharing->lanes); i++)
		lane_close(&sharing->lanes[i]);
	check_ok(ibv_destroy_srq(sharing->srq));
}

/* Every receive names the first lane's buffer. */
static void deliver(struct sharing *sharing, struct lane *lane)
{
	size_t length = sharing->taken % 3 ? SHORT_MESSAGE : LONG_MESSAGE;

	barrier(sharing->self);
	if (sharing->self->initiator) {
		lane_run(lane, IBV_WR_SEND, length, IBV_WC_SUCCESS);
	} else {
		struct ibv_wc wc = await_completion(lane->connection->receives.cq);

		check_status(&wc, IBV_WC_SUCCESS);
		check_equal(wc.wr_id, sharing->taken);
		check_equal(wc.qp_num, lane->qp->qp_num);
		check_equal(wc.byte_len, length);
		pattern_check(sharing->lanes->buffer.bytes, length, lane->seed, 0);
	}
	sharing->taken++;
}

SCENARIO(reliable, srq_limit)
{
	struct sharing sharing = sharing_open(self);
	struct ibv_srq_attr attr = { .srq_limit = SRQ_LIMIT };

	check_ok(ibv_modify_srq(sharing.srq, &attr, IBV_SRQ_LIMIT));
	for (int left = SRQ_DEPTH - 1; left >= 0; left--) {
		deliver(&sharing, &sharing.lanes[left % 2]);
		if (self->initiator)
			continue;
		if (left == SRQ_LIMIT - 1)
			expect_async_event(self, IBV_EVENT_SRQ_LIMIT_REACHED, sharing.srq);
		check_ok(ibv_query_srq(sharing.srq, &attr));
		check_equal(attr.srq_limit, left < SRQ_LIMIT ? 0 : SRQ_LIMIT);
		check_silent(self->context->async_fd);
	}
	sharing_close(&sharing);
}

SCENARIO(reliable, srq_last_wqe)
{
	struct sharing sharing = sharing_open(self);

	deliver(&sharing, &sharing.lanes[0]);
	barrier(self);
	connection_move(sharing.lanes[0].connection, IBV_QPS_ERR);
	connection_move(sharing.lanes[0].connection, IBV_QPS_ERR);
	expect_async_event(self, IBV_EVENT_QP_LAST_WQE_REACHED, sharing.lanes[0].qp);
	while (sharing.taken < SRQ_DEPTH)
		deliver(&sharing, &sharing.lanes[1]);
	sharing_close(&sharing);
}
