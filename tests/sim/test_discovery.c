// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Agreeing on scheduled transfer. */
#include "lib/pair.h"
#include "lib/tap.h"
#include "libstp/engine/transport/qp_life.h"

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
	assert_in_range(tap_data_bytes(tap), 3 * LONG_MESSAGE, 3 * LONG_MESSAGE + KIB);
	pair_expect_quiet(pair);
}

static struct pair default_pair(void)
{
	struct sim_config config = sim_default_config();

	return pair_create(&config);
}

SIM_TEST(the_first_long_message_is_already_scheduled, 1)
{
	struct pair pair = default_pair();

	pair_connect_at_once(pair);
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
	pair_connect_at_once(pair);
	move_both_ways(pair);
	move_both_ways(pair);
	assert_in_range(sim_now() - start, 50 * STP_MSEC, 55 * STP_MSEC);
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
	if (packet->opcode != HELLO_OPCODE && packet->opcode != STP_OP_HELLO)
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
	pair_connect_at_once(pair);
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

SIM_TEST(a_qp_may_be_reset_and_connected_again, 2)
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
	assert_int_equal(COUNTER(pair.client->node, SCHEDULED_CONNECTIONS), 1);
}

static struct pair restart_server(struct pair old)
{
	struct pair pair = pair_between(old.client->node, sim_node_restart(old.server->node));

	pair_connect_at_once(pair);
	return pair;
}

SIM_TEST(a_new_process_may_take_the_place_of_an_old_one, 2 * 2 * 3)
{
	static const u64 pauses[] = { 0, 100 * STP_MSEC, 10 * STP_SEC };
	struct pair old = default_pair(), pair;
	bool was_busy = sim_variant(2);

	pair_connect(old);
	expect_scheduled(old);
	old.server->node->is_dead = true;
	if (was_busy)
		message_start(old, STP_WR_WRITE, MIB);
	sim_run_for(pauses[sim_variant(3)]);
	pair = restart_server(old);
	move_both_ways(sim_variant(2) ? pair : pair_reversed(pair));
	assert_int_equal(COUNTER(pair.server->node, LOCAL_ACK_TIMEOUT_ERR), 0);
	if (was_busy)
		expect_status(&old.client->send, RETRY_EXC_ERR);
	expect_scheduled(pair);
}

SIM_TEST(a_new_process_may_speak_only_plain_roce, 2)
{
	struct pair old = default_pair(), pair;

	pair_connect(old);
	expect_scheduled(old);
	old.server->node->config.scheduled = false;
	pair = restart_server(old);
	move_both_ways(sim_variant(2) ? pair : pair_reversed(pair));
	pair_expect_quiet(pair);
}

SIM_TEST(datagrams_of_an_earlier_connection_do_no_harm, 50)
{
	struct pair pair = default_pair();
	struct tap *tap = tap_open();

	tap->keeps = true;
	pair_connect(pair);
	move_both_ways(pair);
	tap->keeps = false;
	pair = restart_server(pair);
	sim_run_for(sim_below(600 * STP_USEC));
	tap_replay(tap);
	move_both_ways(pair);
	SIM_AWAIT(sim_is_idle());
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
	assert_true(sim_peer_of(pair.client)->handshake.has_crc);
	assert_true(sim_peer_of(pair.server)->handshake.has_crc);
	assert_true(tap->packets[STP_OP_STREAM] > 3 * LONG_MESSAGE / small.mtu);
}
