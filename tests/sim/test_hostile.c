// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Packets that no correct peer would send. */
#include <string.h>

#include "lib/long.h"
#include "lib/pair.h"
#include "lib/tap.h"

#define LONG_MESSAGE (100 * KIB)
#define NUM_MESSAGES 12

/* A WRITE whose sender has stopped, and which lacks only its first datagram. */
struct stall {
	struct message write;
	struct sim_frame *first;	 /* a copy of that datagram */
	struct stp_stream_header header; /* its header */
};

static struct stall stall_write(void)
{
	struct sim_config config = sim_default_config();
	struct stp_packet packet;
	struct stall stall;
	struct tap *tap;

	config.predicts = sim_variant(2);
	stall.write = message_start(pair_open(&config), STP_WR_WRITE, LONG_MESSAGE);
	tap = tap_open();
	tap->keeps = true;
	tap_make_hole(tap, stall.write.pair.client, 0, 1);
	SIM_AWAIT(tap->num_kept);
	stall.write.source->node->is_stopped = true;
	sim_run_for(STP_MSEC);
	stall.first = sim_frame_copy(tap_find(tap, STP_OP_STREAM, &packet));
	assert_true(sim_frame_header(stall.first, &stall.header));
	return stall;
}

static void expect_drop(const struct stall *stall, enum stp_counter reason)
{
	const struct message *write = &stall->write;

	stp_stream_header_build(&stall->header, stall->first->data);
	sim_frame_seal(stall->first);
	sim_deliver(stall->first);
	sim_run_for(STP_MSEC);
	assert_int_equal(write->destination->node->counters.value[reason], 1);
	assert_int_equal(write->destination->writes, 0);
	sim_node_continue(write->source->node);
	message_finish(write);
	pair_expect_quiet(write->pair);
	assert_int_equal(COUNTER(write->source->node, SCHEDULED_CONNECTIONS), 1);
}

SIM_TEST(a_wrong_connection_is_dropped_and_counted, 2 * 8)
{
	struct stall stall = stall_write();

	stall.header.connection ^= 1U << sim_below(32);
	expect_drop(&stall, STP_CTR_RX_BAD_COOKIE);
}

SIM_TEST(a_right_datagram_from_a_wrong_address_is_dropped_and_counted, 2)
{
	struct stall stall = stall_write();

	stall.first->from = sim_node_create(&stall.first->from->config);
	expect_drop(&stall, STP_CTR_RX_BAD_COOKIE);
}

SIM_TEST(a_datagram_that_tells_of_impossible_bytes_is_dropped_and_counted, 2 * 2)
{
	struct stall stall = stall_write();

	if (sim_variant(2))
		stall.header.offset += INT32_MAX;
	else
		stall.header.arrived++;
	expect_drop(&stall, STP_CTR_RX_UNEXPECTED);
}

SIM_TEST(a_buffer_is_not_read_once_its_request_has_completed, 4)
{
	struct sim_config config = sim_default_config();
	struct pair pair = pair_open(&config);
	const struct stp_requester *requester = &pair.client->qp->requester;
	struct stp_packet ack = { .traits = stp_opcodes[STP_OP_ACK].traits,
				  .opcode = STP_OP_ACK,
				  .dest_qpn = pair.client->qp->qpn,
				  .syndrome = STP_SYNDROME_ACK };
	struct message write;
	struct tap *tap;

	message_move(pair, STP_WR_WRITE, 10 * LONG_MESSAGE);
	tap = tap_open();
	tap->drop_next[STP_OP_STREAM] = FOR_EVER;
	write = message_start(pair, STP_WR_WRITE, config.threshold);
	sim_run_for(STP_MSEC);
	ack.psn = requester->end_psn - 1;
	sim_deliver(sim_frame_of(pair.server->node, pair.client->node, &ack));
	expect_status(&pair.client->send, SUCCESS);
	tap->drop_next[STP_OP_STREAM] = 0;
	sim_run_for(STP_SEC);
	assert_true(COUNTER(pair.client->node, REPAIRED_BYTES) > 0);
	assert_int_equal(write.destination->writes, 0);
}

static u8 known_opcode(void)
{
	u8 opcode;

	if (sim_chance(10 * PERCENT))
		return STP_OP_STREAM;
	do
		opcode = sim_random();
	while (!stp_opcodes[opcode].traits);
	return opcode;
}

static void mutate(struct sim_frame *frame)
{
	u8 *byte = frame->data + sim_below(stp_min(frame->size, STP_RUN_HEAD / 2));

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

/* A mutant has a right CRC, and arrives before its original or in its place. */
static bool add_mutants(void *context, const struct sim_frame *frame,
			const struct stp_packet *packet)
{
	u32 *left = context;
	struct sim_frame *mutant;

	if (!*left || !sim_chance((packet->length > KIB ? 3 : 20) * PERCENT))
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
		if (frame->data[0] == STP_OP_STREAM)
			stp_put_be(frame->data + 4, 4,
				   to->node->block << STP_QPN_BLOCK_SHIFT | from->node->block);
	}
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
