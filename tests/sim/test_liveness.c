// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A QP spends its retries on silence, and on nothing else. */
#include "lib/load.h"
#include "lib/long.h"
#include "libstp/engine/transport/run.h"

#define NUM_QPS	      LOAD_MAX_FLOWS
#define TIMEOUT	      (4096ULL << 14)
#define TOTAL_TIMEOUT (8 * TIMEOUT)

static void expect_no_retry(struct pair pair)
{
	pair_expect_quiet(pair);
	assert_int_equal(COUNTER(pair.client->node, LOCAL_ACK_TIMEOUT_ERR), 0);
	assert_int_equal(COUNTER(pair.server->node, DUPLICATE_REQUEST), 0);
	assert_int_equal(COUNTER(pair.client->node, PACKET_SEQ_ERR), 0);
}

static struct pair another(struct pair pair)
{
	pair = pair_between(pair.client->node, pair.server->node);
	pair_connect_at_once(pair);
	return pair;
}

/* READs wait at the responder, and the others here. Each turn takes longer than a timeout. */
SIM_TEST(queueing_costs_no_retry, NUM_OPERATIONS * 2)
{
	struct sim_config config = sim_default_config();
	struct message messages[NUM_QPS];
	u8 opcode = any_operation();
	struct pair first;

	first = pair_open(&config);
	if (sim_variant(2)) {
		first.client->node->config.path.rate = GBIT / 100;
		first.server->node->config.path.rate = GBIT / 100;
	} else {
		first.server->node->config.drain_rate = GBIT / 100;
		first.server->node->config.uplink_rate = GBIT / 100;
	}
	for (u32 i = 0; i < NUM_QPS; i++)
		messages[i] = message_start(another(first), opcode, 64 * KIB);
	for (u32 i = 0; i < NUM_QPS; i++)
		message_finish(&messages[i]);
	expect_no_retry(first);
}

static struct message start_and_stop_server(void)
{
	struct sim_config config = config_of_scheduled_mode();
	struct pair pair = pair_open(&config);
	struct message message = message_start(pair, any_operation(), sim_variant(2) ? MIB : 8);

	if (message.source->length == MIB)
		sim_run_for(sim_below(600 * STP_USEC));
	pair.server->node->is_stopped = true;
	return message;
}

SIM_TEST(a_stopped_peer_is_waited_for, NUM_SCHEDULED_MODES *NUM_OPERATIONS * 2)
{
	struct message message = start_and_stop_server();

	sim_run_for(600 * STP_SEC);
	sim_node_continue(message.pair.server->node);
	message_finish(&message);
	assert_in_range(sim_peer_of(message.pair.client)->tx.congestion.smoothed_rtt, 0, STP_MSEC);
	expect_no_retry(message.pair);
	assert_int_equal(COUNTER(message.pair.server->node, LOCAL_ACK_TIMEOUT_ERR), 0);
}

SIM_TEST(a_peer_that_dies_while_it_is_stopped_is_reported,
	 NUM_SCHEDULED_MODES *NUM_OPERATIONS * 2 * 4)
{
	struct message message = start_and_stop_server();
	u64 start;

	sim_run_for(sim_below(10 * STP_SEC));
	message.pair.server->node->is_dead = true;
	start = sim_now();
	expect_status(&message.pair.client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, TOTAL_TIMEOUT - 2 * TIMEOUT, TOTAL_TIMEOUT + TIMEOUT);
}

/* The node's stream makes no progress, and it cannot tell why. */
static bool stall_stream(void *context, const struct sim_frame *frame,
			 const struct stp_packet *packet)
{
	struct stp_stream_header header;

	if (frame->from == context)
		return !is_data(packet);
	return !sim_frame_header(frame, &header) || header.flags != STP_STREAM_CLEAR_TO_SEND;
}

/* The stream owes no report any more, so only the missing Pong shows that something is wrong. */
SIM_TEST(a_peer_that_dies_between_a_ping_and_its_pong_is_reported, 1)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	const struct stp_peer *peer = sim_peer_of(pair.client);
	u64 start;

	sim_watch(stall_stream, pair.server->node);
	message_start(pair, STP_WR_READ, MIB);
	SIM_AWAIT(peer->link.pings.sent && peer->tx.arrived == peer->tx.stream.end &&
		  !peer->tx.flight.count);
	pair.server->node->is_dead = true;
	start = sim_now();
	expect_status(&pair.client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, 0, TOTAL_TIMEOUT + 2 * TIMEOUT);
}

SIM_TEST(a_stall_of_our_own_is_no_silence, NUM_OPERATIONS)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct message message = message_start(pair, any_operation(), MIB);

	sim_run_for(300 * STP_USEC);
	pair.client->node->is_stopped = true;
	sim_run_for(30 * STP_SEC);
	sim_node_continue(pair.client->node);
	message_finish(&message);
	assert_in_range(sim_peer_of(pair.client)->tx.congestion.smoothed_rtt, 0, STP_MSEC);
	expect_no_retry(pair);
}

static struct message start_unreliable_message(void)
{
	struct sim_config config = sim_default_config();
	struct pair pair = { sim_endpoint_of_type(sim_node_create(&config), STP_QP_UC),
			     sim_endpoint_of_type(sim_node_create(&config), STP_QP_UC) };
	struct message message;

	pair_connect(pair);
	message = message_start(pair, STP_WR_SEND, 16 * MIB);
	sim_run_for(300 * STP_USEC);
	return message;
}

/* A post runs its QP before the host has read the socket. */
SIM_TEST(a_stall_of_our_own_drops_no_unreliable_message, 1)
{
	struct message message = start_unreliable_message();
	struct sim_endpoint *client = message.pair.client;

	client->node->is_stopped = true;
	sim_run_for(STP_SEC);
	sim_node_continue(client->node);
	for (u32 posts = 0; posts < 100; posts++) {
		stp_qp_schedule(client->qp);
		stp_engine_transmit(sim_enter(client->node));
	}
	assert_int_equal(COUNTER(client->node, TX_DISCARDS), 0);
	message_finish(&message);
}

SIM_TEST(a_stopped_peer_holds_up_an_unreliable_message_only_briefly, 1)
{
	struct message message = start_unreliable_message();
	u64 start = sim_now();

	message.pair.server->node->is_stopped = true;
	expect_status(&message.pair.client->send, SUCCESS);
	assert_in_range(sim_now() - start, 250 * STP_MSEC, 600 * STP_MSEC);
	assert_int_equal(COUNTER(message.pair.client->node, TX_DISCARDS), 1);
}

static bool overflow(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	struct sim_node *node = context;

	(void)packet;
	if (frame->to == node)
		stp_peers_note_overflow(&node->peers, 1);
	return frame->to != node;
}

SIM_TEST(answers_that_we_drop_are_no_silence_for_a_while, NUM_OPERATIONS)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	u64 start = sim_now();

	sim_watch(overflow, pair.client->node);
	message_start(pair, any_operation(), 8);
	sim_run_for(5 * TIMEOUT);
	assert_int_equal(COUNTER(pair.client->node, LOCAL_ACK_TIMEOUT_ERR), 0);
	expect_status(&pair.client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, TOTAL_TIMEOUT, 2 * TOTAL_TIMEOUT);
}

#define CROWD 64
#define GRACE (CROWD * (CROWD - 1) * 2 * STP_MSEC)

/* The client has QPs for many contexts on the server's host, which then answers nothing at all. */
static struct message start_to_stalled_crowd(void)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_create(&config);
	struct sim_endpoint other = *pair.server;
	bool is_agreed = sim_variant(2);

	other.qp = &(struct stp_qp){ .qpn = pair.server->qp->qpn };
	for (u32 i = 1; i < CROWD; i++) {
		other.qp->qpn = (other.qp->qpn + (1U << STP_QPN_BLOCK_SHIFT)) & STP_24_BITS;
		sim_connect(sim_endpoint_create(pair.client->node), &other);
	}
	(is_agreed ? pair_connect : pair_connect_at_once)(pair);
	pair.server->node->is_dead = true;
	return message_start(pair, any_operation(), 8);
}

SIM_TEST(a_crowded_host_is_waited_for, NUM_OPERATIONS * 2)
{
	struct message message = start_to_stalled_crowd();

	sim_run_for(GRACE);
	message.pair.server->node->is_dead = false;
	sim_node_continue(message.pair.server->node);
	message_finish(&message);
}

SIM_TEST(a_crowded_host_that_has_died_is_reported, NUM_OPERATIONS * 2)
{
	struct message message = start_to_stalled_crowd();
	u64 start = sim_now();

	expect_status(&message.pair.client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, GRACE, GRACE + 2 * TOTAL_TIMEOUT);
}

/* The connection is given up between two of their timeouts, and is called again at each. */
SIM_TEST(a_crowded_host_has_its_grace_only_once, NUM_OPERATIONS * 2)
{
	const u64 timeout = 4096ULL << 20;
	struct message message = start_to_stalled_crowd();
	struct pair pairs[2];
	u64 start = sim_now();

	for (u32 i = 0; i < 2; i++) {
		pairs[i] = pair_between(message.pair.client->node, message.pair.server->node);
		pairs[i].client->attr.timeout = 20;
		sim_connect(pairs[i].client, pairs[i].server);
		message_start(pairs[i], STP_WR_WRITE, 8);
	}
	for (u32 i = 0; i < 2; i++)
		expect_status(&pairs[i].client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, 8 * timeout, GRACE + 10 * timeout);
}

SIM_TEST(a_process_that_has_left_a_crowd_is_reported_at_once, NUM_OPERATIONS * 2)
{
	struct message message = start_to_stalled_crowd();
	struct stp_peer *peer = sim_peer_of(message.pair.client);
	const struct stp_origin host = { .source = peer->key.destination, peer->key.source };
	u64 start;

	/* The handshake may have had no time. */
	message.pair.server->node->is_dead = false;
	sim_node_continue(message.pair.server->node);
	message_finish(&message);
	sim_run_for(STP_SEC);
	message.pair.server->node->is_dead = true;
	message_start(message.pair, STP_WR_WRITE, 8);
	sim_run_for(STP_MSEC);
	start = sim_now();
	stp_peers_receive_hello(peer->peers, &host,
				&(struct stp_hello){ .flags = STP_HELLO_ABSENT,
						     .source_qpn = message.pair.server->qp->qpn,
						     .dest_qpn = message.pair.client->qp->qpn,
						     .echo = peer->connection,
						     .max_datagram = STP_MIN_STREAM_DATAGRAM });
	expect_status(&message.pair.client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, TIMEOUT / 2, TIMEOUT + TIMEOUT / 2);
}

SIM_TEST(a_long_transfer_waits_for_either_end, 2)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct long_message message = long_start(pair, 4ULL * MIB, STP_MIN_LONG_WINDOW, 0);
	struct sim_node *stopped = (sim_variant(2) ? pair.client : pair.server)->node;

	SIM_AWAIT(long_moved(message.send));
	stopped->is_stopped = true;
	sim_run_for(60 * STP_SEC);
	assert_in_range(sim_peer_of(pair.client)->tx.flight.count, 0, 100);
	sim_node_continue(stopped);
	long_finish(message);
	expect_no_retry(pair);
}

SIM_TEST(every_qp_of_a_dead_peer_is_told_within_its_timeouts, NUM_OPERATIONS)
{
	struct sim_config config = sim_default_config();
	struct pair first = pair_open(&config), pairs[NUM_QPS];
	u8 opcode = any_operation();
	u64 start;

	for (u32 i = 0; i < NUM_QPS; i++) {
		pairs[i] = another(first);
		message_start(pairs[i], opcode, 256 * KIB);
	}
	sim_run_for(STP_MSEC);
	first.server->node->is_dead = true;
	start = sim_now();
	for (u32 i = 0; i < NUM_QPS; i++)
		expect_status(&pairs[i].client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, TOTAL_TIMEOUT - TIMEOUT, TOTAL_TIMEOUT + STP_MSEC);
}

SIM_TEST(a_qp_that_is_gone_is_reported_though_its_peer_is_busy, NUM_OPERATIONS)
{
	struct sim_config config = sim_default_config();
	struct load load = { .depth = 4 };
	struct stp_cqe cqe;
	struct pair pair;

	config.path.rate = GBIT / 5;
	pair = pair_open(&config);
	load_add(&load, pair.client->node, pair.server->node, any_operation(), 64 * KIB);
	sim_destroy_qp(pair.server);
	message_start(pair, STP_WR_WRITE, 8);
	assert_in_range(load_run(&load, TOTAL_TIMEOUT + TIMEOUT, config.path.rate), 85, 100);
	assert_true(sim_poll(&pair.client->send, &cqe));
	assert_int_equal(cqe.status, STP_WC_RETRY_EXC_ERR);
}
