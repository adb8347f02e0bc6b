// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A SEND and the receive that it needs: late, missing, too short, or awaited asleep. */
#include <unistd.h>

#include "../scenario.h"

/* Time for dozens of RNR NAKs, far more than any finite rnr_retry allows. */
#define RNR_SPELL_USEC 30000

/* One SEND on a connection of its own. */
struct delivery {
	struct endpoint *self;
	struct connection *connection;
	struct buffer buffer;
	uint64_t seed;
};

static void send_message(struct delivery *delivery)
{
	struct buffer *buffer = &delivery->buffer;

	pattern_fill(buffer->bytes, buffer->length, delivery->seed, 0);
	post(delivery->connection, IBV_WR_SEND, buffer_sge(buffer, 0, buffer->length),
	     (struct remote){ 0 });
}

static void offer_receive(struct delivery *delivery, size_t length)
{
	post_receive(delivery->connection, buffer_sge(&delivery->buffer, 0, length));
}

static void expect_message(struct delivery *delivery)
{
	struct buffer *buffer = &delivery->buffer;

	check_equal(expect_receive(delivery->connection, IBV_WC_SUCCESS).byte_len, buffer->length);
	pattern_check(buffer->bytes, buffer->length, delivery->seed, 0);
}

static void for_short_and_long(struct endpoint *self, struct connection_options options,
			       void (*play)(struct delivery *delivery))
{
	const size_t lengths[] = { SHORT_MESSAGE, LONG_MESSAGE };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct delivery delivery = {
			.self = self,
			.connection = connection_open(self, &options),
			.buffer = buffer_create(self, lengths[i]),
			.seed = new_seed(self),
		};

		play(&delivery);
		barrier(self);
		connection_close(delivery.connection);
		buffer_destroy(&delivery.buffer);
	}
}

static void play_late_receive(struct delivery *delivery)
{
	struct connection *connection = delivery->connection;
	struct ibv_wc wc;

	if (delivery->self->initiator) {
		send_message(delivery);
		usleep(RNR_SPELL_USEC);
		check(!poll_completion(connection, &connection->sends, &wc));
		barrier(delivery->self);
		expect_send(connection, IBV_WC_SUCCESS);
	} else {
		barrier(delivery->self);
		/* A second delivery would take the second receive and leave a completion over. */
		offer_receive(delivery, delivery->buffer.length);
		offer_receive(delivery, delivery->buffer.length);
		expect_message(delivery);
	}
}

SCENARIO(data, late_receive)
{
	for_short_and_long(self, (struct connection_options){ 0 }, play_late_receive);
}

static void sleep_until_event(struct connection *connection, struct ibv_cq *expected)
{
	struct ibv_cq *cq;
	void *cq_context;

	await_readable(connection->channel->fd);
	check_ok(ibv_get_cq_event(connection->channel, &cq, &cq_context));
	check(cq == expected && cq_context == connection);
	ibv_ack_cq_events(cq, 1);
}

static void play_both_asleep(struct delivery *delivery)
{
	struct connection *connection = delivery->connection;
	bool initiator = delivery->self->initiator;
	struct ibv_cq *cq = initiator ? connection->sends.cq : connection->receives.cq;

	check_ok(ibv_req_notify_cq(cq, 0));
	if (initiator)
		send_message(delivery);
	else
		offer_receive(delivery, delivery->buffer.length);
	sleep_until_event(connection, cq);
	if (initiator)
		expect_send(connection, IBV_WC_SUCCESS);
	else
		expect_message(delivery);
}

SCENARIO(data, completion_events)
{
	for_short_and_long(self, (struct connection_options){ .events = true }, play_both_asleep);
}

static void play_no_receive(struct delivery *delivery)
{
	if (!delivery->self->initiator)
		return;
	send_message(delivery);
	expect_send(delivery->connection, IBV_WC_RNR_RETRY_EXC_ERR);
}

SCENARIO(errors, no_receive)
{
	for_short_and_long(self, (struct connection_options){ .no_rnr_retry = true },
			   play_no_receive);
}

static void play_short_receive(struct delivery *delivery)
{
	size_t offered = delivery->buffer.length - 1;

	if (delivery->self->initiator) {
		send_message(delivery);
		expect_send(delivery->connection, IBV_WC_REM_INV_REQ_ERR);
	} else {
		offer_receive(delivery, offered);
		expect_receive(delivery->connection, IBV_WC_LOC_LEN_ERR);
		blank_check(delivery->buffer.bytes + offered, 1, "the room after a receive");
	}
}

SCENARIO(errors, short_receive)
{
	for_short_and_long(self, (struct connection_options){ 0 }, play_short_receive);
}

static void play_wrong_receive_key(struct delivery *delivery)
{
	struct buffer *buffer = &delivery->buffer;
	struct ibv_sge sge = buffer_sge(buffer, 0, buffer->length);

	if (delivery->self->initiator) {
		send_message(delivery);
		expect_send(delivery->connection, IBV_WC_REM_OP_ERR);
	} else {
		sge.lkey ^= 1;
		post_receive(delivery->connection, sge);
		expect_receive(delivery->connection, IBV_WC_LOC_PROT_ERR);
		blank_check(buffer->bytes, buffer->length, "a receive with a wrong key");
	}
}

SCENARIO(errors, wrong_receive_key)
{
	for_short_and_long(self, (struct connection_options){ 0 }, play_wrong_receive_key);
}
