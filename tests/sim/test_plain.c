// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Plain RoCEv2, as a foreign device gets it: one bound for all its QPs, and CNPs. */
#include "lib/load.h"
#include "lib/tap.h"

#define RATE GBIT

static struct load crowd(const struct sim_config *config, u32 num_qps, u8 opcode)
{
	struct sim_node *client = sim_node_create(config), *server = sim_node_create(config);
	struct load load = { .depth = 4 };

	for (u32 i = 0; i < num_qps; i++)
		load_add(&load, client, server, opcode, 32 * KIB);
	return load;
}

SIM_TEST(many_qps_share_one_bound_and_overflow_no_socket, NUM_OPERATIONS)
{
	struct sim_config config = config_of_plain_mode();
	struct load load;

	config.budget = 128 * KIB;
	config.drain_rate = RATE;
	load = crowd(&config, LOAD_MAX_FLOWS, any_operation());
	assert_in_range(load_run(&load, 200 * STP_MSEC, RATE), 85, 100);
	assert_in_range(load_fairness(&load), 33, 100);
	assert_int_equal(COUNTER(load.flows[0].destination->node, RX_SOCKET_DROPS), 0);
	assert_int_equal(COUNTER(load.flows[0].pair.client->node, LOCAL_ACK_TIMEOUT_ERR), 0);
}

SIM_TEST(a_qp_whose_peer_is_gone_holds_up_no_other, 1)
{
	struct sim_config config = config_of_plain_mode();
	struct pair dead = pair_open(&config),
		    live = pair_between(dead.client->node, dead.server->node);
	u64 start;

	pair_connect(live);
	sim_destroy_qp(dead.server);
	message_start(dead, STP_WR_WRITE, MIB);
	start = sim_now();
	message_move(live, STP_WR_WRITE, MIB);
	assert_in_range(sim_now() - start, 0, 20 * STP_MSEC);
	expect_status(&dead.client->send, RETRY_EXC_ERR);
}

SIM_TEST(several_such_qps_with_long_timeouts_fail_no_other, 1)
{
	struct sim_config config = config_of_plain_mode();
	struct pair live = pair_open(&config), dead[4];
	u64 start;

	for (u32 i = 0; i < STP_ARRAY_SIZE(dead); i++) {
		dead[i] = pair_between(live.client->node, live.server->node);
		dead[i].client->attr.timeout = 20;
		pair_connect(dead[i]);
		sim_destroy_qp(dead[i].server);
	}
	for (u32 i = 0; i < STP_ARRAY_SIZE(dead); i++)
		message_start(dead[i], STP_WR_WRITE, MIB);
	start = sim_now();
	message_move(live, STP_WR_WRITE, MIB);
	assert_in_range(sim_now() - start, 0, 500 * STP_MSEC);
	for (u32 i = 0; i < STP_ARRAY_SIZE(dead); i++)
		expect_status(&dead[i].client->send, RETRY_EXC_ERR);
}

SIM_TEST(marks_draw_cnps_which_keep_a_queue_from_overflowing, 2)
{
	struct sim_config config = config_of_plain_mode();
	bool marks = sim_variant(2);
	const struct sim_node *client, *server;
	struct load load;
	u32 share;

	config.path.rate = RATE;
	config.path.queue = 256 * KIB;
	config.path.mark_above = marks ? 32 * KIB : 0;
	load = crowd(&config, 8, STP_WR_WRITE);
	client = load.flows[0].source->node;
	server = load.flows[0].destination->node;
	share = load_run(&load, 100 * STP_MSEC, RATE);
	SIM_AWAIT(sim_is_idle());
	assert_int_equal(server->queue_drops == 0, marks);
	assert_int_equal(COUNTER(server, CNPS_SENT) > 0, marks);
	assert_int_equal(COUNTER(client, CNPS_RECEIVED), COUNTER(server, CNPS_SENT));
	assert_in_range(share, marks ? 80 : 1, 100);
}

SIM_TEST(a_cnp_has_the_standard_layout, 1)
{
	struct sim_config config = config_of_plain_mode();
	struct pair pair = pair_open(&config);
	struct tap *tap = tap_open();
	const struct sim_frame *frame;
	struct stp_packet cnp;

	tap->keeps = true;
	pair.server->node->config.path.marking = 100 * PERCENT;
	message_move(pair, STP_WR_WRITE, 8);
	frame = tap_find(tap, 0x81, &cnp);
	assert_int_equal(frame->size, STP_BTH_SIZE + 16 + STP_ICRC_SIZE);
	assert_int_equal(stp_get_be(frame->data + 4, 4), 0x40000000 | pair.client->qp->qpn);
	assert_int_equal(cnp.psn, 0);
}
