// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A receiver's grants, with one sender and with many. */
#include "lib/load.h"
#include "lib/tap.h"

#define NUM_SENDERS 16
#define MESSAGE	    (256 * KIB)

/* A packet may begin as long as there is credit for a byte of it. */
#define OVERDRAFT (4 * KIB + STP_PACKET_OVERHEAD)

/* One stream, as an observer of the wire sees it. */
struct account {
	const struct sim_node *sender;
	u64 limit;
	u64 sent;
	u32 grants;
	u32 late_grants; /* given when the sender had used up the last */
};

static bool audit(void *context, const struct sim_frame *frame, const struct stp_packet *packet)
{
	struct account *account = context;
	struct stp_stream_header header;

	assert_true(sim_frame_header(frame, &header));
	if (frame->from == account->sender) {
		account->sent = stp_max(account->sent, header.offset + packet->length);
		assert_true(account->sent <= account->limit + OVERDRAFT);
	} else if (header.flags & STP_STREAM_CLEAR_TO_SEND &&
		   header.arrived + header.report.window > account->limit) {
		account->grants++;
		account->late_grants += account->sent + 64 * KIB > account->limit;
		account->limit = header.arrived + header.report.window;
	}
	return true;
}

SIM_TEST(grants_run_ahead_of_the_data, NUM_SCHEDULED_MODES *NUM_OPERATIONS)
{
	struct sim_config config = config_of_scheduled_mode();
	struct pair pair = pair_open(&config);
	struct message message = message_start(pair, any_operation(), 8 * MIB);
	struct account account = { .sender = message.source->node, .limit = 128 * KIB };

	sim_watch(audit, &account);
	message_finish(&message);
	assert_true(account.grants > 10);
	assert_in_range(account.late_grants, 0, 1);
	pair_expect_quiet(pair);
}

static struct sim_node *receiver_of(const struct load *load)
{
	return load->flows[0].destination->node;
}

static void expect_within_budget(const struct load *load)
{
	assert_true(receiver_of(load)->peers.credit.lent <= receiver_of(load)->config.budget);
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
	assert_in_range(load_run(&load, 1200 * STP_MSEC, GBIT), 85, 100);
	assert_in_range(load_fairness(&load), 80, 100);
	assert_int_equal(COUNTER(receiver_of(&load), RX_SOCKET_DROPS), 0);
}

SIM_TEST(a_dead_senders_grants_go_to_the_others, 4)
{
	struct load load = crowd(STP_WR_WRITE);
	const struct stp_credit_pool *pool = &receiver_of(&load)->peers.credit;

	load_run(&load, 10 * STP_MSEC + sim_below(10 * STP_MSEC), GBIT);
	while (load.num_flows > NUM_SENDERS / 2)
		load.flows[--load.num_flows].source->node->is_dead = true;
	load_run(&load, 600 * STP_MSEC, GBIT);
	assert_in_range(load_run(&load, 100 * STP_MSEC, GBIT), 80, 110);
	assert_int_equal(COUNTER(receiver_of(&load), RX_SOCKET_DROPS), 0);
	SIM_AWAIT(sim_is_idle());
	assert_int_equal(pool->lent, 0);
}

static bool waits_with_a_remainder(const struct stp_credit *credit)
{
	return credit->lent > 4 * KIB && stp_list_linked(&credit->node);
}

SIM_TEST(a_sender_that_falls_silent_while_it_waits_keeps_no_grant, 1)
{
	struct load load = crowd(STP_WR_WRITE);
	struct stp_peer *peer = sim_peer_of(load.flows[0].pair.server);
	struct stp_credit_pool *pool = &receiver_of(&load)->peers.credit;
	struct stp_credit *credit = &peer->rx.credit;

	stp_credit_update(pool, credit, 0, true, sim_now());
	stp_peer_wake_at(peer, sim_now());
	sim_enter(receiver_of(&load));
	stp_credit_update(pool, &sim_peer_of(load.flows[1].pair.server)->rx.credit, 0, true,
			  sim_now());
	credit->turn = 0;
	stp_credit_update(pool, credit, credit->received + credit->lent - 12ULL * KIB, true,
			  sim_now());
	assert_true(waits_with_a_remainder(credit));
	message_post(&load.flows[1]);
	message_finish(&load.flows[1]);
	SIM_AWAIT(sim_is_idle());
	assert_int_equal(pool->lent, 0);
}

SIM_TEST(a_sender_that_dies_behind_a_hole_keeps_no_grant, 1)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	const struct stp_credit_pool *pool = &pair.server->node->peers.credit;

	tap_make_hole(tap_open(), pair.client, 0, FOR_EVER);
	message_start(pair, STP_WR_WRITE, MIB);
	SIM_AWAIT(pool->lent);
	pair.client->node->is_dead = true;
	SIM_AWAIT(sim_is_idle());
	assert_int_equal(pool->lent + pool->requesting, 0);
}
