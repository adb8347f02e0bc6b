// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Packets that no correct peer would send. */
#include <string.h>

#include "lib/long.h"
#include "lib/pair.h"
#include "lib/tap.h"

#define LONG_MESSAGE (100 * KIB)
#define NUM_MESSAGES 12

static void forge(const struct sim_frame *like, const struct stp_packet *packet)
{
	sim_deliver(sim_frame_of(like->from, like->to, packet));
	sim_run_for(20 * STP_USEC);
}

/* A WRITE that lacks only its first packet, which the tap has kept. */
static struct message stall_write(struct tap **tap)
{
	struct sim_config config = sim_default_config();
	struct message write;

	config.predicts = sim_variant(2);
	write = message_start(pair_open(&config), STP_WR_WRITE, LONG_MESSAGE);
	*tap = tap_open();
	(*tap)->keeps = true;
	(*tap)->hole_drops = FOR_EVER;
	sim_run_for(STP_MSEC);
	return write;
}

static void expect_still_stalled(const struct message *write, struct tap *tap)
{
	assert_memory_not_equal(write->destination->bytes, write->source->bytes, 8);
	assert_null(stp_ring_peek(&write->pair.client->send.completions));
	tap->hole_drops = 0;
	message_finish(write);
	pair_expect_quiet(write->pair);
}

SIM_TEST(a_wrong_cookie_is_dropped_and_counted, 2 * 3 * 8)
{
	const u8 opcodes[] = { STP_OP_DATA, STP_OP_REQUEST_TO_SEND, STP_OP_CLEAR_TO_SEND };
	struct stp_packet packet;
	struct tap *tap;
	struct message write = stall_write(&tap);
	const struct sim_frame *frame = tap_find(tap, opcodes[sim_variant(3)], &packet);
	bool in_sender = packet.opcode == STP_OP_REQUEST_TO_SEND && sim_below(2);

	if (packet.opcode == STP_OP_CLEAR_TO_SEND)
		packet.offset = LONG_MESSAGE;
	*(in_sender ? &packet.sender_cookie : &packet.cookie) ^= 1U << sim_below(32);
	forge(frame, &packet);
	assert_int_equal(COUNTER(frame->to, RX_BAD_COOKIE), 1);
	expect_still_stalled(&write, tap);
}

SIM_TEST(a_right_packet_from_a_wrong_address_is_dropped_and_counted, 2)
{
	struct stp_packet packet;
	struct tap *tap;
	struct message write = stall_write(&tap);
	struct sim_frame *frame = sim_frame_copy(tap_find(tap, STP_OP_DATA, &packet));

	frame->from = sim_node_create(&frame->from->config);
	forge(frame, &packet);
	assert_int_equal(COUNTER(frame->to, RX_WRONG_SOURCE), 1);
	expect_still_stalled(&write, tap);
}

SIM_TEST(data_past_the_end_of_its_transfer_is_dropped, 2)
{
	struct stp_packet packet;
	struct tap *tap;
	struct message write = stall_write(&tap);
	const struct sim_frame *frame = tap_find(tap, STP_OP_DATA, &packet);

	packet.offset = LONG_MESSAGE - packet.length + 1;
	forge(frame, &packet);
	assert_int_equal(COUNTER(frame->to, RX_UNEXPECTED), 1);
	expect_still_stalled(&write, tap);
}

static u8 known_opcode(void)
{
	u8 opcode;

	do
		opcode = sim_random();
	while (!stp_opcodes[opcode].traits);
	return opcode;
}

static void mutate(struct sim_frame *frame)
{
	u8 *byte = frame->data + sim_below(stp_min(frame->size, STP_MAX_HEADERS + 32));

	switch (sim_below(6)) {
	case 0:
		frame->data[0] = known_opcode();
		break;
	case 1:
		frame->size = 1 + sim_below(frame->size);
		break;
	case 2:
		*byte ^= 1 << sim_below(8);
		break;
	case 3:
		*byte += SIM_PICK(1, 2, 0xff);
		break;
	case 4:
		memset(byte, SIM_PICK(0, 0xff), stp_min(4, frame->data + frame->size - byte));
		break;
	default:
		sim_random_bytes(byte, frame->data + frame->size - byte);
	}
}

/* A mutant has a right ICRC, and arrives before its original or in its place. */
static bool add_mutants(void *context, const struct sim_frame *frame,
			const struct stp_packet *packet)
{
	u32 *left = context;
	struct sim_frame *mutant;

	if (!*left || !sim_chance((is_data(packet) ? 3 : 20) * PERCENT))
		return true;
	--*left;
	mutant = sim_frame_copy(frame);
	for (u32 i = SIM_PICK(1, 1, 1, 3); i; i--)
		mutate(mutant);
	sim_frame_seal(mutant);
	sim_deliver(mutant);
	return sim_below(2);
}

static void expect_all_ended(struct sim_queue *queue)
{
	while (queue->completed != queue->posted)
		sim_wait(queue);
}

static void flush_and_expect_all_ended(struct pair pair)
{
	sim_set_state(pair.client, STP_QP_ERR);
	sim_set_state(pair.server, STP_QP_ERR);
	expect_all_ended(&pair.client->send);
	expect_all_ended(&pair.client->receive);
	expect_all_ended(&pair.server->send);
	expect_all_ended(&pair.server->receive);
	pair_expect_quiet(pair);
}

/* The host checks each access to memory, and a leak or a busy loop fails the run too. */
SIM_TEST(mutated_packets_break_nothing_but_the_connection, 1000)
{
	struct sim_config config = config_of_any_mode();
	u32 mutants = SIM_PICK(3, 30, 300);
	struct pair pair;

	config.path.loss = SIM_PICK(0, 3) * PERCENT;
	config.threshold = 4 * KIB;
	pair = pair_create(&config);
	sim_watch(add_mutants, &mutants);
	pair_connect(pair);
	for (u32 i = 0; i < NUM_MESSAGES; i++) {
		u8 opcode = SIM_PICK(STP_WR_SEND, STP_WR_WRITE, STP_WR_READ, STP_WR_FETCH_ADD);
		u32 length = opcode == STP_WR_FETCH_ADD ? 8 : sim_below(SIM_PICK(4, 60) * KIB);

		message_start(i % 3 ? pair : pair_reversed(pair), opcode, length);
	}
	sim_run_for(STP_SEC);
	flush_and_expect_all_ended(pair);
}

SIM_TEST(mutated_packets_keep_long_transfers_inside_their_windows, 150)
{
	struct sim_config config = config_of_scheduled_mode();
	struct pair pair = pair_open(&config);
	u32 mutants = SIM_PICK(3, 30, 300);

	sim_watch(add_mutants, &mutants);
	for (u32 i = 0; i < 4; i++)
		long_start(i % 2 ? pair : pair_reversed(pair), sim_below(SIM_PICK(4, 600) * KIB),
			   STP_MIN_LONG_WINDOW, SIM_PICK(0, 30 * STP_USEC));
	sim_run_for(STP_SEC);
	flush_and_expect_all_ended(pair);
}

/* It names the QP and comes from the peer's address, but knows no sequence number or cookie. */
static void send_noise(const struct sim_endpoint *from, const struct sim_endpoint *to)
{
	struct sim_frame *frame = sim_frame_create(from->node, to->node, sim_below(120));

	sim_random_bytes(frame->data, frame->size);
	if (frame->size > STP_BTH_SIZE) {
		frame->data[0] = known_opcode();
		frame->data[1] &= 0xf0;
		stp_put_be(frame->data + 2, 2, STP_DEFAULT_PKEY);
		stp_put_be(frame->data + 4, 4, to->qp->qpn);
		frame->data[STP_BTH_SIZE] = STP_WIRE_VERSION;
	}
	if (frame->size > STP_BTH_SIZE + 1)
		frame->data[STP_BTH_SIZE + 1] %= STP_NUM_STREAMS;
	sim_frame_seal(frame);
	sim_deliver(frame);
}

SIM_TEST(random_packets_do_not_disturb_a_transfer, NUM_MODES *NUM_OPERATIONS * 2)
{
	struct sim_config config = config_of_any_mode();
	struct pair pair = pair_open(&config);
	struct message message = message_start(pair, any_operation(), LONG_MESSAGE);

	for (u32 i = 0; i < 300; i++) {
		send_noise(pair.client, pair.server);
		send_noise(pair.server, pair.client);
		sim_run_for(STP_USEC);
	}
	message_finish(&message);
	pair_expect_quiet(pair);
	assert_true(COUNTER(pair.server->node, RX_MALFORMED) > 0);
}
