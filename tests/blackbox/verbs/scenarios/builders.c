// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The ibv_wr_*() interface. */
#include "../scenario.h"

static const struct connection_options with_builders = { .builders = true };

static void begin_send(struct lane *lane, struct ibv_qp_ex *qp)
{
	qp->wr_id = lane->connection->sends.posted;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
}

static struct ibv_qp_ex *start_send(struct lane *lane)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(lane->qp);

	ibv_wr_start(qp);
	begin_send(lane, qp);
	return qp;
}

static void complete_send(struct lane *lane, struct ibv_qp_ex *qp)
{
	check_ok(ibv_wr_complete(qp));
	lane->connection->sends.posted++;
}

SCENARIO(reliable, built_sge_list)
{
	struct lane lane = lane_open(self, 4000, &with_builders);
	struct ibv_sge list[] = { buffer_sge(&lane.buffer, 3900, 10),
				  buffer_sge(&lane.buffer, 3500, 200),
				  buffer_sge(&lane.buffer, 1, 3000) };

	if (self->initiator) {
		struct ibv_qp_ex *qp = start_send(&lane);

		for (size_t i = 0, at = 0; i < ARRAY_SIZE(list); at += list[i++].length)
			pattern_fill((uint8_t *)list[i].addr, list[i].length, lane.seed, at);
		ibv_wr_set_sge_list(qp, ARRAY_SIZE(list), list);
		complete_send(&lane, qp);
		expect_send(lane.connection, IBV_WC_SUCCESS);
	} else {
		lane_offer(&lane, 4000);
		lane_expect(&lane, 3210);
	}
	lane_close(&lane);
}

static void set_inline_list(const struct lane *lane, struct ibv_qp_ex *qp, size_t length)
{
	uint8_t *bytes = lane->buffer.bytes;
	struct ibv_data_buf list[] = { { bytes, 1 },
				       { bytes + 1, 20 },
				       { bytes + 21, length - 21 } };

	ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(list), list);
}

static void post_inline_lists(struct lane *lane)
{
	struct ibv_qp_ex *qp = start_send(lane);

	set_inline_list(lane, qp, MAX_INLINE);
	complete_send(lane, qp);
	memset(lane->buffer.bytes, 0, lane->buffer.length);

	/* A sound request goes down with the one that is too long. */
	set_inline_list(lane, start_send(lane), MAX_INLINE);
	begin_send(lane, qp);
	set_inline_list(lane, qp, MAX_INLINE + 1);
	check(ibv_wr_complete(qp) > 0);

	set_inline_list(lane, start_send(lane), MAX_INLINE);
	ibv_wr_abort(qp);
}

/* No receive is posted until the end, so the first request is still queued during the others. */
SCENARIO(reliable, built_inline_list)
{
	struct lane lane = lane_open(self, 2 * MAX_INLINE, &with_builders);

	if (self->initiator)
		post_inline_lists(&lane);
	barrier(self);
	if (self->initiator) {
		expect_send(lane.connection, IBV_WC_SUCCESS);
		lane_run(&lane, IBV_WR_RDMA_WRITE, 0, IBV_WC_SUCCESS);
	} else {
		lane_offer(&lane, 2 * MAX_INLINE);
		lane_offer(&lane, 2 * MAX_INLINE);
		lane_expect(&lane, MAX_INLINE);
	}
	lane_close(&lane);
}
