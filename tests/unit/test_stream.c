// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An agreed peer, given datagrams in shapes and orders that a simulated network seldom makes. */
#include <string.h>

#include "tests/sim/lib/pair.h"

#define DATAGRAM 600

/* Delivers the next datagram that the server expects. `flags` may ask for a report or a check. */
static void deliver_stretch(struct pair pair, u8 flags, u32 skipped, const u8 *bytes, u32 length)
{
	const struct stp_peer *peer = sim_peer_of(pair.server);
	struct stp_stream_header header = {
		.dest_block = peer->key.source_block,
		.source_block = peer->key.dest_block,
		.number = peer->rx.highest_number,
		.connection = peer->connection,
		.offset = peer->rx.arrived + skipped,
		.flags = flags,
	};
	u32 start = stp_stream_header_size(&header);
	struct sim_frame *frame = sim_frame_create(pair.client->node, pair.server->node,
						   start + length + STP_STREAM_CRC_SIZE);

	stp_stream_header_build(&header, frame->data);
	header.word =
		stp_stream_header_crc(frame->data, start, bytes, stp_frame_header_size(bytes));
	stp_stream_header_build(&header, frame->data);
	memcpy(frame->data + start, bytes, length);
	sim_frame_seal(frame);
	sim_deliver(frame);
}

static struct stp_packet send_only(struct pair pair, u8 transport, const struct sim_buffer *payload)
{
	const u8 opcode = transport | STP_OP_SEND_ONLY;

	return (struct stp_packet){ .traits = stp_opcodes[opcode].traits,
				    .opcode = opcode,
				    .dest_qpn = pair.server->qp->qpn,
				    .psn = pair.server->qp->responder.expected_psn,
				    .length = payload->length,
				    .bytes = payload->bytes };
}

#define FRAME_HEADERS (STP_FRAME_PREFIX_SIZE + STP_BTH_SIZE)

static const u8 *frame_of(struct stp_packet packet, u8 mark)
{
	u8 *frame = sim_object(FRAME_HEADERS + packet.length, NULL);

	stp_put_be(frame, 2, packet.length);
	stp_packet_build(&packet, frame + STP_FRAME_PREFIX_SIZE);
	frame[STP_FRAME_AT_MARK] = mark;
	memcpy(frame + FRAME_HEADERS, packet.bytes, packet.length);
	return frame;
}

/* The client's engine rests, as it would not know of the bytes that are sent in its name. */
static struct pair open_server(enum stp_qp_type type)
{
	struct sim_config config = sim_default_config();
	struct pair pair;

	config.predicts = true;
	config.data_crc = true;
	pair.client = sim_endpoint_of_type(sim_node_create(&config), type);
	pair.server = sim_endpoint_of_type(sim_node_create(&config), type);
	pair_connect(pair);
	pair.client->node->is_dead = true;
	return pair;
}

static void expect_message(struct pair pair, const struct sim_buffer *receive,
			   const struct sim_buffer *source)
{
	struct stp_cqe cqe = sim_wait(&pair.server->receive);

	assert_int_equal(cqe.status, STP_WC_SUCCESS);
	assert_int_equal(cqe.length, source->length);
	assert_same_bytes(receive->bytes, source->bytes, source->length);
}

/* Receive offload may join two runs, and the report of the second then lands as if it were payload.
 */
SIM_TEST(a_report_in_the_middle_of_a_predicted_run_is_read, 1)
{
	const u32 count = 16, whole = DATAGRAM - STP_STREAM_OVERHEAD;
	const u32 size = count * whole - STP_STREAM_WORD_SIZE - STP_REPORT_SIZE;
	struct pair pair = open_server(STP_QP_RC);
	struct sim_node *node = pair.server->node;
	struct sim_buffer *source = sim_buffer_create(pair.client->node, size - FRAME_HEADERS);
	struct sim_buffer *receive = sim_buffer_create(node, source->length);
	const u8 *frame = frame_of(send_only(pair, STP_WIRE_RC, source), STP_FRAME_LONG);

	sim_post_receive(pair.server, receive);
	sim_run_for(STP_MSEC);
	node->peers.predictions = 1;
	for (u32 i = 0, done = 0; i < count; i++) {
		u8 flags = !i ? STP_STREAM_CHECKED : i == 4 ? STP_STREAM_CLEAR_TO_SEND : 0;
		u32 length = whole - (!i ? STP_STREAM_WORD_SIZE : i == 4 ? STP_REPORT_SIZE : 0);

		deliver_stretch(pair, flags, done, frame + done, length);
		done += length;
	}
	sim_run_for(STP_MSEC);
	assert_int_equal(COUNTER(node, RX_MALFORMED), 0);
	assert_true(COUNTER(node, PLACED_BYTES) > 0);
	expect_message(pair, receive, source);
}

/* It was sent before the ends agreed, and takes the receive in which the frame has begun to land.
 */
SIM_TEST(a_late_plain_packet_never_mixes_with_a_frame, 1)
{
	const u32 cut = 500;
	struct pair pair = open_server(STP_QP_UC);
	struct sim_node *client = pair.client->node, *server = pair.server->node;
	struct sim_buffer *late = sim_buffer_create(client, KIB);
	struct sim_buffer *framed = sim_buffer_create(client, KIB);
	struct sim_buffer *first = sim_buffer_create(server, KIB);
	struct sim_buffer *second = sim_buffer_create(server, KIB);
	struct stp_packet packet = send_only(pair, STP_WIRE_UC, late);
	const u8 *frame = frame_of(send_only(pair, STP_WIRE_UC, framed), STP_FRAME_SHORT);
	struct stp_cqe cqe;

	sim_post_receive(pair.server, first);
	sim_post_receive(pair.server, second);
	deliver_stretch(pair, 0, 0, frame, cut);
	sim_run_for(STP_MSEC);
	sim_deliver(sim_frame_of(client, server, &packet));
	expect_message(pair, first, late);
	deliver_stretch(pair, 0, 0, frame + cut, FRAME_HEADERS + KIB - cut);
	sim_run_for(STP_MSEC);
	assert_false(sim_poll(&pair.server->receive, &cqe));

	deliver_stretch(pair, 0, 0, frame, FRAME_HEADERS + KIB);
	expect_message(pair, second, framed);
}

SIM_TEST(a_frame_with_an_unknown_mark_is_dropped_and_counted, 1)
{
	struct pair pair = open_server(STP_QP_RC);
	struct sim_buffer *source = sim_buffer_create(pair.client->node, 8);
	struct stp_packet packet = send_only(pair, STP_WIRE_RC, source);

	deliver_stretch(pair, 0, 0, frame_of(packet, STP_FRAME_SPOILED + 1), FRAME_HEADERS + 8);
	sim_run_for(STP_MSEC);
	assert_int_equal(COUNTER(pair.server->node, RX_MALFORMED), 1);
	assert_int_equal(COUNTER(pair.server->node, OUT_OF_BUFFER), 0);
}

/* Pieces that are just long enough to be gathered take turns with pieces that are copied. */
SIM_TEST(a_run_of_many_short_pieces_fits_its_spans, 1)
{
	static const u8 bytes[256];
	const u32 count = 15;
	struct sim_config config = sim_default_config();
	struct stp_span spans[STP_MAX_SGE];
	struct stp_packet packet = { .opcode = STP_OP_SEND_ONLY,
				     .form = STP_PAYLOAD_REFERENCE,
				     .spans = spans,
				     .num_spans = STP_MAX_SGE };
	const struct stp_qp *qp;
	struct pair pair;

	config.mtu = 9000;
	config.data_crc = true;
	pair = pair_open(&config);
	message_move(pair, STP_WR_WRITE, 4 * MIB);
	qp = pair.client->qp;
	for (u32 i = 0; i < STP_MAX_SGE; packet.length += spans[i++].length)
		spans[i] =
			(struct stp_span){ (uintptr_t)bytes, .length = i % 2 ? 1 : sizeof(bytes) };
	sim_run_for(STP_MSEC);
	sim_enter(pair.client->node);
	for (u32 i = 0; i < count; i++) {
		assert_true(qp->route.link->ops->room(qp->route.link).packets);
		qp->route.link->ops->send(&qp->route, qp, &packet, 1);
	}
	SIM_AWAIT(COUNTER(pair.server->node, RX_UNKNOWN_QP) == count);
	assert_int_equal(COUNTER(pair.client->node, REPAIRED_BYTES), 0);
}

SIM_TEST(acks_for_a_peer_that_never_reports_stop_piling_up, 1)
{
	struct pair pair = open_server(STP_QP_RC);
	struct stp_packet repeated =
		send_only(pair, STP_WIRE_RC, sim_buffer_create(pair.client->node, 8));
	const u8 *frame;

	repeated.psn--;
	frame = frame_of(repeated, STP_FRAME_SHORT);
	for (u32 i = 0; i < 25000; i++) {
		deliver_stretch(pair, 0, 0, frame, FRAME_HEADERS + repeated.length);
		sim_run_for(10 * STP_USEC);
	}
	assert_int_equal(COUNTER(pair.server->node, DUPLICATE_REQUEST), 25000);
	assert_in_range(sim_peer_of(pair.server)->tx.stream.end, 256 * KIB, 384 * KIB);
}
