// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A node's receiving side, which treats the engine as libstp/user/udp/receiver.c does. */
#include <string.h>

#include "host.h"
#include "libstp/engine/wire/hello.h"
#include "libstp/engine/scheduled/scheduled.h"
#include "node.h"
#include "trace.h"

struct datagram {
	struct stp_origin origin;
	struct sim_frame *frames[STP_BURST_PACKETS];
	struct stp_packet packets[STP_BURST_PACKETS];
	u32 num_frames, num_packets;
	u32 size;
};

static u32 charge(const struct sim_frame *frame)
{
	return frame->size + STP_PACKET_OVERHEAD;
}

void sim_deliver(struct sim_frame *frame)
{
	struct sim_node *node = frame->to;

	if (node->is_dead || node->socket_bytes + charge(frame) > 2ULL * node->config.budget) {
		COUNTER(node, RX_SOCKET_DROPS)++;
		sim_frame_free(frame);
		return;
	}
	if (stp_list_empty(&node->socket))
		node->reader_free_at = stp_max(node->reader_free_at,
					       sim_now() + sim_below(node->config.latency + 1));
	node->socket_bytes += charge(frame);
	stp_list_append(&node->socket, &frame->in_socket);
	sim_schedule(&node->wake, node->reader_free_at);
}

static bool may_merge(const struct datagram *datagram, const struct sim_frame *frame)
{
	const struct sim_frame *first = datagram->frames[0];

	return frame->from == first->from && frame->size <= first->size &&
	       datagram->size == datagram->num_frames * first->size &&
	       datagram->num_frames < STP_BURST_PACKETS &&
	       datagram->size + frame->size <= STP_BURST_BYTES;
}

static void dequeue(struct sim_node *node, struct datagram *datagram)
{
	struct sim_frame *frame = stp_container_of(node->socket.next, struct sim_frame, in_socket);

	datagram->origin =
		(struct stp_origin){ .source = frame->from->gid, .destination = node->gid };
	datagram->num_frames = 0;
	datagram->num_packets = 0;
	datagram->size = 0;
	do {
		stp_list_remove(&frame->in_socket);
		node->socket_bytes -= charge(frame);
		datagram->frames[datagram->num_frames++] = frame;
		datagram->size += frame->size;
		frame = stp_list_first(&node->socket, struct sim_frame, in_socket);
	} while (frame && may_merge(datagram, frame));
}

static void decode(struct sim_node *node, struct datagram *datagram, const struct sim_frame *frame)
{
	struct stp_packet *packet = &datagram->packets[datagram->num_packets];
	struct stp_flow flow = sim_frame_flow(frame);
	u32 qpn;

	sim_trace("take", frame);
	/* What the parser does not set must not matter. */
	sim_random_bytes(packet, sizeof(*packet));
	packet->origin = &datagram->origin;
	if (!stp_packet_parse(packet, frame->data, frame->size, STP_FRAMING_UDP))
		COUNTER(node, RX_MALFORMED)++;
	else if (!(packet->traits & STP_LACKS_ICRC) &&
		 !stp_icrc_check_exact(&flow, 0, frame->data, frame->size))
		COUNTER(node, RX_BAD_ICRC)++;
	else if (stp_hello_destination(packet, &qpn))
		stp_engine_receive_hello(&node->engine, packet->origin, packet->bytes);
	else
		datagram->num_packets++;
}

static bool continues(const struct stp_packet *packet, const struct stp_packet *first, u32 offset)
{
	return packet->opcode == first->opcode && packet->dest_qpn == first->dest_qpn &&
	       packet->cookie == first->cookie && packet->stream == first->stream &&
	       packet->offset == ((first->offset + offset) & STP_48_BITS);
}

static void scatter(const struct stp_span *spans, u32 count, const u8 *bytes)
{
	for (u32 i = 0; i < count; bytes += spans[i++].length)
		memcpy(sim_span_bytes(&spans[i]), bytes, spans[i].length);
}

static void receive_in_place(struct sim_node *node, struct datagram *datagram)
{
	static u8 landing[STP_BURST_BYTES];
	const struct stp_packet *first = datagram->packets;
	struct stp_span spans[STP_MAX_SGE];
	u32 wanted = stp_min(datagram->size + sim_below(4 * KIB), sizeof(landing));
	u32 count = stp_engine_predict(&node->engine, first, wanted, spans), room = 0, filled = 0;

	for (u32 i = 0; i < count; room += spans[i++].length)
		if (!sim_span_bytes(&spans[i]))
			return;
	assert_true(room <= wanted);
	for (u32 i = 0; i < datagram->num_packets; i++) {
		struct stp_packet *packet = &datagram->packets[i];

		if (!continues(packet, first, filled) || !packet->length ||
		    packet->length > room - filled)
			break;
		memcpy(landing + filled, packet->bytes, packet->length);
		filled += packet->length;
		packet->form = STP_PAYLOAD_PLACED;
		packet->bytes = NULL;
	}
	sim_random_bytes(landing + filled, room - filled);
	scatter(spans, count, landing);
}

void sim_read_socket(struct sim_node *node)
{
	static struct datagram datagram;

	dequeue(node, &datagram);
	node->reader_free_at = sim_now() + sim_duration(datagram.size, node->config.drain_rate);
	for (u32 i = 0; i < datagram.num_frames; i++)
		decode(node, &datagram, datagram.frames[i]);
	if (node->config.predicts && datagram.num_packets && stp_engine_expects_data(&node->engine))
		receive_in_place(node, &datagram);
	stp_engine_receive(&node->engine, datagram.packets, datagram.num_packets);
	for (u32 i = 0; i < datagram.num_frames; i++)
		sim_frame_free(datagram.frames[i]);
}
