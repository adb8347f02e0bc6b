// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "node.h"

#include "libstp/engine/transport/run.h"

#define MAX_FRUITLESS_WAKES 1000

struct sim_config sim_default_config(void)
{
	return (struct sim_config){
		.path = { .rate = 10 * GBIT,
			  .delay = 50 * STP_USEC,
			  .queue = 4 * MIB,
			  .lateness = 200 * STP_USEC },
		.uplink_rate = 10 * GBIT,
		.drain_rate = 100 * GBIT,
		.latency = 5 * STP_USEC,
		.mtu = 1500,
		.send_buffer = 256 * KIB,
		.budget = 2 * MIB,
		.threshold = 16 * KIB,
		.queue_depth = SIM_QUEUE_DEPTH,
		.scheduled = true,
	};
}

/* A link that is still blocked once the uplink is idle waits for something else. */
static u64 polling_period(const struct sim_node *node)
{
	u64 period = sim_duration(node->config.send_buffer / 4, node->config.uplink_rate);

	return node->uplink_free_at > sim_now() ? period : stp_max(period, 200 * STP_USEC);
}

static void plan_wake(struct sim_node *node)
{
	const struct stp_engine *engine = &node->engine;
	u64 when = stp_engine_is_ready(engine) ? sim_now() + 1 : stp_engine_deadline(engine);

	if (stp_engine_is_blocked(engine))
		when = stp_min(when, sim_now() + polling_period(node));
	if (!stp_list_empty(&node->socket))
		when = stp_min(when, node->reader_free_at);
	sim_schedule(&node->wake, when);
}

/* An engine that stays ready and sends nothing would keep a real processor busy. */
static void transmit(struct sim_node *node)
{
	u64 sent = node->sent_frames;

	if (stp_engine_transmit(&node->engine) && node->sent_frames == sent)
		assert_true(++node->fruitless_wakes < MAX_FRUITLESS_WAKES);
	else
		node->fruitless_wakes = 0;
}

static void run(struct sim_event *event)
{
	struct sim_node *node = stp_container_of(event, struct sim_node, wake);

	if (node->is_dead || node->is_stopped)
		return;
	stp_engine_set_time(&node->engine, sim_now());
	if (!stp_list_empty(&node->socket) && node->reader_free_at <= sim_now())
		sim_read_socket(node);
	stp_engine_run_timers(&node->engine);
	transmit(node);
	plan_wake(node);
}

struct stp_engine *sim_enter(struct sim_node *node)
{
	stp_engine_set_time(&node->engine, sim_now());
	sim_schedule(&node->wake, sim_now());
	return &node->engine;
}

static void destroy(void *object)
{
	struct sim_node *node = object;

	assert_int_equal(node->routes, 0);
	stp_peers_free(&node->peers);
	assert_int_equal(node->links, 0);
	assert_int_equal(node->peers.credit.lent, 0);
	assert_int_equal(node->peers.credit.requesting, 0);
	assert_int_equal(node->peers.held_bytes, 0);
	assert_int_equal(stp_engine_deadline(&node->engine), STP_NEVER);
	stp_keys_clear(&node->engine.keys);
	assert_int_equal(stp_pd_destroy(node->pd), 0);
	stp_engine_free(&node->engine);
}

struct sim_node *sim_node_create(const struct sim_config *config)
{
	struct sim_node *node = sim_object(sizeof(*node), destroy);
	struct stp_engine_config engine_config = {
		.counters = &node->counters,
		.delays_acks = config->delays_acks,
	};
	struct stp_peers_config peers_config = {
		.receive_budget = config->budget,
		.threshold = config->threshold,
		.scheduled = config->scheduled,
		.data_crc = config->data_crc,
	};

	node->config = *config;
	sim_network_join(node);
	sim_event_init(&node->wake, run);
	stp_list_init(&node->socket);
	stp_link_init(&node->link, &sim_link_ops);
	node->block = 1 + sim_below((STP_24_BITS >> STP_QPN_BLOCK_SHIFT) - 1);
	stp_engine_init(&node->engine, &engine_config, sim_now());
	stp_peers_init(&node->peers, &node->engine, &peers_config);
	assert_int_equal(stp_pd_create(&node->engine, &node->pd), 0);
	return node;
}

struct sim_node *sim_node_restart(struct sim_node *old)
{
	struct sim_node *node = sim_node_create(&old->config);

	old->is_dead = true;
	node->block = old->block;
	node->predecessor = old;
	sim_network_replace(old, node);
	return node;
}

void sim_node_continue(struct sim_node *node)
{
	node->is_stopped = false;
	sim_enter(node);
}
