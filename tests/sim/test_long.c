// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Long transfers. Every run also checks that only ready memory is touched, and its bound. */
#include <stdlib.h>

#include "lib/host.h"
#include "lib/long.h"
#include "lib/tap.h"

#define WINDOW STP_MIN_LONG_WINDOW
#define BLOCK  (WINDOW / STP_PAGER_SLOTS)
#define LENGTH (8 * WINDOW + 123)
#define DELAY  (30 * STP_USEC)

static struct pair open_scheduled(void)
{
	struct sim_config config = config_of_scheduled_mode();

	return pair_open(&config);
}

static void expect_still_usable(struct pair pair)
{
	message_move(pair, STP_WR_SEND, 100 * KIB);
	long_finish(long_start(pair, LENGTH, WINDOW, DELAY));
	pair_expect_quiet(pair);
}

static void expect_ends(struct long_message message, enum stp_status send, enum stp_status receive)
{
	assert_int_equal(long_wait(message.send), send);
	assert_int_equal(long_wait(message.receive), receive);
}

static void spoil(struct sim_node *node)
{
	struct sim_path *path = &node->config.path;

	path->loss = SIM_PICK(0, PERCENT, 5 * PERCENT, 20 * PERCENT);
	path->duplication = SIM_PICK(0, 5 * PERCENT);
	path->reordering = SIM_PICK(0, 10 * PERCENT);
	path->corruption = SIM_PICK(0, PERCENT);
	path->lateness = SIM_PICK(200 * STP_USEC, 5 * STP_MSEC);
}

SIM_TEST(each_edge_length_arrives, NUM_SCHEDULED_MODES * 2 * 2)
{
	static const u32 lengths[] = { 0,	   1,	  STP_TAIL_SIZE, STP_TAIL_SIZE + 1,
				       BLOCK - 1,  BLOCK, BLOCK + 1,	 WINDOW,
				       WINDOW + 1, LENGTH };
	struct pair pair = open_scheduled();
	u64 delay = sim_variant(2) * DELAY;

	for (u32 i = 0; i < STP_ARRAY_SIZE(lengths); i++) {
		struct long_message message = long_prepare(pair, lengths[i], WINDOW, delay);

		message.receive->request.length += SIM_PICK(0, 1, 1ULL << 40);
		long_post_both(message);
		long_finish(message);
	}
	pair_expect_quiet(pair);
	assert_int_equal(COUNTER(pair.client->node, REPAIRED_BYTES), 0);
}

SIM_TEST(a_long_send_keeps_its_place_in_the_queue, NUM_SCHEDULED_MODES)
{
	struct pair pair = open_scheduled();
	struct message before = message_start(pair, STP_WR_WRITE, MIB);
	struct long_message message = long_start(pair, LENGTH, WINDOW, DELAY);
	struct message after = message_start(pair, STP_WR_WRITE, 8);

	SIM_AWAIT(long_moved(message.receive));
	assert_same_bytes(before.destination->bytes, before.source->bytes, MIB);
	SIM_AWAIT(message.receive->is_closed);
	assert_int_equal(after.destination->writes, 0);
	message_finish(&before);
	long_finish(message);
	message_finish(&after);
	pair_expect_quiet(pair);
}

SIM_TEST(a_send_waits_for_its_receive_and_holds_no_memory_meanwhile, 1)
{
	struct pair pair = open_scheduled();
	struct long_message message = long_prepare(pair, LENGTH, WINDOW, DELAY);

	long_post(message.send);
	sim_run_for(30 * STP_SEC);
	assert_int_equal(message.send->most_held, 0);
	message_move(pair_reversed(pair), STP_WR_READ, MIB);
	long_post(message.receive);
	long_finish(message);
	pair_expect_quiet(pair);
}

SIM_TEST(slow_pages_time_nothing_out, NUM_SCHEDULED_MODES * 2)
{
	struct pair pair = open_scheduled();
	struct long_message message = long_prepare(pair, WINDOW, WINDOW, 0);

	(sim_variant(2) ? message.send : message.receive)->delay = 11 * STP_SEC;
	message.send->request.length = BLOCK;
	long_post_both(message);
	long_finish(message);
	pair_expect_quiet(pair);
}

SIM_TEST(a_short_receive_refuses_the_message, 1)
{
	struct pair pair = open_scheduled();
	struct long_message message = long_prepare(pair, 5ULL << 32, WINDOW, DELAY);

	message.receive->request.length--;
	long_post_both(message);
	expect_ends(message, STP_WC_REM_INV_REQ_ERR, STP_WC_LOC_LEN_ERR);
	assert_int_equal(message.receive->most_held, 0);
	expect_still_usable(pair);
}

SIM_TEST(missing_memory_ends_both_sides, NUM_SCHEDULED_MODES * 2 * 2 * 3)
{
	static const u32 places[] = { 0, LENGTH / 2, LENGTH - 1 };
	struct pair pair = open_scheduled();
	struct long_message message = long_prepare(pair, LENGTH, WINDOW, DELAY);
	bool at_sender = sim_variant(2);
	struct sim_long *end = at_sender ? message.send : message.receive;
	u64 *fault = sim_variant(2) ? &end->hole : &end->mirage;

	*fault = places[sim_variant(3)];
	long_post_both(message);
	if (at_sender)
		expect_ends(message, STP_WC_LOC_PROT_ERR, STP_WC_REM_OP_ERR);
	else
		expect_ends(message, STP_WC_REM_OP_ERR, STP_WC_LOC_PROT_ERR);
	expect_still_usable(pair);
}

SIM_TEST(either_side_cancels, NUM_SCHEDULED_MODES * 2 * 4)
{
	struct pair pair = open_scheduled();
	struct long_message message = long_start(pair, 1ULL << 45, WINDOW, DELAY);
	struct sim_long *end = sim_variant(2) ? message.send : message.receive;

	spoil(pair.client->node);
	spoil(pair.server->node);
	SIM_AWAIT(long_moved(end) > LENGTH);
	long_cancel(end);
	expect_ends(message, STP_WC_REM_ABORT_ERR, STP_WC_REM_ABORT_ERR);
	assert_true(message.receive->reported > LENGTH);
	pair.client->node->config.path = sim_default_config().path;
	pair.server->node->config.path = sim_default_config().path;
	expect_still_usable(pair);
}

SIM_TEST(cancelling_what_has_not_begun_leaves_the_peer_alone, 1)
{
	struct pair pair = open_scheduled();
	struct long_message first = long_prepare(pair, LENGTH, WINDOW, DELAY);
	struct long_message second = long_prepare(pair, LENGTH, WINDOW, DELAY);

	long_post(first.receive);
	long_cancel(first.receive);
	assert_int_equal(long_wait(first.receive), STP_WC_REM_ABORT_ERR);
	long_post(first.send);
	long_post(second.send);
	sim_run_for(STP_MSEC);
	long_cancel(second.send);
	long_cancel(first.send);
	assert_int_equal(long_wait(first.send), STP_WC_REM_ABORT_ERR);
	assert_int_equal(long_wait(second.send), STP_WC_REM_ABORT_ERR);
	expect_still_usable(pair);
}

SIM_TEST(a_dead_receiver_fails_the_senders_qp, 1)
{
	struct pair pair = open_scheduled();
	struct long_message message = long_start(pair, 1ULL << 40, WINDOW, DELAY);

	message_start(pair, STP_WR_WRITE, 8);
	SIM_AWAIT(long_moved(message.send));
	pair.server->node->is_dead = true;
	assert_int_equal(long_wait(message.send), STP_WC_RETRY_EXC_ERR);
	expect_status(&pair.client->send, WR_FLUSH_ERR);
	sim_set_state(pair.server, STP_QP_RESET);
}

SIM_TEST(a_receiver_outlives_a_failed_sender, 1)
{
	struct pair pair = open_scheduled();
	struct long_message message = long_start(pair, 1ULL << 40, WINDOW, DELAY);

	SIM_AWAIT(long_moved(message.send));
	sim_set_state(pair.client, STP_QP_ERR);
	expect_ends(message, STP_WC_WR_FLUSH_ERR, STP_WC_RESP_TIMEOUT_ERR);
	pair_expect_quiet(pair);
}

static void reconnect(struct sim_endpoint *self, const struct sim_endpoint *peer)
{
	sim_set_state(self, STP_QP_ERR);
	sim_set_state(self, STP_QP_RESET);
	sim_connect(self, peer);
}

SIM_TEST(a_sender_that_is_reset_starts_afresh, 8)
{
	struct pair pair = open_scheduled();
	struct long_message old = long_start(pair, 1ULL << 40, WINDOW, DELAY);
	struct long_message message;

	SIM_AWAIT(long_moved(old.send));
	reconnect(pair.client, pair.server);
	message = long_start(pair, LENGTH, WINDOW, DELAY);
	expect_ends(old, STP_WC_WR_FLUSH_ERR, STP_WC_REM_ABORT_ERR);
	long_finish(message);
	pair_expect_quiet(pair);
}

SIM_TEST(a_receiver_that_is_reset_takes_no_remainder, 1)
{
	struct pair pair = open_scheduled();
	struct long_message old = long_start(pair, 1ULL << 40, WINDOW, DELAY);
	struct long_message message = long_prepare(pair, 1ULL << 40, WINDOW, DELAY);

	SIM_AWAIT(long_moved(old.send));
	reconnect(pair.server, pair.client);
	long_post(message.receive);
	expect_ends(old, STP_WC_RETRY_EXC_ERR, STP_WC_WR_FLUSH_ERR);
	assert_int_equal(message.receive->most_held, 0);
	sim_set_state(pair.server, STP_QP_RESET);
}

SIM_TEST(a_foreign_peer_sees_nothing_of_it, 2)
{
	struct sim_config ours = sim_default_config(), foreign = ours;
	struct long_message message;
	struct sim_node *client;
	struct pair pair;
	struct tap *tap = tap_open();

	foreign.scheduled = false;
	client = sim_node_create(sim_variant(2) ? &ours : &foreign);
	pair = pair_between(client, sim_node_create(&foreign));
	pair_connect(pair);
	message = long_prepare(pair, LENGTH, WINDOW, DELAY);
	long_post(message.send);
	assert_int_equal(long_wait(message.send), STP_WC_RESP_TIMEOUT_ERR);
	assert_int_equal(tap_scheduled_packets(tap), 0);
	message_move(pair, STP_WR_SEND, MIB);
	pair_expect_quiet(pair);
}

SIM_TEST(each_kind_of_packet_may_be_lost, NUM_SCHEDULED_MODES * 4)
{
	static const u8 opcodes[] = { STP_OP_LONG_REQUEST, STP_OP_LONG_ANSWER, STP_OP_STREAM,
				      HELLO_OPCODE };
	struct sim_config config = config_of_scheduled_mode();
	struct pair pair = pair_create(&config);
	struct tap *tap = tap_open();
	u8 opcode = opcodes[sim_variant(4)];

	tap->drop_next[opcode] = 5;
	sim_connect(pair.client, pair.server);
	sim_connect(pair.server, pair.client);
	long_finish(long_start(pair, LENGTH, WINDOW, DELAY));
	assert_int_equal(tap->drop_next[opcode], 0);
	pair_expect_quiet(pair);
}

static bool drop_bulk(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	struct stp_packet packets[STP_BURST_PACKETS];

	(void)context, (void)frame;
	return !is_data(packet) || sim_stretch_packets(packet, packets);
}

SIM_TEST(a_path_that_drops_all_data_does_not_hang, 1)
{
	struct pair pair = open_scheduled();
	struct long_message message = long_start(pair, LENGTH, WINDOW, DELAY);

	sim_watch(drop_bulk, NULL);
	expect_ends(message, STP_WC_RETRY_EXC_ERR, STP_WC_RESP_TIMEOUT_ERR);
}

SIM_TEST(packets_of_an_earlier_transfer_touch_no_later_one, NUM_SCHEDULED_MODES * 4)
{
	struct pair pair = open_scheduled();
	struct tap *tap = tap_open();
	struct long_message message;

	tap->keeps = true;
	long_finish(long_start(pair, WINDOW, WINDOW, DELAY));
	tap->keeps = false;
	message = long_start(pair, LENGTH, WINDOW, DELAY);
	sim_run_for(sim_below(400 * STP_USEC));
	tap_replay(tap);
	long_finish(message);
	pair_expect_quiet(pair);
}

SIM_TEST(draining_waits_for_a_long_send, 1)
{
	struct pair pair = open_scheduled();
	struct long_message message = long_start(pair, LENGTH, WINDOW, DELAY);

	SIM_AWAIT(long_moved(message.send));
	sim_set_state(pair.client, STP_QP_SQD);
	SIM_AWAIT(!pair.client->qp->attr.draining);
	assert_true(message.send->is_closed);
	long_finish(message);
}

static struct long_message start_at_random(struct pair pair)
{
	struct long_message message =
		long_prepare(pair, sim_below(SIM_PICK(100, WINDOW, LENGTH)), WINDOW, 0);

	message.send->delay = SIM_PICK(0, DELAY, STP_MSEC);
	message.receive->delay = SIM_PICK(0, DELAY, STP_MSEC);
	long_post_both(message);
	return message;
}

/* Whenever the cancellation comes, both ends must tell the same story. */
static void cancel_at_random(struct long_message message)
{
	enum stp_status status;

	SIM_AWAIT(message.receive->most_held || message.receive->is_closed);
	sim_run_for(sim_below(2 * STP_MSEC));
	long_cancel(sim_below(2) ? message.send : message.receive);
	status = long_wait(message.receive);
	assert_int_equal(long_wait(message.send), status);
	if (status == STP_WC_SUCCESS)
		assert_int_equal(message.receive->reported, message.send->request.length);
	else
		assert_int_equal(status, STP_WC_REM_ABORT_ERR);
}

SIM_TEST(both_directions_survive_every_fault, 150)
{
	struct pair pair = open_scheduled();

	spoil(pair.client->node);
	spoil(pair.server->node);
	sim_host.refusals = SIM_PICK(0, 10 * PERCENT);
	for (u32 i = 0; i < 3; i++) {
		struct long_message there = start_at_random(pair);
		struct long_message back = start_at_random(pair_reversed(pair));

		if (sim_below(2))
			cancel_at_random(there);
		else
			long_finish(there);
		long_finish(back);
	}
	pair_expect_quiet(pair);
}

struct meter {
	const struct sim_node *sender;
	u64 bytes; /* as on the wire */
};

static bool measure(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	struct meter *meter = context;

	if (frame->from == meter->sender && is_data(packet))
		meter->bytes += sim_frame_wire_size(frame);
	return true;
}

static u64 busy_per_mille(const struct meter *meter, u64 duration)
{
	u64 share = 1000 * sim_duration(meter->bytes / KIB, 10 * GBIT) * KIB / duration;

	if (getenv("STP_SIM_FULL"))
		print_message("the link was %.1f%% busy for %.3f s\n", (double)share / 10,
			      (double)duration / STP_SEC);
	return share;
}

/* With STP_SIM_FULL, it is judged from the post to the completion of 6 GiB. */
SIM_TEST(a_long_link_stays_busy_while_pages_are_readied, 1)
{
	struct sim_config config = sim_default_config();
	struct long_message message;
	struct meter meter = {};
	struct pair pair;
	u64 start;

	config.path.delay = 5 * STP_MSEC;
	config.budget = 32 * MIB;
	pair = pair_open(&config);
	meter.sender = pair.client->node;
	message = long_start(pair, 6ULL << 30, STP_DEFAULT_LONG_WINDOW, 5 * STP_MSEC);
	start = sim_now();
	sim_watch(measure, &meter);
	if (getenv("STP_SIM_FULL")) {
		long_finish(message);
		assert_in_range(busy_per_mille(&meter, sim_now() - start), 950, 1000);
	} else {
		sim_run_for(150 * STP_MSEC);
		meter.bytes = 0;
		sim_run_for(150 * STP_MSEC);
		assert_in_range(busy_per_mille(&meter, 150 * STP_MSEC), 950, 1002);
		long_cancel(message.send);
		expect_ends(message, STP_WC_REM_ABORT_ERR, STP_WC_REM_ABORT_ERR);
	}
	assert_int_equal(pair.server->node->queue_drops, 0);
	assert_int_equal(COUNTER(pair.client->node, REPAIRED_BYTES), 0);
}
