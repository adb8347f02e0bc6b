// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion queues that overflow, change size or tell the time. */
#include <stdlib.h>

#include "../scenario.h"

#define SMALL_CQ 4

static struct lane open_with_small_cq(struct endpoint *self)
{
	struct ibv_cq *cq = ibv_create_cq(self->context, SMALL_CQ, NULL, NULL, 0);

	check(cq);
	return lane_open(self, 1, &(struct connection_options){ .receive_cq = cq });
}

/* On return the target's CQ has so many more completions. */
static void deliver(struct lane *lane, int count)
{
	struct endpoint *self = lane->connection->endpoint;

	for (int i = 0; i < count; i++) {
		if (self->initiator)
			lane_run(lane, IBV_WR_SEND, 1, IBV_WC_SUCCESS);
		else
			lane_offer(lane, 1);
	}
	barrier(self);
}

SCENARIO(reliable, cq_overrun)
{
	struct lane lane = open_with_small_cq(self);
	struct ibv_cq *cq = lane.connection->receives.cq;

	deliver(&lane, cq->cqe);
	if (self->initiator) {
		lane_post(&lane, IBV_WR_SEND, 1);
	} else {
		check_silent(self->context->async_fd);
		lane_offer(&lane, 1);
		expect_async_event(self, IBV_EVENT_CQ_ERR, cq);
		expect_async_event(self, IBV_EVENT_QP_FATAL, lane.qp);
		for (int i = 0; i < cq->cqe; i++)
			lane_expect(&lane, 1);
	}
	barrier(self);
	if (self->initiator) {
		connection_move(lane.connection, IBV_QPS_ERR);
		check(await_completion(lane.connection->sends.cq).status != IBV_WC_SUCCESS);
	}
	lane_close(&lane);
}

SCENARIO(reliable, cq_resize)
{
	const int larger = 8 * SMALL_CQ;
	struct lane lane = open_with_small_cq(self);
	struct ibv_cq *cq = lane.connection->receives.cq;

	deliver(&lane, SMALL_CQ);
	if (!self->initiator) {
		check_equal(ibv_resize_cq(cq, SMALL_CQ - 1), EINVAL);
		check_ok(ibv_resize_cq(cq, larger));
		check(cq->cqe >= larger);
	}
	deliver(&lane, larger - SMALL_CQ);
	for (int i = 0; !self->initiator && i < larger; i++)
		lane_expect(&lane, 1);
	lane_close(&lane);
}

static uint64_t device_time(struct ibv_context *context)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	check_ok(ibv_query_rt_values_ex(context, &values));
	return values.raw_clock.tv_nsec;
}

static void check_stamps(struct lane *lane, struct ibv_cq_ex *cq, uint64_t earliest)
{
	uint64_t latest = device_time(cq->context);

	check_ok(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}));
	for (uint64_t id = 0; id < 2; id++) {
		int64_t seconds = (int64_t)(ibv_wc_read_completion_wallclock_ns(cq) / 1000000000);

		check(cq->wr_id == id && cq->status == IBV_WC_SUCCESS);
		check_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
		check_equal(ibv_wc_read_byte_len(cq), 1);
		check_equal(ibv_wc_read_qp_num(cq), lane->qp->qp_num);
		check(ibv_wc_read_completion_ts(cq) > earliest);
		earliest = ibv_wc_read_completion_ts(cq);
		check(earliest <= latest && llabs(time(NULL) - seconds) < 60);
		check_equal(ibv_next_poll(cq), id ? ENOENT : 0);
	}
	ibv_end_poll(cq);
}

SCENARIO(reliable, cq_timestamps)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = SMALL_CQ,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(self->context, &attr);
	uint64_t before = device_time(self->context);
	struct lane lane;

	check(cq);
	lane = lane_open(self, 1,
			 &(struct connection_options){ .receive_cq = ibv_cq_ex_to_cq(cq) });
	deliver(&lane, 2);
	if (!self->initiator)
		check_stamps(&lane, cq, before);
	lane_close(&lane);
}
