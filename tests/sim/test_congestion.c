// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Flows that share a bottleneck, which the receiver's grants are too generous to protect. */
#include "lib/load.h"

#define RATE (GBIT / 2)

struct outcome {
	u32 share;    /* percent of the link */
	u32 fairness; /* as load_fairness() */
	u32 dropped;  /* of each thousand packets */
};

static struct load crowd(u32 num_flows, u32 queue, u64 delay)
{
	struct sim_config config = sim_default_config(), narrow;
	struct load load = { .depth = 64 };
	struct sim_node *receiver;

	config.path.delay = delay;
	narrow = config;
	narrow.path.rate = RATE;
	narrow.path.queue = queue;
	narrow.budget = 64 * MIB;
	receiver = sim_node_create(&narrow);
	for (u32 i = 0; i < num_flows; i++)
		load_add(&load, sim_node_create(&config), receiver, STP_WR_WRITE, 64 * KIB);
	return load;
}

static u64 frames_sent(const struct load *load)
{
	u64 sent = 0;

	for (u32 i = 0; i < load->num_flows; i++)
		sent += load->flows[i].source->node->sent_frames;
	return sent;
}

static struct outcome observe(struct load *load, u64 duration)
{
	const struct sim_node *receiver = load->flows[0].destination->node;
	u64 sent = frames_sent(load), drops = receiver->queue_drops;
	struct outcome outcome;

	load_forget(load);
	outcome.share = load_run(load, duration, RATE);
	outcome.fairness = load_fairness(load);
	outcome.dropped =
		1000 * (receiver->queue_drops - drops) / stp_max(frames_sent(load) - sent, 1);
	print_message("%u%% of the link, slowest %u%% of fastest, %u in 1000 dropped\n",
		      outcome.share, outcome.fairness, outcome.dropped);
	return outcome;
}

/* Each flow finds the queue that the earlier ones have built. */
static void start_one_by_one(struct load *load, u64 duration)
{
	u32 num_flows = load->num_flows;

	for (load->num_flows = 1; load->num_flows < num_flows; load->num_flows++)
		load_run(load, duration / num_flows, RATE);
}

SIM_TEST(flows_converge_on_equal_shares, 3 * 3)
{
	/* A queue too short to show as delay is found only by overflowing it. */
	static const struct bottleneck {
		u32 queue;
		u32 most_dropped;
		u32 least_fairness;
	} bottlenecks[] = { { 64 * KIB, 50, 35 }, { 256 * KIB, 15, 35 }, { 4 * MIB, 0, 60 } };
	static const u32 crowds[] = { 2, 4, 16 };
	const struct bottleneck *bottleneck = &bottlenecks[sim_variant(3)];
	struct load load = crowd(crowds[sim_variant(3)], bottleneck->queue, 50 * STP_USEC);
	struct outcome outcome;

	start_one_by_one(&load, 200 * STP_MSEC);
	load_run(&load, 1200 * STP_MSEC, RATE);
	outcome = observe(&load, 500 * STP_MSEC);
	assert_in_range(outcome.share, 85, 96);
	assert_in_range(outcome.fairness, bottleneck->least_fairness, 100);
	/* Sixteen windows of only a few packets each still overflow a short queue. */
	assert_in_range(outcome.dropped, 0,
			bottleneck->most_dropped * (load.num_flows > 4 ? 4 : 1));
}

SIM_TEST(one_flow_fills_a_bottleneck, 3 * 2)
{
	static const u32 queues[] = { 32 * KIB, 256 * KIB, 4 * MIB };
	u32 queue = queues[sim_variant(3)];
	struct load load = crowd(1, queue, sim_variant(2) ? STP_MSEC : 50 * STP_USEC);
	struct outcome outcome;

	load_run(&load, 100 * STP_MSEC, RATE);
	outcome = observe(&load, 400 * STP_MSEC);
	assert_in_range(outcome.share, queue < 64 * KIB ? 75 : 85, 96);
}

SIM_TEST(a_path_that_grows_longer_is_filled_again, 1)
{
	struct load load = crowd(1, 4 * MIB, 50 * STP_USEC);

	load_run(&load, 50 * STP_MSEC, RATE);
	load.flows[0].destination->node->config.path.delay = 10 * STP_MSEC;
	load_run(&load, STP_SEC, RATE);
	assert_in_range(observe(&load, 300 * STP_MSEC).share, 85, 96);
}

SIM_TEST(marks_keep_the_queue_short, 1)
{
	struct load load = crowd(4, 256 * KIB, 50 * STP_USEC);
	struct sim_node *receiver = load.flows[0].destination->node;
	struct outcome outcome;
	u64 total = 0;

	receiver->config.path.mark_above = 16 * KIB;
	load_run(&load, 100 * STP_MSEC, RATE);
	outcome = observe(&load, 200 * STP_MSEC);
	assert_in_range(outcome.share, 85, 96);
	assert_int_equal(outcome.dropped, 0);
	/* Delay alone lets each flow keep 16 KiB there, beyond half a millisecond's worth. */
	for (u32 i = 0; i < 100; i++) {
		load_run(&load, 300 * STP_USEC, RATE);
		total += stp_excess(receiver->path_free_at, sim_now());
	}
	assert_in_range(total / 100, 0, sim_duration(48ULL * KIB, RATE));
}

SIM_TEST(the_qps_of_one_peer_take_fair_turns, NUM_OPERATIONS * 2)
{
	struct sim_config config = sim_default_config();
	struct load load = { .depth = 32 };
	struct sim_node *client, *server;
	u8 opcode = any_operation();
	u32 length = sim_variant(2) ? 4 * KIB : 64 * KIB;
	struct pair quiet;
	u64 start;

	config.path.rate = 4 * RATE;
	client = sim_node_create(&config);
	server = sim_node_create(&config);
	quiet = pair_between(client, server);
	pair_connect(quiet);
	for (u32 i = 0; i < 16; i++)
		load_add(&load, client, server, opcode, length);
	assert_in_range(load_run(&load, 100 * STP_MSEC, config.path.rate), 85, 96);
	assert_in_range(load_fairness(&load), 80, 100);

	/* A newcomer waits for at most two bursts of each, not for their queues. */
	start = sim_now();
	message_move(quiet, opcode, 8);
	assert_in_range(sim_now() - start, 0,
			sim_duration(40ULL * STP_BURST_BYTES, config.path.rate));
}
