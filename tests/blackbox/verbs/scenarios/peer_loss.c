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

/* Timeouts of more than an hour would outlast the scenario. */
static void outlive_local_peer(struct endpoint *self, bool posts_first)
{
	struct endpoint other = { .gid_index = self->gid_index };
	struct connection *ours = connection_create(self, NULL), *theirs;
	struct buffer buffer = buffer_create(self, SHORT_MESSAGE);
	struct ibv_sge sge = buffer_sge(&buffer, 0, buffer.length);

	endpoint_open_device(&other);
	theirs = connection_create(&other, NULL);
	ours->peer = (struct qp_address){ endpoint_gid(self), theirs->qp->qp_num };
	connection_start(ours, NULL);
	connection_move(ours, IBV_QPS_SQD);
	check_ok(ibv_modify_qp(ours->qp, &(struct ibv_qp_attr){ .timeout = 30 }, IBV_QP_TIMEOUT));
	connection_move(ours, IBV_QPS_RTS);
	connection_close(theirs);
	if (posts_first)
		post(ours, IBV_WR_SEND, sge, (struct remote){});
	endpoint_close_device(&other);
	if (!posts_first)
		post(ours, IBV_WR_SEND, sge, (struct remote){});
	expect_send(ours, IBV_WC_RETRY_EXC_ERR);
	connection_close(ours);
	buffer_destroy(&buffer);
}

SCENARIO(driven, departed_local_peer)
{
	outlive_local_peer(self, true);
	outlive_local_peer(self, false);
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
