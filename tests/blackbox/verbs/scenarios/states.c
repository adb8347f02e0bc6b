// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The QP state machine. */
#include "../scenario.h"

/* The required attributes of each step from RESET to RTS, as ibv_modify_qp(3) lists them. */
#define PORT (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define PEER (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)

static const struct ladder {
	enum ibv_qp_type type;
	int required[3];
	int foreign; /* belongs to another type */
} ladders[] = {
	{ IBV_QPT_RC,
	  { PORT | IBV_QP_ACCESS_FLAGS, PEER | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		    IBV_QP_TIMEOUT },
	  IBV_QP_QKEY },
	{ IBV_QPT_UC, { PORT | IBV_QP_ACCESS_FLAGS, PEER, IBV_QP_SQ_PSN }, IBV_QP_TIMEOUT },
	{ IBV_QPT_UD, { PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN }, IBV_QP_ACCESS_FLAGS },
};

static void climb_one_step(struct connection *connection, const struct ladder *ladder,
			   struct ibv_qp_attr attr)
{
	enum ibv_qp_state from = connection_state(connection);
	int mask = IBV_QP_STATE | ladder->required[from];

	attr.qp_state = from + 2;
	check_equal(ibv_modify_qp(connection->qp, &attr, mask), EINVAL);
	attr.qp_state = from + 1;
	check_equal(ibv_modify_qp(connection->qp, &attr, mask | ladder->foreign), EINVAL);
	for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1)
		if (mask & bit)
			check_equal(ibv_modify_qp(connection->qp, &attr, mask & ~bit), EINVAL);
	check_equal(connection_state(connection), from);
	check_ok(ibv_modify_qp(connection->qp, &attr, mask));
	check_equal(connection_state(connection), from + 1);
}

SCENARIO(single, attribute_masks)
{
	for (size_t i = 0; i < ARRAY_SIZE(ladders); i++) {
		struct connection *connection = connection_create(
			self, &(struct connection_options){ .type = ladders[i].type });
		struct ibv_qp_attr attr = {
			.port_num = PORT_NUMBER,
			.path_mtu = self->mtu,
			.dest_qp_num = connection->qp->qp_num,
			.ah_attr = path_to(self, endpoint_gid(self)),
		};
		struct ibv_qp_init_attr init;

		for (size_t step = 0; step < ARRAY_SIZE(ladders->required); step++)
			climb_one_step(connection, &ladders[i], attr);
		check_ok(ibv_query_qp(connection->qp, &attr, -1, &init));
		check_equal(init.qp_type, ladders[i].type);
		connection_close(connection);
	}
}

static void drain_and_resume(struct endpoint *self, struct lane *lane)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct ibv_qp_init_attr init;

	lane_post(lane, IBV_WR_SEND, SHORT_MESSAGE);
	check_ok(ibv_modify_qp(lane->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	lane_post(lane, IBV_WR_SEND, LONG_MESSAGE);
	check_ok(ibv_query_qp(lane->qp, &attr, IBV_QP_STATE, &init));
	check(attr.qp_state == IBV_QPS_SQD && attr.sq_draining);
	check_silent(self->context->async_fd);
	barrier(self);

	expect_async_event(self, IBV_EVENT_SQ_DRAINED, lane->qp);
	expect_send(lane->connection, IBV_WC_SUCCESS);
	attr.retry_cnt = 6;
	check_ok(ibv_modify_qp(lane->qp, &attr, IBV_QP_STATE | IBV_QP_RETRY_CNT));
	barrier(self);
	barrier(self);
	check_empty(lane->connection->sends.cq);
	connection_move(lane->connection, IBV_QPS_RTS);
	expect_send(lane->connection, IBV_WC_SUCCESS);
}

static void receive_from_draining_qp(struct endpoint *self, struct lane *lane)
{
	barrier(self);
	lane_offer(lane, LONG_MESSAGE);
	lane_offer(lane, LONG_MESSAGE);
	lane_expect(lane, SHORT_MESSAGE);
	barrier(self);
	/* A drained QP still answers. */
	lane_run(lane, IBV_WR_RDMA_READ, SHORT_MESSAGE, IBV_WC_SUCCESS);
	check_empty(lane->connection->receives.cq);
	barrier(self);
	lane_expect(lane, LONG_MESSAGE);
}

SCENARIO(reliable, send_queue_drain)
{
	struct lane lane = lane_open(self, LONG_MESSAGE, NULL);

	(self->initiator ? drain_and_resume : receive_from_draining_qp)(self, &lane);
	lane_close(&lane);
}

SCENARIO(reliable, established_in_rtr)
{
	struct lane lane = lane_open(
		self, 1, &(struct connection_options){ .stays_in_rtr = !self->initiator });

	if (self->initiator) {
		lane_run(&lane, IBV_WR_RDMA_WRITE, 1, IBV_WC_SUCCESS);
		lane_run(&lane, IBV_WR_RDMA_WRITE, 1, IBV_WC_SUCCESS);
	} else {
		expect_async_event(self, IBV_EVENT_COMM_EST, lane.qp);
	}
	barrier(self);
	check_silent(self->context->async_fd);
	lane_close(&lane);
}

/* Work that a reset discards never completes, and the QP serves again. */
SCENARIO(reliable, reset_and_reuse)
{
	struct bundle bundle = bundle_open(self, NULL);
	struct connection *connection = bundle.connection[0];

	run_basic_transfers(&bundle, LONG_MESSAGE);
	post_receive_list(connection, NULL, 0);
	connection_move(connection, IBV_QPS_ERR);
	connection_move(connection, IBV_QPS_RESET);
	check_empty(connection->receives.cq);
	connection->receives.completed++;
	connection_establish(connection, &(struct connection_options){ .first_psn = 0x400000 });
	run_basic_transfers(&bundle, LONG_MESSAGE);
	bundle_close(&bundle);
}
