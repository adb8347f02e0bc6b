// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Very many senders, and a very long and fast link. Rates count only payload. */
#include <stdlib.h>

#include "lib/host.h"
#include "lib/load.h"

#define NUM_SENDERS 1000

static u64 landed(const struct sim_node *node)
{
	return COUNTER(node, PLACED_BYTES) + COUNTER(node, COPIED_BYTES);
}

static u32 percent_of_link(u64 bytes, u64 duration, const struct sim_node *receiver)
{
	return 100 * sim_duration(bytes / KIB, receiver->config.path.rate / KIB) / duration;
}

static struct message join(const struct message *sibling, struct sim_node *sender,
			   struct sim_node *receiver, u8 opcode, u32 length)
{
	struct pair pair = pair_between(sender, receiver);
	struct message message;

	if (opcode == STP_WR_READ)
		pair = pair_reversed(pair);
	pair_connect_at_once(pair);
	message = sibling ? *sibling : message_prepare(pair, opcode, length);
	message.pair = pair;
	return message;
}

/*
 * All start at the same instant, and the time runs until the last has finished. No context can
 * have 100,000 QPs, so two share the link.
 */
SIM_TEST(a_thousand_senders_with_many_qps_each_fill_one_link, 2)
{
	const u32 qps_each = getenv("STP_SIM_FULL") ? 100 : 10, num_flows = NUM_SENDERS * qps_each;
	const u32 length = qps_each == 100 ? 4 * KIB : 16 * KIB;
	u8 opcode = sim_variant(2) ? STP_WR_READ : STP_WR_WRITE;
	struct message *flows = sim_object(num_flows * sizeof(*flows), NULL);
	struct sim_config config = sim_default_config();
	struct sim_node *receivers[2];
	u64 start;
	u32 share;

	config.queue_depth = 1;
	config.budget = MIB;
	receivers[0] = sim_node_create(&config);
	receivers[1] = sim_node_create(&config);
	receivers[1]->neighbour = receivers[0];
	for (u32 i = 0; i < NUM_SENDERS; i++) {
		struct sim_node *sender = sim_node_create(&config);
		struct message *own = flows + (size_t)i * qps_each;

		receivers[i % 2]->block = 1 + i / 100;
		for (u32 n = 0; n < qps_each; n++)
			own[n] = join(n ? own : NULL, sender, receivers[i % 2], opcode, length);
	}
	sim_run_for(STP_SEC);
	start = sim_now();
	for (u32 i = 0; i < num_flows; i++)
		message_post(&flows[i]);
	for (u32 i = 0; i < num_flows; i++)
		message_finish(&flows[i]);
	share = percent_of_link((u64)num_flows * length, sim_now() - start, receivers[0]);
	print_message("%u%% of the link\n", share);
	assert_in_range(share, 90, 95);
	/* Only what all may send unasked at the start is more than the queue holds. */
	assert_in_range(receivers[0]->queue_drops, 0, 3 * NUM_SENDERS);
	for (u32 i = 0; i < 2; i++)
		assert_int_equal(COUNTER(receivers[i], RX_SOCKET_DROPS), 0);
	for (u32 i = 0; i < num_flows; i += qps_each)
		assert_int_equal(COUNTER(flows[i].pair.client->node, LOCAL_ACK_TIMEOUT_ERR), 0);
}

static void use_and_leave_idle(struct pair pair)
{
	message_move(pair, STP_WR_WRITE, 2 * MIB);
	message_move(pair, STP_WR_SEND, 3 * KIB);
	message_move(pair_reversed(pair), STP_WR_WRITE, 2 * MIB);
	pair_expect_quiet(pair);
}

/* The same QPs talk through one pair of peers, and then each through a pair of its own. */
SIM_TEST(an_idle_peer_takes_at_most_16_kilobytes, 1)
{
	const u32 num_peers = 8;
	struct sim_config config = sim_default_config();
	struct sim_node *client, *server;
	u64 growth[2];

	config.path.loss = 5 * PERCENT;
	config.path.delay = 5 * STP_MSEC;
	client = sim_node_create(&config);
	server = sim_node_create(&config);
	server->block = 1;
	for (u32 round = 0; round < 3; round++) {
		u64 before = sim_host.bytes;

		for (u32 i = 0; i < (round ? num_peers : 1); i++) {
			struct pair pair;

			server->block += round == 2;
			pair = pair_between(client, server);
			pair_connect(pair);
			use_and_leave_idle(pair);
		}
		growth[round / 2] = sim_host.bytes - before;
	}
	print_message("%zu bytes for each\n", (growth[1] - growth[0]) / num_peers / 2);
	assert_in_range((growth[1] - growth[0]) / num_peers / 2, sizeof(struct stp_peer), 16000);
}

/* 625 MB are on the wire at once, and the engines keep no copy of them. */
SIM_TEST(a_link_of_100_gigabits_with_a_round_trip_of_50_ms_is_filled, 1)
{
	const u64 round_trip = 50 * STP_MSEC;
	struct sim_config config = sim_default_config();
	struct load load = { .depth = SIM_QUEUE_DEPTH };
	struct sim_node *sender, *receiver;
	u64 before;
	u32 share;

	config.path.rate = 100 * GBIT;
	config.path.delay = round_trip / 2;
	config.uplink_rate = 100 * GBIT;
	config.drain_rate = 200 * GBIT;
	config.mtu = 9000;
	config.send_buffer = 4 * MIB;
	config.budget = 1024 * MIB;
	sender = sim_node_create(&config);
	receiver = sim_node_create(&config);
	load_add(&load, sender, receiver, STP_WR_WRITE, 16 * MIB);
	load_run(&load, 16 * round_trip, config.path.rate);
	before = landed(receiver);
	load_run(&load, round_trip, config.path.rate);
	share = percent_of_link(landed(receiver) - before, round_trip, receiver);
	print_message("%u%% of the link; the engines allocated at most %zu bytes\n", share,
		      sim_host.most_bytes);
	assert_in_range(share, 90, 99);
	assert_same_bytes(load.flows[0].source->bytes, load.flows[0].destination->bytes, 16 * MIB);
	assert_in_range(sim_host.most_bytes, 1, 4 * MIB);
}
