// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Loss in a stream, and at the tail of plain RoCEv2. */
#include "lib/pair.h"
#include "lib/tap.h"

#define LONG_MESSAGE (100 * KIB)
#define DATA_PAYLOAD 1444 /* at most */

static struct pair scheduled_pair(void)
{
	struct sim_config config = config_of_scheduled_mode();

	return pair_open(&config);
}

static void expect_no_timeout(struct pair pair)
{
	pair_expect_quiet(pair);
	assert_int_equal(COUNTER(pair.client->node, LOCAL_ACK_TIMEOUT_ERR), 0);
}

static struct pair flow_of(struct pair pair, u8 opcode)
{
	return opcode == STP_WR_READ ? pair_reversed(pair) : pair;
}

SIM_TEST(one_lost_datagram_costs_one_datagram, NUM_SCHEDULED_MODES *NUM_OPERATIONS * 3 * 3)
{
	const u32 holes[] = { 0, LONG_MESSAGE / 2, LONG_MESSAGE - 1 };
	struct pair pair = scheduled_pair();
	struct tap *tap = tap_open();
	u8 opcode = any_operation();
	const struct sim_endpoint *sender = flow_of(pair, opcode).client;
	u32 losses = 1 + sim_variant(3);
	u64 start = sim_now();

	tap_make_hole(tap, sender, holes[sim_variant(3)], losses);
	message_move(pair, opcode, LONG_MESSAGE);
	assert_in_range(COUNTER(sender->node, REPAIRED_BYTES), losses, losses * DATA_PAYLOAD);
	assert_in_range(sim_now() - start, 0, 6 * STP_MSEC);
	expect_no_timeout(pair);
}

static bool drop_some_data(void *context, const struct sim_frame *frame,
			   const struct stp_packet *packet)
{
	u64 *dropped = context;

	(void)frame;
	if (!is_data(packet) || packet->length < KIB / 4 || !sim_chance(5 * PERCENT))
		return true;
	*dropped += packet->length;
	return false;
}

SIM_TEST(only_what_was_lost_is_sent_again, NUM_SCHEDULED_MODES *NUM_OPERATIONS)
{
	struct pair pair = scheduled_pair();
	struct message message = message_start(pair, any_operation(), 4 * MIB);
	u64 dropped = 0;

	sim_watch(drop_some_data, &dropped);
	message_finish(&message);
	assert_true(dropped > 100 * KIB);
	assert_int_equal(COUNTER(message.source->node, REPAIRED_BYTES), dropped);
	assert_int_equal(COUNTER(message.destination->node, DUPLICATE_DATA), 0);
	expect_no_timeout(pair);
}

SIM_TEST(lost_reports_need_no_timeout, NUM_SCHEDULED_MODES *NUM_OPERATIONS * 3)
{
	struct pair pair = scheduled_pair();
	struct tap *tap = tap_open();

	tap->drop_reports = 2 + sim_variant(3);
	message_move(pair, any_operation(), MIB);
	assert_int_equal(tap->drop_reports, 0);
	expect_no_timeout(pair);
}

SIM_TEST(a_repair_never_overwrites_a_later_message, NUM_SCHEDULED_MODES * 20)
{
	const u32 later_length = 20 * KIB;
	struct pair pair = scheduled_pair();
	struct message first = message_prepare(pair, STP_WR_WRITE, 3 * later_length);
	struct message later = message_prepare(pair, STP_WR_WRITE, later_length);
	const u8 *landed = first.destination->bytes, *sent = first.source->bytes;
	u32 start = later_length + sim_below(KIB), end = start + later_length;
	struct tap *tap = tap_open();

	later.request.remote = first.destination;
	later.request.remote_offset = start;
	tap_make_hole(tap, pair.client, SIM_PICK(start, start + 5 * KIB, end - 1),
		      1 + sim_below(8));
	message_post(&first);
	message_post(&later);
	expect_status(&pair.client->send, SUCCESS);
	expect_status(&pair.client->send, SUCCESS);
	assert_same_bytes(landed, sent, start);
	assert_same_bytes(landed + start, later.source->bytes, later_length);
	assert_same_bytes(landed + end, sent + end, first.source->length - end);
}

SIM_TEST(later_operations_wait_for_a_repair, NUM_SCHEDULED_MODES *NUM_OPERATIONS)
{
	struct pair pair = scheduled_pair();
	struct message first = message_start(pair, STP_WR_WRITE, LONG_MESSAGE);
	struct message later = message_start(pair, any_operation(), 8);
	struct tap *tap = tap_open();

	tap_make_hole(tap, pair.client, sim_below(LONG_MESSAGE), 8);
	SIM_AWAIT(!tap->hole_drops);
	assert_int_equal(later.destination->writes, 0);
	message_finish(&first);
	message_finish(&later);
	expect_no_timeout(pair);
}

SIM_TEST(the_loss_of_a_lone_short_packet_needs_no_timeout, 4)
{
	static const u8 victims[][2] = { { STP_WR_SEND, STP_OP_SEND_ONLY },
					 { STP_WR_WRITE, STP_OP_ACK },
					 { STP_WR_READ, STP_OP_READ_REQUEST },
					 { STP_WR_READ, STP_OP_READ_RESPONSE_ONLY } };
	const u8 *victim = victims[sim_variant(4)];
	struct pair pair = scheduled_pair();
	struct tap *tap = tap_open();
	u64 start = sim_now();

	tap->drop_next[victim[1]] = 1;
	message_move(pair, victim[0], 100);
	assert_int_equal(tap->packets[victim[1]], 2);
	assert_in_range(sim_now() - start, 0, 10 * STP_MSEC);
	expect_no_timeout(pair);
}

/* The responder has not heard that its bytes arrived, and old reports still ask for a repair. */
SIM_TEST(a_source_may_go_once_a_later_request_shows_its_read_done, 2)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct message read = message_start(pair, STP_WR_READ, LONG_MESSAGE);
	struct tap *tap = tap_open();

	tap->keeps = true;
	tap_make_hole(tap, pair.server, 0, 1);
	message_finish(&read);
	tap->keeps = false;
	message_start(pair, STP_WR_SEND, sim_variant(2) ? 8 : config.threshold);
	expect_status(&pair.server->receive, SUCCESS);
	sim_deregister(read.source);
	tap_replay(tap);
	expect_status(&pair.client->send, SUCCESS);
	pair_expect_quiet(pair);
	assert_int_equal(pair.server->qp->attr.state, STP_QP_RTS);
}

SIM_TEST(memory_that_goes_before_its_repair_harms_no_other_qp, NUM_SCHEDULED_MODES * 2 * 3)
{
	struct pair pair = scheduled_pair(),
		    other = pair_between(pair.client->node, pair.server->node);
	struct tap *tap = tap_open();
	struct message doomed, sound;

	pair_connect(other);
	tap_make_hole(tap, pair.client, KIB * (10 * sim_variant(3)), 1);
	doomed = message_start(pair, STP_WR_WRITE, 30 * KIB);
	sound = message_start(other, STP_WR_WRITE, LONG_MESSAGE);
	SIM_AWAIT(!tap->hole_drops);
	if (sim_variant(2))
		sim_deregister(doomed.source);
	else
		doomed.source->is_unmapped = true;
	message_finish(&sound);
	expect_status(&pair.client->send, LOC_PROT_ERR);
	expect_no_timeout(other);
	assert_int_equal(COUNTER(pair.client->node, SCHEDULED_CONNECTIONS), 1);
}

/* As if the stream had already carried so many bytes and datagrams. */
static void fast_forward(struct stp_peer_tx *tx, struct stp_peer_rx *rx, u64 offset, u32 number)
{
	tx->stream.end = tx->sent = tx->arrived = offset;
	tx->limit += offset;
	tx->highest_number = tx->probe_number = number;
	tx->next_number = tx->round_end = number + 1;
	rx->arrived = rx->credit.received = offset;
	rx->highest_number = number;
}

SIM_TEST(offsets_and_datagram_numbers_wrap_under_loss, NUM_SCHEDULED_MODES *NUM_OPERATIONS * 4)
{
	struct pair pair = scheduled_pair();
	u8 opcode = any_operation();
	struct pair flow = flow_of(pair, opcode);
	u64 offset = (sim_variant(2) ? INT32_MAX : UINT32_MAX) - sim_below(LONG_MESSAGE);
	u32 number = (sim_variant(2) ? STP_24_BITS : UINT32_MAX) - sim_below(100);
	u64 dropped = 0;

	fast_forward(&sim_peer_of(flow.client)->tx, &sim_peer_of(flow.server)->rx, offset, number);
	sim_watch(drop_some_data, &dropped);
	for (u32 i = 0; i < 3; i++)
		message_move(pair, opcode, LONG_MESSAGE);
	assert_int_equal(COUNTER(flow.client->node, REPAIRED_BYTES), dropped);
	expect_no_timeout(pair);
}

static bool drop_larger(void *context, const struct sim_frame *frame,
			const struct stp_packet *packet)
{
	(void)packet;
	return frame->size <= *(const u32 *)context;
}

static void expect_mtu_found(struct pair pair, u8 opcode, u32 mtu)
{
	struct pair flow = flow_of(pair, opcode);
	u32 largest = mtu - stp_ip_udp_size(&flow.client->node->gid);

	flow.server->node->config.path.mtu = mtu;
	for (u32 i = 0; i < 60; i++)
		message_move(pair, opcode, 20 * KIB);
	assert_in_range(sim_peer_of(flow.client)->tx.mtu.size, largest - 8, largest);
}

SIM_TEST(datagrams_follow_a_path_that_narrows_and_widens, NUM_OPERATIONS * 3)
{
	static const u32 narrow[] = { 576, 1280, 1500 };
	struct sim_config config = sim_default_config();
	u8 opcode = any_operation();
	struct pair pair;

	config.mtu = 9000;
	pair = pair_open(&config);
	expect_mtu_found(pair, opcode, 9000);
	expect_mtu_found(pair, opcode, narrow[sim_variant(3)]);
	sim_run_for(61 * STP_SEC);
	expect_mtu_found(pair, opcode, 4000);
	expect_no_timeout(pair);
}

SIM_TEST(a_path_that_passes_no_data_exhausts_the_retries, NUM_SCHEDULED_MODES *NUM_OPERATIONS)
{
	struct pair pair = scheduled_pair();
	u32 largest = 200;

	sim_watch(drop_larger, &largest);
	message_start(pair, any_operation(), LONG_MESSAGE);
	expect_status(&pair.client->send, RETRY_EXC_ERR);
}

/* The first of two short messages is lost, and the second draws a NAK. */
static void suffer_a_loss(struct pair pair, struct tap *tap)
{
	struct message first, second;

	tap->drop_next[STP_OP_WRITE_ONLY] = 1;
	first = message_start(pair, STP_WR_WRITE, 100);
	second = message_start(pair, STP_WR_WRITE, 100);
	message_finish(&first);
	message_finish(&second);
}

static u64 time_to_move(struct pair pair, u8 opcode, u32 length)
{
	u64 start = sim_now();

	message_move(pair, opcode, length);
	return sim_now() - start;
}

SIM_TEST(after_one_loss_silence_needs_no_timeout, 4)
{
	static const struct {
		u8 operation, lost;
		u32 length;
	} silences[] = {
		{ STP_WR_SEND, STP_OP_SEND_LAST, 3 * KIB },
		{ STP_WR_WRITE, STP_OP_ACK, 100 },
		{ STP_WR_READ, STP_OP_READ_REQUEST, 100 },
		{ STP_WR_READ, STP_OP_READ_RESPONSE_LAST, 3 * KIB },
	};
	struct sim_config config = config_of_plain_mode();
	struct pair pair = pair_open(&config);
	struct tap *tap = tap_open();
	u32 which = sim_variant(STP_ARRAY_SIZE(silences));

	suffer_a_loss(pair, tap);
	tap->drop_next[silences[which].lost] = 1;
	assert_in_range(time_to_move(pair, silences[which].operation, silences[which].length),
			STP_MSEC, 6 * STP_MSEC);
	assert_int_equal(COUNTER(pair.client->node, LOCAL_ACK_TIMEOUT_ERR), 0);
	pair_expect_quiet(pair);
}

SIM_TEST(early_retries_learn_a_long_round_trip, NUM_OPERATIONS)
{
	struct sim_config config = config_of_plain_mode();
	u8 opcode = any_operation();
	struct pair pair;
	u64 duplicates = 0;

	config.path.delay = 15 * STP_MSEC;
	pair = pair_open(&config);
	suffer_a_loss(pair, tap_open());
	for (u32 i = 0; i < 20; i++) {
		if (i == 5)
			duplicates = COUNTER(pair.server->node, DUPLICATE_REQUEST);
		message_move(pair, opcode, 100);
	}
	assert_int_equal(COUNTER(pair.server->node, DUPLICATE_REQUEST), duplicates);
}

SIM_TEST(early_retries_neither_hasten_nor_delay_giving_up, 1)
{
	const u64 timeout = 8 * (4096ULL << 14);
	struct sim_config config = config_of_plain_mode();
	struct pair pair = pair_open(&config);
	u64 start;

	suffer_a_loss(pair, tap_open());
	pair.server->node->is_dead = true;
	start = sim_now();
	message_start(pair, STP_WR_WRITE, 100);
	expect_status(&pair.client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, timeout, timeout + STP_MSEC);
}
