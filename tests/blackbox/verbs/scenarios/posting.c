// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What posting refuses, and what a request's flags do. */
#include <unistd.h>

#include "../scenario.h"

#define ONE_TOO_MANY (QUEUE_DEPTH + 1)

/* Posts a chain of empty requests, of which the one at `refused` must be the first to fail. */
static void post_too_many_sends(struct connection *connection, size_t refused, int error)
{
	static struct ibv_send_wr chain[ONE_TOO_MANY + 1];
	struct ibv_send_wr *bad = NULL;

	for (size_t i = 0; i < ONE_TOO_MANY; i++)
		chain[i] = (struct ibv_send_wr){ .wr_id = i,
						 .next = &chain[i + 1],
						 .opcode = IBV_WR_SEND };
	check_equal(ibv_post_send(connection->qp, chain, &bad), error);
	check(bad == &chain[refused]);
	connection->sends.posted += refused;
}

static void post_too_many_receives(struct connection *connection, size_t refused, int error)
{
	static struct ibv_recv_wr chain[ONE_TOO_MANY + 1];
	struct ibv_recv_wr *bad = NULL;

	for (size_t i = 0; i < ONE_TOO_MANY; i++)
		chain[i] = (struct ibv_recv_wr){ .wr_id = i, .next = &chain[i + 1] };
	check_equal(ibv_post_recv(connection->qp, chain, &bad), error);
	check(bad == &chain[refused]);
	connection->receives.posted += refused;
}

static void expect_all_flushed(struct connection *connection)
{
	expect_all_sends(connection, IBV_WC_WR_FLUSH_ERR);
	while (connection->receives.completed < connection->receives.posted)
		expect_receive(connection, IBV_WC_WR_FLUSH_ERR);
}

SCENARIO(reliable, refused_posts)
{
	struct connection *connection = connection_create(self, NULL);

	post_too_many_sends(connection, 0, EINVAL);
	post_too_many_receives(connection, 0, EINVAL);
	connection_establish(connection, NULL);
	if (self->initiator) {
		post_too_many_sends(connection, QUEUE_DEPTH, ENOMEM);
		post_too_many_receives(connection, QUEUE_DEPTH, ENOMEM);
		connection_move(connection, IBV_QPS_ERR);
		expect_all_flushed(connection);
	}
	barrier(self);
	connection_close(connection);
}

static void fail_in_mid_queue(struct lane *lane)
{
	const int each_side = 20;

	for (int i = 0; i < each_side; i++) {
		lane_offer(lane, SHORT_MESSAGE);
		lane_post(lane, basic_opcodes[1 + i % 2], i % 3 ? SHORT_MESSAGE : LONG_MESSAGE);
	}
	post(lane->connection, IBV_WR_RDMA_WRITE, lane_sge(lane, SHORT_MESSAGE),
	     (struct remote){ lane->remote.address, lane->remote.rkey ^ 1 });
	for (int i = 0; i < each_side; i++)
		lane_post(lane, basic_opcodes[i % 3], i % 2 ? SHORT_MESSAGE : LONG_MESSAGE);

	for (int i = 0; i < each_side; i++)
		expect_send(lane->connection, IBV_WC_SUCCESS);
	expect_send(lane->connection, IBV_WC_REM_ACCESS_ERR);
	lane_post(lane, IBV_WR_SEND, SHORT_MESSAGE);
	lane_offer(lane, SHORT_MESSAGE);
	expect_all_flushed(lane->connection);
}

SCENARIO(lossless, everything_completes_once)
{
	struct lane lane = lane_open(self, LONG_MESSAGE, NULL);

	if (self->initiator)
		fail_in_mid_queue(&lane);
	else
		expect_async_event(self, IBV_EVENT_QP_ACCESS_ERR, lane.qp);
	lane_close(&lane);
}

/* An unsignalled request leaves its queue only with a later one's completion. */
static void fill_queue_unsignalled(struct lane *lane)
{
	struct ibv_send_wr *bad, silent = { .opcode = IBV_WR_RDMA_WRITE };

	for (int i = 0; i < QUEUE_DEPTH - 1; i++)
		check_ok(ibv_post_send(lane->qp, &silent, &bad));
	lane_post(lane, IBV_WR_RDMA_WRITE, 1);
	check_equal(ibv_post_send(lane->qp, &silent, &bad), ENOMEM);
	expect_send(lane->connection, IBV_WC_SUCCESS);
}

SCENARIO(reliable, selective_signalling)
{
	struct lane lane = lane_open(self, 1, NULL);

	for (int round = 0; self->initiator && round < 2; round++)
		fill_queue_unsignalled(&lane);
	lane_close(&lane);
}

static void post_flagged_send(struct lane *lane, size_t length, unsigned int flags)
{
	struct ibv_sge sge = lane_sge(lane, length);

	post_request(lane->connection, &(struct ibv_send_wr){ .opcode = IBV_WR_SEND,
							      .send_flags = flags,
							      .sg_list = &sge,
							      .num_sge = 1 });
}

/* The target sends back what it has not yet read. */
static void echo_behind_fence(struct endpoint *self, size_t length)
{
	struct lane lane = lane_open(self, length, NULL);

	if (self->initiator) {
		lane_offer(&lane, length);
		lane_expect(&lane, length);
	} else {
		lane_post(&lane, IBV_WR_RDMA_READ, length);
		post_flagged_send(&lane, length, IBV_SEND_FENCE);
		expect_all_sends(lane.connection, IBV_WC_SUCCESS);
	}
	lane_close(&lane);
}

SCENARIO(reliable, fence)
{
	echo_behind_fence(self, SHORT_MESSAGE);
	echo_behind_fence(self, LONG_MESSAGE);
}

static void deliver_to_armed_cq(struct lane *lane, size_t length, unsigned int flags)
{
	struct connection *connection = lane->connection;
	struct ibv_cq *cq;
	void *context;

	if (connection->endpoint->initiator) {
		post_flagged_send(lane, length, flags);
		expect_send(connection, IBV_WC_SUCCESS);
		return;
	}
	check_ok(ibv_req_notify_cq(connection->receives.cq, 1));
	lane_offer(lane, length);
	lane_expect(lane, length);
	if (flags & IBV_SEND_SOLICITED) {
		await_readable(connection->channel->fd);
		check_ok(ibv_get_cq_event(connection->channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
	}
	check_silent(connection->channel->fd);
}

SCENARIO(reliable, solicited_events)
{
	struct lane lane =
		lane_open(self, LONG_MESSAGE, &(struct connection_options){ .events = true });

	for (int i = 0; i < 4; i++)
		deliver_to_armed_cq(&lane, i / 2 ? LONG_MESSAGE : SHORT_MESSAGE,
				    i % 2 ? IBV_SEND_SOLICITED : 0);
	lane_close(&lane);
}

static int64_t processor_usec(void)
{
	return (int64_t)clock() * 1000000 / CLOCKS_PER_SEC;
}

SCENARIO(single, waiting_for_a_receive_is_cheap)
{
	const int spell_usec = 300000;
	struct lane lane = lane_open(self, SHORT_MESSAGE, NULL);
	int64_t before = processor_usec();

	if (self->initiator)
		lane_post(&lane, IBV_WR_SEND, SHORT_MESSAGE);
	usleep(spell_usec);
	check(processor_usec() - before < spell_usec / 5);
	if (self->initiator) {
		expect_send(lane.connection, IBV_WC_SUCCESS);
	} else {
		lane_offer(&lane, SHORT_MESSAGE);
		lane_expect(&lane, SHORT_MESSAGE);
	}
	lane_close(&lane);
}
