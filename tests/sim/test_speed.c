// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Throughput in virtual time. Headers leave 94% of a link with an MTU of 1500 for payload. */
#include "lib/load.h"
#include "lib/tap.h"
#include "libstp/engine/transport/run.h"

#define LINK_RATE (10 * GBIT)

static struct load one_flow(const struct sim_config *config, u8 opcode, u32 length)
{
	struct sim_node *client = sim_node_create(config);
	struct load load = { .depth = 64 };

	load_add(&load, client, sim_node_create(config), opcode, length);
	return load;
}

static u32 steady_share(struct load *load, u64 warm_up, u64 duration, u64 rate)
{
	load_run(load, warm_up, rate);
	return load_run(load, duration, rate);
}

SIM_TEST(a_short_link_is_filled, NUM_OPERATIONS * 2)
{
	struct sim_config config = sim_default_config();
	u8 opcode = any_operation();
	struct load load = one_flow(&config, opcode, sim_variant(2) ? 256 * KIB : config.threshold);

	assert_in_range(steady_share(&load, 2 * STP_MSEC, 20 * STP_MSEC, LINK_RATE), 90, 96);
}

SIM_TEST(plain_roce_fills_a_short_link_too, NUM_OPERATIONS)
{
	struct sim_config config = sim_default_config();
	struct load load;

	config.scheduled = false;
	load = one_flow(&config, any_operation(), 64 * KIB);
	assert_in_range(steady_share(&load, 2 * STP_MSEC, 10 * STP_MSEC, LINK_RATE), 88, 94);
}

SIM_TEST(a_link_with_a_round_trip_of_10_ms_is_filled, 2)
{
	struct sim_config config = sim_default_config();
	struct load load;

	config.path.delay = 5 * STP_MSEC;
	config.budget = 32 * MIB;
	load = one_flow(&config, sim_variant(2) ? STP_WR_READ : STP_WR_WRITE, 512 * KIB);
	assert_in_range(steady_share(&load, 150 * STP_MSEC, 50 * STP_MSEC, LINK_RATE), 90, 96);
}

SIM_TEST(one_percent_of_loss_costs_little, NUM_OPERATIONS * 2)
{
	struct sim_config config = sim_default_config();
	u8 opcode = any_operation();
	struct load load;

	config.path.loss = PERCENT;
	load = one_flow(&config, opcode, 256 * KIB);
	assert_in_range(steady_share(&load, 5 * STP_MSEC, 50 * STP_MSEC, LINK_RATE), 85, 96);
}

SIM_TEST(two_batches_of_short_messages_leave_in_one_run, 1)
{
	static struct message messages[STP_BURST_PACKETS + 2];
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct tap *tap;

	message_move(pair, STP_WR_WRITE, MIB);
	pair_expect_quiet(pair);
	tap = tap_open();
	tap->keeps = true;
	for (u32 i = 0; i < STP_ARRAY_SIZE(messages); i++)
		messages[i] = message_start(pair, STP_WR_WRITE, 8);
	stp_engine_transmit(&pair.client->node->engine);
	assert_false(stp_sq_has_unsent(&pair.client->qp->sq));
	assert_int_equal(tap->num_kept, 2);
	for (u32 i = 0; i < STP_ARRAY_SIZE(messages); i++)
		message_finish(&messages[i]);
}
