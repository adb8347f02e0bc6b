// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Traffic whose every byte is checked, until the harness kills one of the two processes. */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "../scenario.h"

/* In a slot, through the arena or as plain packets, as one loan or transfer, and as several. */
static const size_t lengths[] = { SHORT_MESSAGE, 9000, LONG_MESSAGE, 2 * MIB + 5 };

#define NUM_STREAMS ARRAY_SIZE(lengths)

enum part {
	SENT,
	WRITTEN,
	READ_BACK,
	NUM_PARTS
};

/* Each round has bytes of its own, which the initiator SENDs, WRITEs, and READs back. */
struct stream {
	struct connection *connection;
	struct buffer buffer;
	struct remote remote;
	size_t length;
	uint64_t seed, rounds;
	bool sends_failed, receives_failed;
};

static uint8_t *bytes_of(const struct stream *stream, enum part part)
{
	return stream->buffer.bytes + part * stream->length;
}

static struct ibv_sge sge_of(const struct stream *stream, enum part part)
{
	return buffer_sge(&stream->buffer, part * stream->length, stream->length);
}

static void begin_round(struct stream *stream)
{
	struct connection *connection = stream->connection;
	struct remote written = { stream->remote.address + WRITTEN * stream->length,
				  stream->remote.rkey };

	stream->seed += NUM_STREAMS;
	if (!connection->endpoint->initiator) {
		post_receive(connection, sge_of(stream, SENT));
		return;
	}
	pattern_fill(bytes_of(stream, SENT), stream->length, stream->seed, 0);
	post(connection, IBV_WR_RDMA_WRITE, sge_of(stream, SENT), written);
	post(connection, IBV_WR_SEND, sge_of(stream, SENT), written);
	post(connection, IBV_WR_RDMA_READ, sge_of(stream, READ_BACK), written);
}

static bool is_busy(const struct work_queue *queue)
{
	return queue->completed != queue->posted;
}

/* After a failure a queue has nothing but flushes. The other queue's news may be older. */
static bool take_completion(struct stream *stream, struct work_queue *queue, bool *has_failed)
{
	struct ibv_wc wc;

	if (!poll_completion(stream->connection, queue, &wc))
		return false;
	if (*has_failed || (wc.status && wc.status != IBV_WC_RETRY_EXC_ERR))
		check_status(&wc, IBV_WC_WR_FLUSH_ERR);
	if (wc.status) {
		printf("failed: %s\n", ibv_wc_status_str(wc.status));
		*has_failed = true;
	} else if (wc.opcode == IBV_WC_RECV || wc.opcode == IBV_WC_RDMA_READ) {
		pattern_check(bytes_of(stream, wc.opcode == IBV_WC_RECV ? SENT : READ_BACK),
			      stream->length, stream->seed, 0);
		stream->rounds++;
		begin_round(stream);
	}
	return true;
}

static bool peer_has_gone(const struct endpoint *self)
{
	return poll(&(struct pollfd){ .fd = self->control }, 1, 0) > 0;
}

/* Returns whether there was news. A receiver hears of a death only by asking. */
static bool advance(struct stream *stream)
{
	struct connection *connection = stream->connection;

	if (take_completion(stream, &connection->sends, &stream->sends_failed) ||
	    take_completion(stream, &connection->receives, &stream->receives_failed))
		return true;
	if (!stream->sends_failed && !is_busy(&connection->sends) &&
	    peer_has_gone(connection->endpoint))
		post(connection, IBV_WR_RDMA_WRITE, buffer_sge(&stream->buffer, 0, 0),
		     stream->remote);
	return false;
}

static void run_until_all_fail(struct stream streams[NUM_STREAMS])
{
	time_t deadline = new_deadline();
	bool is_announced = false, is_over = false;

	while (!is_over) {
		bool has_news = false, all_flow = true;

		is_over = true;
		for (struct stream *stream = streams; stream < streams + NUM_STREAMS; stream++) {
			has_news |= advance(stream);
			all_flow &= stream->rounds != 0;
			is_over &= !is_busy(&stream->connection->sends) &&
				   !is_busy(&stream->connection->receives);
		}
		if (all_flow && !is_announced)
			printf("flowing %d\n", getpid());
		is_announced = all_flow;
		check_deadline(deadline, "every request to end");
		if (!has_news)
			usleep(50);
	}
}

SCENARIO(driven, traffic_until_a_kill)
{
	struct stream streams[NUM_STREAMS];

	for (size_t i = 0; i < NUM_STREAMS; i++) {
		streams[i] = (struct stream){
			.connection = connection_open(self, NULL),
			.buffer = buffer_create(self, NUM_PARTS * lengths[i]),
			.length = lengths[i],
			.seed = new_seed(self),
		};
		streams[i].remote = buffer_exchange(self, &streams[i].buffer);
		begin_round(&streams[i]);
	}
	run_until_all_fail(streams);
	for (size_t i = 0; i < NUM_STREAMS; i++) {
		connection_close(streams[i].connection);
		buffer_destroy(&streams[i].buffer);
	}
}
