// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The rules of a reliable connection, whichever way its messages travel. */
#include <string.h>

#include "lib/pair.h"
#include "lib/tap.h"

#define LONG_MESSAGE (100 * KIB)

SIM_TEST(every_edge_size_arrives, NUM_MODES *NUM_OPERATIONS)
{
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_open(&config);
	u32 data_payload = config.mtu - STP_IPV4_SIZE - STP_UDP_SIZE - STP_STREAM_OVERHEAD;
	const u32 edges[] = { 1,
			      KIB,
			      2 * KIB,
			      config.threshold,
			      20 * data_payload,
			      20 * data_payload + STP_TAIL_SIZE,
			      128 * KIB,
			      MIB };
	const struct tap *tap = tap_open();
	u8 opcode = any_operation();
	u64 bytes = 0;

	for (size_t i = 0; i < STP_ARRAY_SIZE(edges); i++) {
		for (u32 length = edges[i] - 1; length <= edges[i] + 1; length++) {
			message_move(pair, opcode, length);
			bytes += config.scheduled ? length : 0;
		}
	}
	assert_in_range(tap_data_bytes(tap), bytes, bytes + bytes / 500);
	assert_int_equal(COUNTER(pair.client->node, PLACED_BYTES) ||
				 COUNTER(pair.server->node, PLACED_BYTES),
			 config.predicts);
	pair_expect_quiet(pair);
}

SIM_TEST(sequence_numbers_wrap_under_loss, NUM_MODES *NUM_OPERATIONS * 8)
{
	struct sim_config config = config_of_any_mode();
	u8 opcode = any_operation();
	struct message messages[8];
	struct pair pair;

	config.path.loss = 3 * PERCENT;
	pair = pair_create(&config);
	pair.client->attr.sq_psn = STP_24_BITS - sim_variant(8);
	pair_connect(pair);
	for (size_t i = 0; i < STP_ARRAY_SIZE(messages); i++)
		messages[i] = message_start(pair, opcode, i % 2 ? 3000 : 20000);
	for (size_t i = 0; i < STP_ARRAY_SIZE(messages); i++)
		message_finish(&messages[i]);
	assert_in_range(pair.server->qp->responder.expected_psn & STP_24_BITS, 0, 100);
	pair_expect_quiet(pair);
}

SIM_TEST(a_send_waits_for_its_receive, NUM_MODES * 2)
{
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_open(&config);
	struct message send = message_prepare(pair, STP_WR_SEND, sim_variant(2) ? LONG_MESSAGE : 9);
	struct message behind;

	sim_post_send(pair.client, &send.request);
	behind = message_start(pair, STP_WR_WRITE, LONG_MESSAGE);
	sim_run_for(2 * STP_SEC);
	assert_int_equal(behind.destination->writes, 0);
	assert_true(COUNTER(pair.client->node, RNR_NAKS) > 7);
	sim_post_receive(pair.server, send.destination);
	message_finish(&send);
	message_finish(&behind);
	pair_expect_quiet(pair);
}

SIM_TEST(rnr_retries_run_out, NUM_MODES * 2 * 7)
{
	const u64 rnr_wait = 640 * STP_USEC;
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_create(&config);
	struct message send = message_prepare(pair, STP_WR_SEND, sim_variant(2) ? LONG_MESSAGE : 9);
	u32 retries = sim_variant(7);
	u64 start;

	pair.client->attr.rnr_retry = retries;
	pair_connect(pair);
	start = sim_now();
	sim_post_send(pair.client, &send.request);
	expect_status(&pair.client->send, RNR_RETRY_EXC_ERR);
	assert_int_equal(COUNTER(pair.server->node, OUT_OF_BUFFER), retries + 1);
	assert_in_range(sim_now() - start, retries * rnr_wait, (retries + 1) * 2 * rnr_wait);
	pair_expect_quiet(pair);
}

SIM_TEST(retries_run_out_when_the_peer_dies, NUM_MODES *NUM_OPERATIONS * 2)
{
	const u64 timeout = 4096ULL << 14;
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_create(&config);
	u8 opcode = any_operation();
	u32 retries = sim_below(8);
	u64 start;

	pair.client->attr.retry_count = retries;
	pair_connect(pair);
	message_start(pair, opcode, MIB);
	message_start(pair, STP_WR_WRITE, 10);
	sim_run_for(sim_variant(2) ? 300 * STP_USEC : 0);
	pair.server->node->is_dead = true;
	start = sim_now();
	expect_status(&pair.client->send, RETRY_EXC_ERR);
	expect_status(&pair.client->send, WR_FLUSH_ERR);
	/* A stream may make sure of the silence during the second timeout. */
	assert_in_range(sim_now() - start, (retries + 1) * timeout - STP_MSEC,
			(stp_max(retries, config.scheduled) + 1) * timeout + STP_MSEC);
	SIM_AWAIT(sim_is_idle());
}

static u64 word_of(const struct sim_buffer *buffer)
{
	u64 word;

	memcpy(&word, buffer->bytes, sizeof(word));
	return word;
}

SIM_TEST(atomics_take_effect_exactly_once, NUM_MODES * 10)
{
	struct sim_config config = config_of_any_mode();
	struct sim_request add = { .opcode = STP_WR_FETCH_ADD, .swap_or_add = 1 };
	struct sim_buffer *results[100];
	struct pair pair;
	u64 first;

	config.path.duplication = 50 * PERCENT;
	config.path.reordering = 10 * PERCENT;
	config.path.loss = 5 * PERCENT;
	pair = pair_open(&config);
	add.remote = sim_buffer_create(pair.server->node, sizeof(u64));
	first = word_of(add.remote);
	for (size_t i = 0; i < STP_ARRAY_SIZE(results); i++) {
		results[i] = add.local = sim_buffer_create(pair.client->node, sizeof(u64));
		sim_post_send(pair.client, &add);
	}
	for (size_t i = 0; i < STP_ARRAY_SIZE(results); i++) {
		expect_status(&pair.client->send, SUCCESS);
		assert_int_equal(word_of(results[i]), first + i);
	}
	pair_expect_quiet(pair);
	assert_int_equal(word_of(add.remote), first + STP_ARRAY_SIZE(results));
	assert_true(config.scheduled || COUNTER(pair.server->node, DUPLICATE_REQUEST) > 20);
}

SIM_TEST(late_packets_touch_no_memory, NUM_MODES *NUM_OPERATIONS)
{
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_open(&config);
	struct message done = message_prepare(pair, any_operation(), LONG_MESSAGE), next;
	struct tap *tap = tap_open();
	const u8 *reused;

	tap->keeps = true;
	message_post(&done);
	message_finish(&done);
	sim_random_bytes(done.destination->bytes, LONG_MESSAGE);
	reused = sim_snapshot(done.destination);

	tap_replay(tap);
	sim_run_for(STP_MSEC);
	next = message_start(pair, done.request.opcode, MIB);
	sim_run_for(300 * STP_USEC);
	tap_replay(tap);
	message_finish(&next);
	pair_expect_quiet(pair);
	assert_same_bytes(done.destination->bytes, reused, LONG_MESSAGE);
}

static void expect_body_before_tail(struct sim_buffer *buffer, u32 offset, u32 length)
{
	const struct sim_buffer *source = buffer->context;
	u32 body = buffer->length - STP_TAIL_SIZE;

	if (offset + length <= body)
		return;
	assert_true(offset >= body);
	assert_same_bytes(buffer->bytes, source->bytes, body);
}

SIM_TEST(the_last_bytes_land_last, NUM_MODES *NUM_OPERATIONS * 10)
{
	struct sim_config config = config_of_any_mode();
	struct message message;
	const u8 *before;
	u32 body;

	config.path.loss = 3 * PERCENT;
	config.path.reordering = 20 * PERCENT;
	/* A plain message's last packet may be shorter than the tail, and earlier ones are not
	 * held. */
	body = SIM_PICK(0, 3 * KIB, 20 * KIB, LONG_MESSAGE) + sim_below(KIB - STP_TAIL_SIZE);
	message = message_prepare(pair_open(&config), any_operation(), body + STP_TAIL_SIZE);
	before = sim_snapshot(message.destination);
	message.destination->context = message.source;
	message.destination->after_write = expect_body_before_tail;
	message_post(&message);
	SIM_AWAIT(memcmp(message.destination->bytes + body, before + body, STP_TAIL_SIZE) != 0);
	assert_same_bytes(message.destination->bytes, message.source->bytes, body + STP_TAIL_SIZE);
	message_finish(&message);
}

/* A card answers a READ as fast as it can, whatever the requester's socket holds. */
SIM_TEST(a_plain_read_fits_through_a_small_socket, 4)
{
	const u32 length = 4 * MIB, packets = length / KIB;
	struct sim_config config = sim_default_config();
	struct pair pair;

	config.scheduled = false;
	config.budget = 64 * KIB;
	config.drain_rate = config.path.rate / 20;
	pair = pair_open(&config);
	message_move(pair, STP_WR_READ, length);
	assert_in_range(pair.server->node->sent_frames, packets + 1, 3 * packets);
}

static void await_message(const struct message *message)
{
	expect_status(&message->pair.server->receive, SUCCESS);
	assert_same_bytes(message->destination->bytes, message->source->bytes, 8);
}

/* Returns the ACKs that had left before the answer was posted. The last message has no answer. */
static u32 rally(struct pair pair, const struct tap *tap, u32 messages)
{
	u32 early_acks = 0;

	for (u32 i = 0; i < messages; i++, pair = pair_reversed(pair)) {
		struct message message = message_start(pair, STP_WR_SEND, 8);
		u32 acks;

		sim_run_for(1);
		acks = tap->packets[STP_OP_ACK];
		await_message(&message);
		sim_run_for(STP_USEC);
		early_acks += tap->packets[STP_OP_ACK] - acks;
		if (i)
			expect_status(&pair.server->send, SUCCESS);
	}
	expect_status(&pair.server->send, SUCCESS);
	return early_acks;
}

SIM_TEST(an_ack_waits_only_for_a_program_that_has_been_answering, 1)
{
	struct sim_config config = sim_default_config();
	const struct tap *tap = tap_open();
	struct pair pair;
	u64 began;

	config.delays_acks = true;
	pair = pair_open(&config);
	assert_in_range(rally(pair, tap, 40), 16, 20);
	began = sim_now();
	assert_int_equal(rally(pair, tap, 1), 0);
	assert_in_range(sim_now() - began, 100 * STP_USEC, STP_MSEC);
	assert_int_equal(rally(pair, tap, 4), 4);
	pair_expect_quiet(pair);
}

SIM_TEST(a_request_posted_while_the_sender_goes_back_is_sent, 1)
{
	struct sim_config config = sim_default_config();
	struct tap *tap = tap_open();
	struct message first, second;
	struct pair pair;

	config.scheduled = false;
	pair = pair_open(&config);
	/* It all arrives unacknowledged, and only part of it fits the window when it goes again. */
	tap->drop_next[STP_OP_ACK] = FOR_EVER;
	first = message_start(pair, STP_WR_WRITE, 24 * KIB);
	SIM_AWAIT(pair.client->qp->requester.rewound);
	second = message_start(pair, STP_WR_WRITE, 8);
	tap->drop_next[STP_OP_ACK] = 0;
	message_finish(&first);
	message_finish(&second);
}
