// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Very many senders, and a very long and fast link. Rates count only payload. */
#include "lib/host.h"
#include "lib/load.h"

#define NUM_SENDERS 1000
#define MESSAGE	    (64 * KIB)
#define MESSAGES    3

static u64 landed(const struct sim_node *node)
{
	return COUNTER(node, PLACED_BYTES) + COUNTER(node, COPIED_BYTES);
}

static u32 percent_of_link(u64 bytes, u64 duration, const struct sim_node *receiver)
{
	return 100 * sim_duration(bytes / KIB, receiver->config.path.rate / KIB) / duration;
}

static struct message join(struct sim_node *sender, struct sim_node *receiver, u8 opcode)
{
	struct pair pair = pair_between(sender, receiver);

	if (opcode == STP_WR_READ)
		pair = pair_reversed(pair);
	pair_connect(pair);
	return message_prepare(pair, opcode, MESSAGE);
}

/* All start at the same instant, and the time runs until the last has finished. */
SIM_TEST(a_thousand_senders_fill_one_link, 2)
{
	struct message *flows = sim_object(NUM_SENDERS * sizeof(*flows), NULL);
	u8 opcode = sim_variant(2) ? STP_WR_READ : STP_WR_WRITE;
	struct sim_config config = sim_default_config();
	struct sim_node *receiver = sim_node_create(&config);
	u64 start, at_rest, bytes = (u64)NUM_SENDERS * MESSAGES * MESSAGE;
	u32 share;

	for (u32 i = 0; i < NUM_SENDERS; i++)
		flows[i] = join(sim_node_create(&config), receiver, opcode);
	start = sim_now();
	at_rest = sim_host.bytes;
	for (u32 i = 0; i < NUM_SENDERS * MESSAGES; i++)
		message_post(&flows[i / MESSAGES]);
	for (u32 i = 0; i < NUM_SENDERS * MESSAGES; i++)
		message_finish(&flows[i / MESSAGES]);
	share = percent_of_link(bytes, sim_now() - start, receiver);
	print_message(
		"%u%% of the link; %zu bytes at rest and %zu more in use, for each connection\n",
		share, at_rest / NUM_SENDERS, (sim_host.most_bytes - at_rest) / NUM_SENDERS);
	assert_in_range(share, 90, 95);
	assert_int_equal(COUNTER(receiver, RX_SOCKET_DROPS) + receiver->queue_drops, 0);
	assert_in_range(sim_host.most_bytes - at_rest, 1, NUM_SENDERS * 3 * KIB);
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
	config.budget = 1024 * MIB;
	sender = sim_node_create(&config);
	receiver = sim_node_create(&config);
	load_add(&load, sender, receiver, STP_WR_WRITE, 16 * MIB);
	load_run(&load, 16 * round_trip, config.path.rate);
	before = landed(receiver);
	load_run(&load, 2 * round_trip, config.path.rate);
	share = percent_of_link(landed(receiver) - before, 2 * round_trip, receiver);
	print_message("%u%% of the link; the engines allocated at most %zu bytes\n", share,
		      sim_host.most_bytes);
	assert_in_range(share, 90, 99);
	assert_same_bytes(load.flows[0].source->bytes, load.flows[0].destination->bytes, 16 * MIB);
	assert_in_range(sim_host.most_bytes, 1, 512 * KIB);
}
