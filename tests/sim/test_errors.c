// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Failures in mid-flight: each request ends once, in order, and the right one takes the blame. */
#include "lib/pair.h"

#define GOOD_MESSAGES 3
#define LONG_MESSAGE  (200 * KIB)

/* Good transfers, then a message that the test spoils, then one that must have no effect. */
struct train {
	struct pair pair;
	struct message good[GOOD_MESSAGES], bad, behind;
};

#define NUM_TRAINS (NUM_MODES * 2 * 2)

static struct train prepare_train(u8 opcode)
{
	struct sim_config config = config_of_any_mode();
	struct train train;

	/* A lost NAK would turn the error into a timeout, so only the way there is lossy. */
	train.pair = pair_open(&config);
	train.pair.server->node->config.path.loss = sim_variant(2) ? 3 * PERCENT : 0;
	train.bad = message_prepare(train.pair, opcode, sim_variant(2) ? LONG_MESSAGE : 100);
	for (u32 i = 0; i < GOOD_MESSAGES; i++)
		train.good[i] = message_prepare(
			train.pair, SIM_PICK(STP_WR_SEND, STP_WR_WRITE, STP_WR_READ), LONG_MESSAGE);
	train.behind = message_prepare(train.pair, STP_WR_WRITE, LONG_MESSAGE);
	return train;
}

static void run_train(const struct train *train, enum stp_status status)
{
	for (u32 i = 0; i < GOOD_MESSAGES; i++)
		message_post(&train->good[i]);
	message_post(&train->bad);
	message_post(&train->behind);
	for (u32 i = 0; i < GOOD_MESSAGES; i++)
		message_finish(&train->good[i]);
	assert_int_equal(sim_wait(&train->pair.client->send).status, status);
	expect_status(&train->pair.client->send, WR_FLUSH_ERR);
	SIM_AWAIT(sim_is_idle());
	assert_int_equal(train->behind.destination->writes, 0);
}

SIM_TEST(a_wrong_key_or_range_fails_behind_good_transfers, NUM_TRAINS * 4 * 4)
{
	struct train train = prepare_train(sim_variant(2) ? STP_WR_WRITE : STP_WR_READ);
	const u8 *before = sim_snapshot(train.bad.destination);

	if (sim_variant(2))
		train.bad.request.key_damage = 1U << sim_below(8);
	else
		train.bad.request.remote_offset = 1;
	run_train(&train, STP_WC_REM_ACCESS_ERR);
	assert_same_bytes(train.bad.destination->bytes, before, train.bad.destination->length);
	assert_int_equal(train.pair.server->node->events[STP_EVENT_QP_ACCESS_ERR], 1);
	pair_expect_quiet(train.pair);
}

SIM_TEST(too_short_a_receive_fails_both_ends, NUM_TRAINS * 4)
{
	struct train train = prepare_train(STP_WR_SEND);

	train.bad.destination =
		sim_buffer_create(train.pair.server->node, train.bad.source->length - 1);
	run_train(&train, STP_WC_REM_INV_REQ_ERR);
	expect_status(&train.pair.server->receive, LOC_LEN_ERR);
	pair_expect_quiet(train.pair);
}

SIM_TEST(a_wrong_local_key_fails_behind_good_transfers, NUM_TRAINS * 2 * 2)
{
	struct train train = prepare_train(sim_variant(2) ? STP_WR_WRITE : STP_WR_READ);

	sim_deregister(train.bad.request.local);
	run_train(&train, STP_WC_LOC_PROT_ERR);
	assert_int_equal(train.bad.destination->writes, 0);
	pair_expect_quiet(train.pair);
}

static void take_away(struct sim_buffer *buffer)
{
	if (sim_variant(2))
		sim_deregister(buffer);
	else
		buffer->is_unmapped = true;
}

static struct message start_and_get_going(void)
{
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_open(&config);
	struct message message = message_start(pair, any_operation(), 2 * MIB);

	message_start(pair, STP_WR_WRITE, LONG_MESSAGE);
	sim_run_for(300 * STP_USEC + sim_below(500 * STP_USEC));
	return message;
}

SIM_TEST(the_responders_memory_goes_in_mid_flight, NUM_MODES *NUM_OPERATIONS * 2 * 2)
{
	struct message message = start_and_get_going();
	struct pair pair = message.pair;

	take_away(message.request.remote);
	if (message.request.opcode == STP_WR_SEND) {
		expect_status(&pair.server->receive, LOC_PROT_ERR);
		expect_status(&pair.client->send, REM_OP_ERR);
	} else {
		expect_status(&pair.client->send, REM_ACCESS_ERR);
	}
	expect_status(&pair.client->send, WR_FLUSH_ERR);
	pair_expect_quiet(pair);
}

SIM_TEST(the_requesters_memory_goes_in_mid_flight, NUM_MODES *NUM_OPERATIONS * 2 * 2)
{
	struct message message = start_and_get_going();
	struct pair pair = message.pair;

	take_away(message.request.local);
	expect_status(&pair.client->send, LOC_PROT_ERR);
	expect_status(&pair.client->send, WR_FLUSH_ERR);
	SIM_AWAIT(sim_is_idle());
	sim_set_state(pair.server, STP_QP_ERR);
	if (message.request.opcode == STP_WR_SEND)
		expect_status(&pair.server->receive, WR_FLUSH_ERR);
	pair_expect_quiet(pair);
}

SIM_TEST(a_reset_in_mid_flight_leaves_memory_alone, NUM_MODES *NUM_OPERATIONS)
{
	struct message message = start_and_get_going();
	bool reads = message.request.opcode == STP_WR_READ;
	const u8 *at_reset = sim_snapshot(message.destination);

	sim_set_state(reads ? message.pair.client : message.pair.server, STP_QP_RESET);
	if (!reads)
		expect_status(&message.pair.client->send, RETRY_EXC_ERR);
	SIM_AWAIT(sim_is_idle());
	assert_same_bytes(message.destination->bytes, at_reset, message.destination->length);
}
