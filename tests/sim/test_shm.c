// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Full areas, and the fast path beside the stage lists. */
#include <sys/mman.h>

#include "tests/sim/lib/shm.h"
#include "tests/sim/lib/pair.h"

#define NUM_PAIRS 6
#define PER_PAIR  100

static void share_host(bool lacks_fast_path)
{
	struct sim_sharing sharing = { .config = sim_default_config(),
				       .lacks_fast_path = lacks_fast_path };

	sharing.config.chats = true;
	sim_share_host(&sharing);
}

static struct pair open_pair(void)
{
	struct pair pair = pair_between(sim_sides[0].node, sim_sides[1].node);

	pair_connect(pair);
	return pair;
}

SIM_TEST(more_than_an_area_holds_arrives_whole, 24)
{
	static struct message messages[NUM_PAIRS][PER_PAIR];
	bool lacks_fast_path = sim_variant(2);
	u32 longest = sim_variant(2) ? 16 : 12 * KIB;
	struct pair pairs[NUM_PAIRS];

	share_host(lacks_fast_path);
	for (u32 i = 0; i < NUM_PAIRS; i++)
		pairs[i] = open_pair();
	sim_sides[1].is_stalled = true;
	for (u32 i = 0; i < NUM_PAIRS * PER_PAIR; i++) {
		messages[i % NUM_PAIRS][i / NUM_PAIRS] =
			message_start(pairs[i % NUM_PAIRS], SIM_PICK(STP_WR_SEND, STP_WR_WRITE),
				      sim_below(longest));
		if (sim_chance(5 * PERCENT))
			sim_run_for(STP_USEC);
	}
	sim_run_for(STP_MSEC);
	assert_int_not_equal(COUNTER(sim_sides[0].node, TX_WAITS), 0);
	sim_sides[1].is_stalled = false;
	sim_sides_poll_soon();
	for (u32 i = 0; i < NUM_PAIRS * PER_PAIR; i++)
		message_finish(&messages[i % NUM_PAIRS][i / NUM_PAIRS]);
	assert_int_equal(COUNTER(sim_sides[1].node, LOCAL_RX_PACKETS), NUM_PAIRS * PER_PAIR);
	assert_int_equal(sim_sides[0].fast_path_slots == 0, lacks_fast_path);
}

#define NUM_RIVALS 128

/* The side's other tx rings, whose receivers take everything at once. */
static struct stp_tx_ring *rivals[NUM_RIVALS];

static void add_rivals(struct sim_side *side)
{
	for (u32 i = 0; i < NUM_RIVALS; i++) {
		void *area = mmap(NULL, sizeof(struct stp_shm_area), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		assert_true(area != MAP_FAILED);
		rivals[i] = stp_tx_ring_create(&side->node->engine, &side->other.process, area,
					       &side->peers.widths, 0);
		assert_non_null(rivals[i]);
	}
}

/* A turn ends. If the side's real ring is wide, a rival asks for a place. */
static void let_rival_in(struct sim_side *side)
{
	struct stp_tx_ring *rival = rivals[sim_below(NUM_RIVALS)];

	for (u32 i = 0; i < NUM_RIVALS; i++)
		rivals[i]->area->header.consumed = rivals[i]->ring.position;
	side->peers.widths.next_turn = 0;
	rival->bounce_head += rival->is_narrow ? stp_narrow_bytes_left(rival) : 0;
	if (!side->other.tx_ring->is_narrow)
		rival->link.ops->room(&rival->link);
	sim_sides_poll_soon();
}

SIM_TEST(by_default_only_a_wide_ring_copies_a_long_message_that_fits, NUM_OPERATIONS * 4)
{
	struct sim_sharing sharing = { .config = sim_default_config(), .can_copy = true };
	u8 opcode = any_operation();
	bool is_narrow = sim_variant(2), fits = sim_variant(2);
	struct sim_side *sender = &sim_sides[opcode == STP_WR_READ];
	const struct stp_tx_ring *tx_ring;
	struct pair pair;

	sharing.config.threshold = 0;
	sim_share_host(&sharing);
	pair = open_pair();
	if (is_narrow)
		add_rivals(sender);
	sim_sides_poll_soon();
	tx_ring = sender->other.tx_ring;
	assert_int_equal(tx_ring->is_narrow, is_narrow);
	message_move(pair, opcode, STP_BOUNCE_SIZE - fits);
	assert_int_equal(tx_ring->first_sent + tx_ring->num_sent, !fits || is_narrow);
	for (u32 i = 0; is_narrow && i < NUM_RIVALS; i++)
		stp_tx_ring_destroy(rivals[i]);
}

SIM_TEST(a_ring_changes_its_width_under_traffic, 12)
{
	static struct message messages[PER_PAIR];
	struct sim_side *side = &sim_sides[0];
	u32 longest = SIM_PICK(16, 5 * KIB, 60 * KIB), changes = 0;
	struct pair pair;

	share_host(sim_variant(2));
	pair = open_pair();
	add_rivals(side);
	for (u32 round = 0; changes < 8; round++) {
		assert_in_range(round, 0, 40);
		for (u32 i = 0; i < PER_PAIR; i++) {
			bool was_narrow = side->other.tx_ring->is_narrow;

			messages[i] = message_start(pair, SIM_PICK(STP_WR_SEND, STP_WR_WRITE),
						    sim_below(longest));
			if (sim_chance(30 * PERCENT))
				sim_run_for(sim_below(20 * STP_USEC));
			if (sim_chance(10 * PERCENT))
				let_rival_in(side);
			changes += side->other.tx_ring->is_narrow != was_narrow;
			assert_in_range(side->peers.widths.num_wide, 0, STP_MAX_WIDE_RINGS);
		}
		for (u32 i = 0; i < PER_PAIR; i++)
			message_finish(&messages[i]);
	}
	assert_int_equal(COUNTER(sim_sides[1].node, RING_FAULTS), 0);
	assert_int_equal(COUNTER(sim_sides[0].node, LOCAL_TX_PACKETS),
			 COUNTER(sim_sides[1].node, LOCAL_RX_PACKETS));
	for (u32 i = 0; i < NUM_RIVALS; i++)
		stp_tx_ring_destroy(rivals[i]);
}

SIM_TEST(a_request_that_finds_a_dead_peers_area_full_times_out, 4)
{
	struct pair pairs[NUM_PAIRS + 1];

	share_host(sim_variant(2));
	for (u32 i = 0; i <= NUM_PAIRS; i++)
		pairs[i] = open_pair();
	sim_sides[1].node->is_dead = true;
	for (u32 i = 0; i < NUM_PAIRS * PER_PAIR; i++)
		message_start(pairs[i / PER_PAIR], STP_WR_WRITE, 8);
	sim_run_for(STP_MSEC);
	message_start(pairs[NUM_PAIRS], STP_WR_WRITE, 8);
	for (u32 i = 0; i <= NUM_PAIRS; i++)
		expect_status(&pairs[i].client->send, RETRY_EXC_ERR);
}

SIM_TEST(copies_that_fault_leave_the_bounce_buffer_free, 1)
{
	const u32 length = STP_NARROW_PAYLOAD;

	share_host(false);
	for (u32 i = 0; i < 2 * STP_BOUNCE_SIZE / length; i++) {
		struct message message = message_prepare(open_pair(), STP_WR_WRITE, length);

		message.request.local->is_unmapped = true;
		message_post(&message);
		expect_status(&message.pair.client->send, LOC_PROT_ERR);
	}
	message_move(open_pair(), STP_WR_WRITE, length);
}

/* Behind a good message, so that a run is under way and has a key in hand. */
static void expect_refusal(const struct message *bad, enum stp_status status)
{
	const u8 *before = sim_snapshot(bad->destination);
	struct message good = message_start(bad->pair, bad->request.opcode, 8);

	message_post(bad);
	message_finish(&good);
	assert_int_equal(sim_wait(&bad->pair.client->send).status, status);
	if (bad->request.opcode == STP_WR_WRITE)
		assert_same_bytes(bad->destination->bytes, before, bad->destination->length);
}

static struct message prepare_short(u8 opcode)
{
	share_host(false);
	return message_prepare(open_pair(), opcode, SIM_PICK(2, 8, 64, 81, 1000, 4096));
}

SIM_TEST(a_short_send_fails_at_a_receive_that_lacks_one_byte, 20)
{
	struct message message = prepare_short(STP_WR_SEND);

	message.destination =
		sim_buffer_create(message.pair.server->node, message.source->length - 1);
	expect_refusal(&message, STP_WC_REM_INV_REQ_ERR);
	expect_status(&message.pair.server->receive, LOC_LEN_ERR);
}

SIM_TEST(a_short_write_fails_with_a_wrong_key_or_one_byte_out, 20)
{
	struct message message = prepare_short(STP_WR_WRITE);

	if (sim_variant(2))
		message.request.key_damage = 1U << sim_below(8);
	else
		message.request.remote_offset = 1;
	expect_refusal(&message, STP_WC_REM_ACCESS_ERR);
}

struct tally {
	struct stp_counters counters[2];
	u32 msn;
};

/* One message at a time, so that no ACK covers two. */
static struct tally converse(bool lacks_fast_path)
{
	static const u32 lengths[] = { 0, 1, 8, 64, 65, 80, 81, 96, 97, 1024, 1025, 4095, 4096 };
	struct pair pair;

	share_host(lacks_fast_path);
	pair = open_pair();
	for (u32 i = 0; i < 2 * STP_ARRAY_SIZE(lengths); i++)
		message_move(pair, i % 2 ? STP_WR_SEND : STP_WR_WRITE, lengths[i / 2]);
	pair_expect_quiet(pair);
	assert_int_equal(sim_sides[0].fast_path_slots == 0, lacks_fast_path);
	return (struct tally){ { pair.client->node->counters, pair.server->node->counters },
			       pair.server->qp->responder.msn };
}

SIM_TEST(the_fast_path_counts_as_the_lists_do, 1)
{
	struct tally fast_path = converse(false), lists;

	sim_end();
	sim_begin(1);
	lists = converse(true);
	assert_memory_equal(fast_path.counters, lists.counters, sizeof(lists.counters));
	assert_int_equal(fast_path.msn, lists.msn);
}
