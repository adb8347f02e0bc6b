// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Wire version 2 into a live peer that has agreed: datagrams, reports, frames and Hellos. Each
 * starts from what the receiver expects next and has right CRCs, so the input's changes get deep.
 */
#include <string.h>

#include "lib/network.h"
#include "tests/sim/lib/endpoint.h"

#define MOST_FRAMES 4
#define MOST_RANGES 6

/* The headers of the latest frame to have begun a datagram of each node. */
static struct model {
	const struct sim_node *sender;
	struct stp_packet packet;
} models[NUM_SIDES];

static struct model *model_of(const struct sim_node *sender)
{
	struct model *model = &models[models->sender && models->sender != sender];

	model->sender = sender;
	return model;
}

static void see(const struct sim_frame *frame)
{
	struct stp_packet stretch, packet = { 0 };
	const u8 *bytes;

	if (!sim_frame_parse(frame, &stretch) || stretch.opcode != STP_OP_STREAM ||
	    stretch.length < STP_FRAME_LEAD)
		return;
	bytes = stretch.bytes;
	if (stp_frame_header_size(bytes) && stp_frame_header_size(bytes) <= stretch.length &&
	    stp_packet_parse(&packet, bytes + STP_FRAME_PREFIX_SIZE,
			     stp_frame_header_size(bytes) - STP_FRAME_PREFIX_SIZE,
			     STP_FRAMING_BARE) &&
	    packet.pkey == STP_DEFAULT_PKEY && !(packet.traits & STP_IS_FOR_LINK))
		model_of(frame->from)->packet = packet;
}

static void deliver(struct input *input, struct sim_frame *frame)
{
	struct stp_stream_header header;

	input_spoil(input, frame->data, stp_min(frame->size, 128));
	if (sim_frame_header(frame, &header) && header.flags & STP_STREAM_CHECKED) {
		u32 size = stp_stream_header_size(&header);
		const u8 *first = frame->data + size;

		if (size + STP_MAX_FRAME_HEADERS <= frame->size)
			stp_put_be(frame->data + size - STP_STREAM_WORD_SIZE, STP_STREAM_WORD_SIZE,
				   stp_stream_header_crc(frame->data, size, first,
							 stp_frame_header_size(first)));
	}
	sim_frame_seal(frame);
	sim_deliver(frame);
}

static s32 input_nudge(struct input *input)
{
	u32 choice = input_below(input, 4);

	return choice < 2 ? 0 : (s32)input_size(input, 17) * (choice & 1 ? -1 : 1);
}

static void invent_report(struct input *input, const struct stp_peer_tx *tx,
			  struct stp_stream_report *report)
{
	static u8 ranges[MOST_RANGES * STP_RANGE_SIZE];
	u32 edge = 0;

	*report = (struct stp_stream_report){
		.highest_number = tx->next_number - 1 - input_size(input, 6),
		.serial = tx->report_serial + 1,
		.padded_number = tx->mtu.probe_number,
		.ranges = ranges,
	};
	report->window = input_size(input, 32);
	report->num_ranges = input_below(input, MOST_RANGES + 1);
	for (size_t i = 0; i < 2UL * report->num_ranges; i++)
		stp_put_be(ranges + 4 * i, 4, edge += 1 + input_size(input, 14));
}

/* Returns the frame's size. Its payload is whatever `bytes` holds. */
static u32 invent_frame(struct input *input, const struct sim_frame *like, u8 *bytes)
{
	struct stp_packet packet = model_of(like->from)->packet;
	const struct stp_qp *qp = stp_engine_find_qp(&like->to->engine, packet.dest_qpn);
	u8 opcode = input_number(input, 1);

	if (opcode && stp_opcodes[opcode].traits)
		packet.opcode = opcode;
	packet.traits = stp_opcodes[packet.opcode].traits;
	if (qp)
		packet.psn = packet.traits & STP_IS_RESPONSE ? qp->requester.oldest_psn
							     : qp->responder.expected_psn;
	packet.length = packet.traits & STP_HAS_PAYLOAD ? input_size(input, 16) : 0;
	if (input_below(input, 2))
		packet.message_length = packet.length;
	stp_put_be(bytes, STP_FRAME_PREFIX_SIZE, packet.length << 16);
	stp_packet_build(&packet, bytes + STP_FRAME_PREFIX_SIZE);
	bytes[STP_FRAME_AT_MARK] = input_below(input, STP_FRAME_SPOILED + 2);
	input_spoil(input, bytes, stp_frame_header_size(bytes));
	return STP_FRAME_PREFIX_SIZE + stp_packet_header_size(&packet) + packet.length;
}

/* Datagrams of one size, which the receiver takes as one run. The input changes one of them. */
static void send_run(struct input *input, const struct sim_frame *like,
		     struct stp_stream_header header, const u8 *bytes, u32 length)
{
	u32 size =
		stp_stream_header_size(&header) + STP_STREAM_CRC_SIZE + 1 + input_size(input, 14);
	u32 changed = input_below(input, 8), count = 0;

	do {
		u32 start = stp_stream_header_size(&header);
		u32 part = stp_min(size - start - STP_STREAM_CRC_SIZE, length);
		struct sim_frame *frame =
			sim_frame_create(like->from, like->to, start + part + STP_STREAM_CRC_SIZE);

		stp_stream_header_build(&header, frame->data);
		memcpy(frame->data + start, bytes, part);
		deliver(count == changed ? input : &(struct input){ 0 }, frame);
		header.flags &= STP_STREAM_REQUEST_TO_SEND | STP_STREAM_ACK_REQUEST;
		header.number++;
		header.offset += part;
		bytes += part;
		length -= part;
	} while (length && ++count < STP_BURST_PACKETS);
}

static void invent_run(struct input *input, const struct sim_frame *like,
		       const struct stp_peer *peer, struct stp_stream_header header)
{
	static u8 bytes[MOST_FRAMES * (STP_MAX_FRAME_HEADERS + UINT16_MAX)];
	u32 length = 0;

	header.flags = input_number(input, 1) & ~STP_STREAM_RESERVED;
	header.connection = peer->connection;
	header.number = peer->rx.highest_number + 1 + input_nudge(input);
	header.offset = peer->rx.arrived + input_nudge(input);
	header.arrived = stp_min(peer->tx.arrived + input_size(input, 17), peer->tx.sent);
	header.word = header.flags & STP_STREAM_VOID ? input_size(input, 17) : 0;
	if (header.flags & STP_STREAM_CLEAR_TO_SEND)
		invent_report(input, &peer->tx, &header.report);
	for (u32 frames = input_below(input, MOST_FRAMES + 1); frames; frames--)
		length += invent_frame(input, like, bytes + length);
	send_run(input, like, header, bytes, stp_excess(length, input_size(input, 16)));
	memset(bytes, 0, length);
}

static void invent_hello(struct input *input, const struct sim_frame *like,
			 const struct stp_peer *peer)
{
	const struct stp_handshake *h = &peer->handshake;
	u32 choices = input_number(input, 1);
	struct stp_hello hello = {
		.flags = input_number(input, 1),
		.source_qpn = h->dest_qpn,
		.dest_qpn = h->source_qpn,
		.cookie = h->peer_cookie + (choices & 1),
		.echo = choices & 2 ? h->cookie : peer->connection,
	};
	u8 mad[STP_MAD_SIZE];
	struct stp_packet packet = {
		.opcode = choices & 4 ? STP_OP_HELLO : STP_WIRE_UD | STP_OP_SEND_ONLY,
		.dest_qpn = choices & 4 ? hello.dest_qpn : STP_GSI_QPN,
		.length = choices & 4 ? STP_HELLO_SIZE : STP_MAD_SIZE,
		.bytes = mad,
		.qkey = STP_GSI_QKEY,
	};

	packet.traits = stp_opcodes[packet.opcode].traits;
	hello.credit = input_size(input, 32);
	hello.max_datagram = STP_MIN_STREAM_DATAGRAM - 1 + input_size(input, 16);
	stp_hello_build(&hello, mad);
	deliver(input, sim_frame_of(like->from, like->to, &packet));
}

static const struct stp_peer *receiver_of(const struct sim_frame *frame,
					  struct stp_stream_header *header)
{
	struct stp_peer_key key = { .source = frame->to->gid, .destination = frame->from->gid };

	if (!sim_frame_header(frame, header))
		return NULL;
	key.source_block = header->dest_block;
	key.dest_block = header->source_block;
	return stp_peer_find(&frame->to->peers, &key);
}

static void forge(struct input *input, const struct sim_frame *like)
{
	u32 method = input_below(input, 6);
	struct stp_stream_header header;
	const struct stp_peer *peer = receiver_of(like, &header);

	if (method == 1)
		deliver(input, network_resize(input, like));
	else if (!method || !peer)
		deliver(input, sim_frame_copy(like));
	else if (method == 2)
		invent_hello(input, like, peer);
	else
		invent_run(input, like, peer, header);
}

void fuzz_prepare(void)
{
}

void fuzz_one(struct input *input)
{
	struct sim_config config = network_config(input);
	u32 choices = input_number(input, 1);

	config.predicts = !(choices & 1);
	config.data_crc = choices & 2;
	config.path.mtu = choices & 4 ? 1100 : 0;
	memset(models, 0, sizeof(models));
	network_run(input, (struct sim_config[NUM_SIDES]){ config, config }, see, forge);
}
