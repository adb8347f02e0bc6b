// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Work for a peer that does not answer ends in IBV_WC_RETRY_EXC_ERR. */
#include <sched.h>

#include "../scenario.h"

#define NUM_STREAMS (2 * ARRAY_SIZE(basic_opcodes))

/* A connection for each operation, short and long. The SENDs find no receive, and so wait. */
struct streams {
	struct connection *connection[NUM_STREAMS];
	struct buffer buffer;
	struct remote remote;
};

static struct streams streams_open(struct endpoint *self, bool few_retries)
{
	struct connection_options options = { .few_retries = few_retries };
	struct streams streams = { .buffer = buffer_create(self, LONG_MESSAGE) };

	for (size_t i = 0; i < NUM_STREAMS; i++)
		streams.connection[i] = connection_open(self, &options);
	streams.remote = buffer_exchange(self, &streams.buffer);
	return streams;
}

static void streams_close(struct streams *streams)
{
	for (size_t i = 0; i < NUM_STREAMS; i++)
		connection_close(streams->connection[i]);
	buffer_destroy(&streams->buffer);
}

static void post_next(struct streams *streams, size_t i)
{
	post(streams->connection[i], basic_opcodes[i / 2],
	     buffer_sge(&streams->buffer, 0, i % 2 ? LONG_MESSAGE : SHORT_MESSAGE),
	     streams->remote);
}

/* Keeps two requests outstanding, so that there is one to flush. */
static void streams_start(struct streams *streams)
{
	for (size_t i = 0; i < NUM_STREAMS; i++) {
		post_next(streams, i);
		post_next(streams, i);
	}
}

/* Returns whether the stream has just failed. */
static bool advance(struct streams *streams, size_t i)
{
	struct connection *connection = streams->connection[i];
	struct ibv_wc wc;

	if (!poll_completion(connection, &connection->sends, &wc))
		return false;
	if (wc.status == IBV_WC_SUCCESS) {
		post_next(streams, i);
		return false;
	}
	check_status(&wc, IBV_WC_RETRY_EXC_ERR);
	expect_send(connection, IBV_WC_WR_FLUSH_ERR);
	return true;
}

static void stream_until_all_fail(struct streams *streams)
{
	time_t deadline = new_deadline();
	size_t failed = 0;

	while (failed < NUM_STREAMS) {
		for (size_t i = 0; i < NUM_STREAMS; i++)
			failed += advance(streams, i);
		check_deadline(deadline, "every stream to fail");
		sched_yield();
	}
}

SCENARIO(errors, destroyed_peer)
{
	struct streams streams = streams_open(self, true);

	if (!self->initiator)
		streams_close(&streams);
	barrier(self);
	if (self->initiator) {
		streams_start(&streams);
		for (size_t i = 0; i < NUM_STREAMS; i++) {
			expect_send(streams.connection[i], IBV_WC_RETRY_EXC_ERR);
			expect_send(streams.connection[i], IBV_WC_WR_FLUSH_ERR);
		}
		streams_close(&streams);
	}
	barrier(self);
}

enum fate {
	FINDS_FAILED_QP,
	FINDS_NO_QP,
	FINDS_NO_CONTEXT
};

/* The target's QP is in a context of its own. A timeout would take more than an hour. */
static void outlive_peer(struct endpoint *self, enum fate fate)
{
	struct endpoint other = *self;
	struct connection *connection;
	struct buffer buffer;

	endpoint_open_device(&other);
	connection = connection_open(&other, NULL);
	buffer = buffer_create(&other, SHORT_MESSAGE);
	if (self->initiator) {
		connection_move(connection, IBV_QPS_SQD);
		check_ok(ibv_modify_qp(connection->qp, &(struct ibv_qp_attr){ .timeout = 30 },
				       IBV_QP_TIMEOUT));
		connection_move(connection, IBV_QPS_RTS);
		post(connection, IBV_WR_RDMA_WRITE, buffer_sge(&buffer, 0, 0), (struct remote){});
		expect_send(connection, IBV_WC_SUCCESS);
	}
	barrier(self);
	if (!self->initiator && fate == FINDS_FAILED_QP)
		connection_move(connection, IBV_QPS_ERR);
	else if (!self->initiator)
		connection_close(connection);
	barrier(self);
	if (self->initiator && fate != FINDS_NO_CONTEXT)
		post(connection, IBV_WR_RDMA_WRITE, buffer_sge(&buffer, 0, 0), (struct remote){});
	barrier(self);
	if (!self->initiator) {
		if (fate == FINDS_FAILED_QP)
			connection_close(connection);
		buffer_destroy(&buffer);
		endpoint_close_device(&other);
	}
	barrier(self);
	if (self->initiator) {
		if (fate == FINDS_NO_CONTEXT)
			post(connection, IBV_WR_RDMA_WRITE, buffer_sge(&buffer, 0, 0),
			     (struct remote){});
		expect_send(connection, IBV_WC_RETRY_EXC_ERR);
		connection_close(connection);
		buffer_destroy(&buffer);
		endpoint_close_device(&other);
	}
	barrier(self);
}

SCENARIO(driven, departed_peer)
{
	for (enum fate fate = 0; fate <= FINDS_NO_CONTEXT; fate++)
		outlive_peer(self, fate);
}

/* The harness kills the target, or cuts the link, while traffic flows. */
SCENARIO(driven, vanishing_peer)
{
	struct streams streams = streams_open(self, false);

	if (self->initiator) {
		streams_start(&streams);
		expect_send(streams.connection[NUM_STREAMS - 1], IBV_WC_SUCCESS);
		post_next(&streams, NUM_STREAMS - 1);
		barrier(self);
		stream_until_all_fail(&streams);
	} else {
		barrier(self);
		pause_for_harness("");
	}
	streams_close(&streams);
}
