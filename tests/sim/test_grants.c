// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A receiver's grants, with one sender and with many. */
#include "lib/load.h"
#include "lib/tap.h"
#include "libstp/engine/scheduled/scheduled.h"

#define NUM_SENDERS 16
#define MESSAGE	    (256 * KIB)

/* The stream as an observer of the wire sees it. */
struct saved_counters {
	u64 limit;
	u64 sent;
	u32 grants;
	u32 late_grants; /* given when the sender had used up the last */
};

static bool audit(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	struct saved_counters *saved_counters = context;

	(void)frame;
	if (is_data(packet)) {
		saved_counters->sent =
			stp_max(saved_counters->sent, packet->offset + packet->length);
		assert_true(saved_counters->sent <= saved_counters->limit);
	} else if (packet->opcode == STP_OP_CLEAR_TO_SEND &&
		   packet->offset + packet->window > saved_counters->limit) {
		saved_counters->grants++;
		saved_counters->late_grants +=
			saved_counters->sent + 64 * KIB > saved_counters->limit;
		saved_counters->limit = packet->offset + packet->window;
	}
	return true;
}

SIM_TEST(grants_run_ahead_of_the_data, NUM_SCHEDULED_MODES *NUM_OPERATIONS)
{
	struct sim_config config = config_of_scheduled_mode();
	struct pair pair = pair_open(&config);
	u8 opcode = any_operation();
	struct saved_counters saved_counters = { .limit = opcode == STP_WR_READ ? 0 : 128 * KIB };

	sim_watch(audit, &saved_counters);
	message_move(pair, opcode, 8 * MIB);
	assert_true(saved_counters.grants > 10);
	/* At the start, and perhaps at the end, where the first window outruns the message. */
	assert_in_range(saved_counters.late_grants, 0, 3);
	pair_expect_quiet(pair);
}

static struct sim_node *receiver_of(const struct load *load)
{
	return load->flows[0].destination->node;
}

static void expect_within_budget(const struct load *load)
{
	u64 promised = 0;

	for (u32 i = 0; i < load->num_flows; i++) {
		const struct message *flow = &load->flows[i];
		const struct sim_endpoint *end =
			flow->request.opcode == STP_WR_READ ? flow->pair.client : flow->pair.server;

		for (u32 stream = 0; stream < STP_NUM_STREAMS; stream++) {
			const struct stp_grant *grant = &end->qp->scheduled->in[stream].grant;

			promised += grant->limit - grant->received;
		}
	}
	assert_true(promised <= receiver_of(load)->config.budget);
}

/* The receiver is slower than any sender, and its budget that of a 208 KiB socket buffer. */
static struct load crowd(u8 opcode)
{
	struct sim_config config = sim_default_config();
	struct load load = { .depth = 2, .check = expect_within_budget };
	struct sim_node *receiver;

	config.budget = 208 * KIB / 3;
	config.drain_rate = GBIT;
	config.predicts = true;
	receiver = sim_node_create(&config);
	for (u32 i = 0; i < NUM_SENDERS; i++) {
		struct sim_node *sender = sim_node_create(&config);

		if (opcode == STP_WR_READ)
			load_add(&load, receiver, sender, opcode, MESSAGE);
		else
			load_add(&load, sender, receiver, opcode, MESSAGE);
	}
	return load;
}

SIM_TEST(many_senders_share_a_small_socket_with_no_loss, NUM_OPERATIONS)
{
	struct load load = crowd(any_operation());

	load_run(&load, 100 * STP_MSEC, GBIT);
	assert_in_range(load_run(&load, 400 * STP_MSEC, GBIT), 85, 100);
	assert_in_range(load_fairness(&load), 80, 100);
	assert_int_equal(COUNTER(receiver_of(&load), RX_SOCKET_DROPS), 0);
}

SIM_TEST(a_dead_senders_grants_go_to_the_others, 4)
{
	struct load load = crowd(STP_WR_WRITE);
	const struct stp_grant_pool *pool = &receiver_of(&load)->engine.grants;

	load_run(&load, 10 * STP_MSEC + sim_below(10 * STP_MSEC), GBIT);
	while (load.num_flows > NUM_SENDERS / 2)
		load.flows[--load.num_flows].source->node->is_dead = true;
	load_run(&load, 600 * STP_MSEC, GBIT);
	assert_in_range(load_run(&load, 100 * STP_MSEC, GBIT), 80, 110);
	assert_int_equal(COUNTER(receiver_of(&load), RX_SOCKET_DROPS), 0);
	SIM_AWAIT(sim_is_idle());
	assert_int_equal(pool->free, pool->capacity);
}

SIM_TEST(a_sender_that_dies_within_its_first_window_is_forgotten, 1)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct tap *tap = tap_open();

	tap->hole_drops = FOR_EVER;
	message_start(pair, STP_WR_WRITE, config.threshold);
	SIM_AWAIT(stp_engine_expects_data(&pair.server->node->engine));
	pair.client->node->is_dead = true;
	SIM_AWAIT(sim_is_idle());
	assert_false(stp_engine_expects_data(&pair.server->node->engine));
}
