// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Agreeing on scheduled transfer. */
#include "lib/pair.h"
#include "lib/tap.h"

#define LONG_MESSAGE (100 * KIB)

static void move_both_ways(struct pair pair)
{
	message_move(pair, STP_WR_SEND, LONG_MESSAGE);
	message_move(pair_reversed(pair), STP_WR_WRITE, LONG_MESSAGE);
	message_move(pair, STP_WR_READ, LONG_MESSAGE);
}

static void expect_scheduled(struct pair pair)
{
	const struct tap *tap = tap_open();

	move_both_ways(pair);
	assert_int_equal(tap_data_bytes(tap), 3 * LONG_MESSAGE);
	pair_expect_quiet(pair);
}

static struct pair default_pair(void)
{
	struct sim_config config = sim_default_config();

	return pair_create(&config);
}

static void connect_at_once(struct pair pair)
{
	sim_connect(pair.client, pair.server);
	sim_connect(pair.server, pair.client);
}

SIM_TEST(the_first_long_message_is_already_scheduled, 1)
{
	struct pair pair = default_pair();

	connect_at_once(pair);
	expect_scheduled(pair);
}

SIM_TEST(a_foreign_peer_sees_only_plain_roce, 1)
{
	struct sim_config config = sim_default_config();
	struct sim_node *ours = sim_node_create(&config);
	const struct tap *tap = tap_open();
	struct pair pair;
	u64 start = sim_now();

	config.scheduled = false;
	pair = pair_between(ours, sim_node_create(&config));
	connect_at_once(pair);
	move_both_ways(pair);
	move_both_ways(pair);
	assert_in_range(sim_now() - start, 20 * STP_MSEC, 25 * STP_MSEC);
	pair_expect_quiet(pair);
	assert_int_equal(tap_scheduled_packets(tap), 0);
	assert_in_range(tap->packets[HELLO_OPCODE], 9, 18);
}

static bool drop_hellos_by_mask(void *context, const struct sim_frame *frame,
				const struct stp_packet *packet)
{
	u32 *mask = context;
	bool drop = *mask & 1;

	(void)frame;
	if (packet->opcode != HELLO_OPCODE)
		return true;
	*mask >>= 1;
	return !drop;
}

SIM_TEST(any_of_the_first_hellos_may_be_lost, 2 * 64)
{
	struct pair pair = default_pair();
	bool under_traffic = sim_variant(2);
	u32 mask = sim_variant(64);

	sim_watch(drop_hellos_by_mask, &mask);
	connect_at_once(pair);
	if (under_traffic)
		move_both_ways(pair);
	SIM_AWAIT(sim_is_idle());
	expect_scheduled(pair);
}

SIM_TEST(one_end_may_come_after_the_other_has_given_up, 2)
{
	struct pair pair = default_pair();

	sim_connect(pair.client, pair.server);
	SIM_AWAIT(sim_is_idle());
	sim_connect(pair.server, pair.client);
	expect_scheduled(sim_variant(2) ? pair : pair_reversed(pair));
}

static void reset(struct sim_endpoint *self)
{
	struct stp_qp_attr attr;

	stp_qp_query(self->qp, &attr);
	self->attr.sq_psn = attr.sq_psn;
	sim_set_state(self, STP_QP_RESET);
}

SIM_TEST(a_peer_may_be_reset_and_connected_again, 2)
{
	struct pair pair = default_pair();
	struct stp_qp_attr attr;

	pair_connect(pair);
	expect_scheduled(pair);
	reset(pair.server);
	stp_qp_query(pair.client->qp, &attr);
	pair.client->attr.sq_psn = attr.sq_psn;
	sim_connect(pair.server, pair.client);
	sim_run_for(STP_MSEC);
	expect_scheduled(sim_variant(2) ? pair : pair_reversed(pair));
	assert_int_equal(COUNTER(pair.client->node, SCHEDULED_CONNECTIONS), 2);
}

SIM_TEST(hellos_of_an_earlier_connection_do_no_harm, 50)
{
	struct pair pair = default_pair();
	struct tap *tap = tap_open();

	tap->keeps = true;
	pair_connect(pair);
	tap->keeps = false;
	reset(pair.client);
	reset(pair.server);
	connect_at_once(pair);
	sim_run_for(sim_below(300 * STP_USEC));
	tap_replay(tap);
	expect_scheduled(pair);
}

SIM_TEST(the_smaller_datagram_and_either_wish_for_a_crc_prevail, 2)
{
	struct sim_config small = sim_default_config(), large = small;
	const struct tap *tap = tap_open();
	struct sim_node *client;
	struct pair pair;

	large.mtu = 9000;
	(sim_variant(2) ? &small : &large)->data_crc = true;
	client = sim_node_create(&large);
	pair = pair_between(client, sim_node_create(&small));
	pair_connect(pair);
	move_both_ways(pair);
	assert_int_equal(tap->payload[STP_OP_DATA_CRC], 3 * LONG_MESSAGE);
	assert_true(tap->packets[STP_OP_DATA_CRC] > 3 * LONG_MESSAGE / small.mtu);
}
