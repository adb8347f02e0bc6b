// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lane.h"

#include "check.h"
#include "pattern.h"
#include "work.h"

struct lane lane_open(struct endpoint *self, size_t length,
		      const struct connection_options *options)
{
	struct ibv_pd *pd = options && options->pd ? options->pd : self->pd;
	struct lane lane = {
		.connection = connection_open(self, options),
		.buffer = buffer_create_in(pd, length, LANE_ACCESS),
		.seed = new_seed(self),
	};

	lane.qp = lane.connection->qp;
	if (self->initiator)
		pattern_fill(lane.buffer.bytes, length, lane.seed, 0);
	lane.remote = buffer_exchange(self, &lane.buffer);
	return lane;
}

void lane_close(struct lane *lane)
{
	barrier(lane->connection->endpoint);
	connection_close(lane->connection);
	buffer_destroy(&lane->buffer);
}

struct ibv_sge lane_sge(const struct lane *lane, size_t length)
{
	return buffer_sge(&lane->buffer, 0, length);
}

void lane_post(struct lane *lane, enum ibv_wr_opcode opcode, size_t length)
{
	post(lane->connection, opcode, lane_sge(lane, length), lane->remote);
}

void lane_offer(struct lane *lane, size_t length)
{
	post_receive(lane->connection, lane_sge(lane, length));
}

void lane_run(struct lane *lane, enum ibv_wr_opcode opcode, size_t length,
	      enum ibv_wc_status status)
{
	lane_post(lane, opcode, length);
	expect_send(lane->connection, status);
}

struct ibv_wc lane_expect(struct lane *lane, size_t length)
{
	struct ibv_wc wc = expect_receive(lane->connection, IBV_WC_SUCCESS);

	check_equal(wc.byte_len, length);
	pattern_check(lane->buffer.bytes, length, lane->seed, 0);
	return wc;
}

void loop_copy(struct connection *loop, size_t length)
{
	struct buffer from = buffer_create(loop->endpoint, length);
	struct buffer to = buffer_create(loop->endpoint, length);

	pattern_fill(from.bytes, length, length, 0);
	post(loop, IBV_WR_RDMA_WRITE, buffer_sge(&from, 0, length),
	     (struct remote){ (uintptr_t)to.bytes, to.mr->rkey });
	expect_send(loop, IBV_WC_SUCCESS);
	pattern_check(to.bytes, length, length, 0);
	buffer_destroy(&from);
	buffer_destroy(&to);
}

void check_device_works(struct endpoint *self)
{
	struct connection *loop = connection_loop(self, NULL);

	loop_copy(loop, SHORT_MESSAGE);
	loop_copy(loop, LONG_MESSAGE);
	connection_close(loop);
}
