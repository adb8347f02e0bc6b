// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Loss in a scheduled transfer. */
#include "lib/pair.h"
#include "lib/tap.h"
#include "libstp/engine/scheduled/scheduled.h"

#define LONG_MESSAGE (100 * KIB)
#define DATA_PAYLOAD 1448 /* at most */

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

SIM_TEST(one_lost_packet_costs_one_packet, NUM_SCHEDULED_MODES *NUM_OPERATIONS * 3 * 3)
{
	const u32 holes[] = { 0, LONG_MESSAGE / 2, LONG_MESSAGE - 1 };
	struct pair pair = scheduled_pair();
	struct tap *tap = tap_open();
	u8 opcode = any_operation();
	u32 losses = 1 + sim_variant(3);
	u64 start = sim_now();

	tap->hole = holes[sim_variant(3)];
	tap->hole_drops = losses;
	message_move(pair, opcode, LONG_MESSAGE);
	assert_in_range(tap_data_bytes(tap) - LONG_MESSAGE, losses, losses * DATA_PAYLOAD);
	assert_in_range(sim_now() - start, 0, 6 * STP_MSEC);
	expect_no_timeout(pair);
}

static bool drop_some_data(void *context, const struct sim_frame *frame,
			   const struct stp_packet *packet)
{
	u64 *dropped = context;

	(void)frame;
	if (!is_data(packet) || !sim_chance(5 * PERCENT))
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

SIM_TEST(lost_requests_and_grants_need_no_timeout, NUM_SCHEDULED_MODES * 2 * 2 * 3)
{
	struct pair pair = scheduled_pair();
	struct tap *tap = tap_open();
	u8 opcode = sim_variant(2) ? STP_WR_SEND : STP_WR_WRITE;
	u8 victim = sim_variant(2) ? STP_OP_REQUEST_TO_SEND : STP_OP_CLEAR_TO_SEND;

	tap->drop_next[victim] = 1 + sim_variant(3);
	message_move(pair, opcode, MIB);
	assert_int_equal(tap->drop_next[victim], 0);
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
	tap->hole = SIM_PICK(start, start + 5 * KIB, end - 1);
	tap->hole_drops = FOR_EVER;
	message_post(&first);
	message_post(&later);
	sim_run_for(2 * STP_MSEC);
	assert_same_bytes(landed + start, later.source->bytes, later_length - STP_TAIL_SIZE);
	assert_null(stp_ring_peek(&pair.client->send.completions));

	tap->hole_drops = 0;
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

	tap->hole = sim_below(LONG_MESSAGE);
	tap->hole_drops = FOR_EVER;
	sim_run_for(10 * STP_MSEC);
	assert_int_equal(later.destination->writes, 0);
	tap->hole_drops = 0;
	message_finish(&first);
	message_finish(&later);
	expect_no_timeout(pair);
}

/* The first report to get through is one that the requester repeats after a timeout. */
SIM_TEST(repeated_reports_do_not_put_off_the_probe, NUM_SCHEDULED_MODES)
{
	struct pair pair = scheduled_pair();
	struct message read = message_start(pair, STP_WR_READ, LONG_MESSAGE);
	struct tap *tap = tap_open();

	tap->hole = LONG_MESSAGE - DATA_PAYLOAD;
	tap->hole_drops = 1;
	SIM_AWAIT(tap_data_bytes(tap));
	tap->drop_next[STP_OP_CLEAR_TO_SEND] = FOR_EVER;
	tap->drop_next[STP_OP_REQUEST_STATE] = FOR_EVER;
	sim_run_for(60 * STP_MSEC);
	tap_open();
	message_finish(&read);
}

/* The responder has not heard that the READ ended, and an old report still asks for a repair. */
SIM_TEST(a_source_may_go_once_a_later_request_shows_its_read_done, 2)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	struct message read = message_start(pair, STP_WR_READ, LONG_MESSAGE);
	u32 notification_length = sim_variant(2) ? 8 : config.threshold;
	struct tap *tap = tap_open();
	struct stp_packet packet;
	u32 sent;

	tap->keeps = true;
	tap->hole_drops = 1;
	SIM_AWAIT(tap_data_bytes(tap));
	tap->drop_next[STP_OP_CLEAR_TO_SEND] = FOR_EVER;
	sim_run_for(STP_MSEC);
	sent = tap->num_kept;
	sim_deliver(sim_frame_copy(tap_find(tap, STP_OP_DATA, &packet)));
	message_finish(&read);

	message_start(pair, STP_WR_SEND, notification_length);
	expect_status(&pair.server->receive, SUCCESS);
	sim_deregister(read.source);
	tap->num_kept = sent;
	tap->drop_next[STP_OP_CLEAR_TO_SEND] = 0;
	tap_replay(tap);
	expect_status(&pair.client->send, SUCCESS);
	pair_expect_quiet(pair);
	assert_int_equal(pair.server->qp->attr.state, STP_QP_RTS);
}

/* As if the stream had already carried so many bytes and packets. */
static void fast_forward(struct stp_outflow *out, struct stp_inflow *in, u64 offset, u32 number)
{
	out->transfers.end = offset;
	stp_outflow_advance(out, offset);
	out->highest_number = out->probe_number = number;
	out->flight.next_number = out->flight.round_end = number + 1;

	in->transfers.end = in->received.range[0].end = in->grant.received = offset;
	in->grant.limit += offset;
	in->highest_number = number;
}

SIM_TEST(offsets_and_packet_numbers_wrap_under_loss, NUM_SCHEDULED_MODES *NUM_OPERATIONS * 4)
{
	struct pair pair = scheduled_pair();
	u8 opcode = any_operation();
	u32 stream = opcode == STP_WR_READ ? STP_STREAM_RESPONSE : STP_STREAM_REQUEST;
	struct pair flow = opcode == STP_WR_READ ? pair_reversed(pair) : pair;
	u64 offset = (sim_variant(2) ? STP_48_BITS : UINT32_MAX) - sim_below(LONG_MESSAGE);
	u32 number = (sim_variant(2) ? STP_24_BITS : UINT32_MAX) - sim_below(100);
	u64 dropped = 0;

	fast_forward(&flow.client->qp->scheduled->out[stream],
		     &flow.server->qp->scheduled->in[stream], offset, number);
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

SIM_TEST(data_shrinks_to_pass_a_narrow_path, NUM_SCHEDULED_MODES *NUM_OPERATIONS)
{
	struct pair pair = scheduled_pair();
	u32 largest = stp_qp_mtu(pair.client->qp) + STP_MAX_HEADERS;

	sim_watch(drop_larger, &largest);
	message_move(pair, any_operation(), LONG_MESSAGE);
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

SIM_TEST(after_one_loss_silence_needs_no_timeout, 5)
{
	static const struct {
		u8 operation, lost;
		u32 length;
	} silences[] = {
		{ STP_WR_SEND, STP_OP_SEND_LAST, 3 * KIB },
		{ STP_WR_WRITE, STP_OP_ACK, 100 },
		{ STP_WR_READ, STP_OP_READ_REQUEST, 100 },
		{ STP_WR_READ, STP_OP_READ_RESPONSE_LAST, 3 * KIB },
		{ STP_WR_READ, STP_OP_REQUEST_TO_SEND, 256 * KIB },
	};
	struct sim_config config = sim_default_config();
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
	struct sim_config config = sim_default_config();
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
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	u64 start;

	suffer_a_loss(pair, tap_open());
	pair.server->node->is_dead = true;
	start = sim_now();
	message_start(pair, STP_WR_WRITE, 100);
	expect_status(&pair.client->send, RETRY_EXC_ERR);
	assert_in_range(sim_now() - start, timeout, timeout + STP_MSEC);
}
