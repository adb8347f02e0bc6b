// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pair.h"

enum mode {
	COPYING,
	IN_PLACE,
	WITH_CRC,
	PLAIN,
};

static struct sim_config config_of(enum mode mode)
{
	struct sim_config config = sim_default_config();

	config.scheduled = mode != PLAIN;
	config.predicts = mode == IN_PLACE || mode == WITH_CRC;
	config.data_crc = mode == WITH_CRC;
	return config;
}

struct sim_config config_of_any_mode(void)
{
	return config_of(sim_variant(NUM_MODES));
}

struct sim_config config_of_scheduled_mode(void)
{
	return config_of(sim_variant(NUM_SCHEDULED_MODES));
}

struct sim_config config_of_plain_mode(void)
{
	return config_of(PLAIN);
}

u8 any_operation(void)
{
	static const u8 opcodes[NUM_OPERATIONS] = { STP_WR_SEND, STP_WR_WRITE, STP_WR_READ };

	return opcodes[sim_variant(NUM_OPERATIONS)];
}

struct pair pair_between(struct sim_node *client, struct sim_node *server)
{
	struct pair pair;

	pair.client = sim_endpoint_create(client);
	pair.server = sim_endpoint_create(server);
	return pair;
}

struct pair pair_create(const struct sim_config *config)
{
	struct sim_node *client = sim_node_create(config);

	return pair_between(client, sim_node_create(config));
}

void pair_connect_at_once(struct pair pair)
{
	sim_connect(pair.client, pair.server);
	sim_connect(pair.server, pair.client);
}

void pair_connect(struct pair pair)
{
	pair_connect_at_once(pair);
	sim_run_for(3 * STP_SEC);
}

struct pair pair_open(const struct sim_config *config)
{
	struct pair pair = pair_create(config);

	pair_connect(pair);
	return pair;
}

static void expect_empty(struct sim_queue *queue)
{
	struct stp_cqe cqe;

	assert_false(sim_poll(queue, &cqe));
	assert_int_equal(queue->completed, queue->posted);
}

void pair_expect_quiet(struct pair pair)
{
	SIM_AWAIT(sim_is_idle());
	expect_empty(&pair.client->send);
	expect_empty(&pair.client->receive);
	expect_empty(&pair.server->send);
	expect_empty(&pair.server->receive);
}

struct message message_prepare(struct pair pair, u8 opcode, u32 length)
{
	struct sim_buffer *local = sim_buffer_create(pair.client->node, length);
	struct sim_buffer *remote = sim_buffer_create(pair.server->node, length);

	return (struct message){
		.pair = pair,
		.request = { .opcode = opcode, .local = local, .remote = remote },
		.source = opcode == STP_WR_READ ? remote : local,
		.destination = opcode == STP_WR_READ ? local : remote,
	};
}

void message_post(const struct message *message)
{
	if (message->request.opcode == STP_WR_SEND)
		sim_post_receive(message->pair.server, message->destination);
	sim_post_send(message->pair.client, &message->request);
}

struct message message_start(struct pair pair, u8 opcode, u32 length)
{
	struct message message = message_prepare(pair, opcode, length);

	message_post(&message);
	return message;
}

void message_finish(const struct message *message)
{
	u32 length = message->source->length;

	if (message->request.opcode == STP_WR_SEND) {
		struct stp_cqe cqe = sim_wait(&message->pair.server->receive);

		assert_int_equal(cqe.status, STP_WC_SUCCESS);
		assert_int_equal(cqe.length, length);
		assert_same_bytes(message->destination->bytes, message->source->bytes, length);
	}
	expect_status(&message->pair.client->send, SUCCESS);
	assert_same_bytes(message->destination->bytes, message->source->bytes, length);
}

void message_move(struct pair pair, u8 opcode, u32 length)
{
	struct message message = message_start(pair, opcode, length);

	message_finish(&message);
}
