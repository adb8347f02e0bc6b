// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network.h"

#include <stdlib.h>
#include <string.h>

#include "libstp/engine/extensions/debug/taps.h"
#include "host.h"
#include "node.h"
#include "trace.h"

#define MAX_NODES	  4096
#define ETHERNET_OVERHEAD 38 /* header, checksum, preamble and gap */
#define SOURCE_PORT	  0xc000
#define ECN_MASK	  3

static struct {
	struct sim_node *nodes[MAX_NODES];
	u32 num_nodes;
	struct stp_list frames;
	sim_watcher *watcher;
	void *context;
} network;

void sim_network_begin(void)
{
	network.num_nodes = 0;
	stp_list_init(&network.frames);
	sim_watch(NULL, NULL);
}

void sim_network_end(void)
{
	struct sim_frame *frame, *next;

	stp_list_for_each_safe(frame, next, &network.frames, in_world)
		free(frame);
	stp_list_init(&network.frames);
}

/* An address ends in its node's index. */
void sim_network_join(struct sim_node *node)
{
	static const struct stp_gid ipv4 = { { [10] = 0xff, [11] = 0xff, [12] = 10 } };
	static const struct stp_gid ipv6 = { { 0xfd } };

	assert_true(network.num_nodes < MAX_NODES);
	node->gid = node->config.ipv6 ? ipv6 : ipv4;
	stp_put_be(node->gid.raw + 14, 2, network.num_nodes);
	network.nodes[network.num_nodes++] = node;
}

void sim_network_replace(const struct sim_node *old, struct sim_node *node)
{
	node->gid = old->gid;
	network.nodes[stp_get_be(old->gid.raw + 14, 2)] = node;
}

struct sim_node *sim_network_find(const struct stp_gid *gid)
{
	u32 index = stp_get_be(gid->raw + 14, 2);

	return index < network.num_nodes ? network.nodes[index] : NULL;
}

void sim_watch(sim_watcher *watcher, void *context)
{
	network.watcher = watcher;
	network.context = context;
}

struct sim_frame *sim_frame_create(struct sim_node *from, struct sim_node *to, u32 size)
{
	struct sim_frame *frame = sim_calloc(sizeof(*frame) + size);

	frame->from = from;
	frame->to = to;
	frame->size = size;
	stp_list_append(&network.frames, &frame->in_world);
	return frame;
}

struct sim_frame *sim_frame_copy(const struct sim_frame *frame)
{
	struct sim_frame *copy = sim_frame_create(frame->from, frame->to, frame->size);

	copy->traffic_class = frame->traffic_class;
	memcpy(copy->data, frame->data, frame->size);
	return copy;
}

void sim_frame_free(struct sim_frame *frame)
{
	stp_list_remove(&frame->in_world);
	free(frame);
}

struct stp_flow sim_frame_flow(const struct sim_frame *frame)
{
	return (struct stp_flow){ .source = frame->from->gid,
				  .destination = frame->to->gid,
				  .source_port = SOURCE_PORT,
				  .destination_port = STP_ROCE_PORT,
				  .traffic_class = frame->traffic_class };
}

bool sim_frame_header(const struct sim_frame *frame, struct stp_stream_header *header)
{
	return stp_stream_header_parse(header, frame->data,
				       stp_excess(frame->size, STP_STREAM_CRC_SIZE));
}

bool sim_frame_hello(const struct sim_frame *frame, struct stp_hello *hello)
{
	struct stp_packet packet;

	if (!sim_frame_parse(frame, &packet))
		return false;
	if (packet.opcode == STP_OP_HELLO)
		return packet.length >= STP_HELLO_SIZE && stp_hello_parse(hello, packet.bytes);
	return packet.opcode != STP_OP_STREAM && packet.dest_qpn == STP_GSI_QPN &&
	       stp_hello_parse_mad(hello, &packet);
}

bool sim_frame_parse(const struct sim_frame *frame, struct stp_packet *packet)
{
	struct stp_stream_header header;
	u32 start;

	if (!sim_frame_header(frame, &header))
		return stp_packet_parse(packet, frame->data, frame->size, STP_FRAMING_UDP);
	start = stp_stream_header_size(&header);
	*packet = (struct stp_packet){ .opcode = STP_OP_STREAM, .bytes = frame->data + start };
	if (!(header.flags & STP_STREAM_PADDED))
		packet->length = frame->size - start - STP_STREAM_CRC_SIZE;
	return true;
}

u32 sim_stretch_packets(const struct stp_packet *stretch,
			struct stp_packet packets[STP_BURST_PACKETS])
{
	const u8 *bytes = stretch->bytes;
	u32 count = 0, size;

	for (u32 left = stretch->length; left; left -= size, bytes += size) {
		if (count == STP_BURST_PACKETS || left < STP_FRAME_LEAD ||
		    !stp_frame_header_size(bytes))
			return 0;
		size = stp_frame_header_size(bytes) + stp_frame_payload_size(bytes);
		if (size > left ||
		    !stp_packet_parse(&packets[count++], bytes + STP_FRAME_PREFIX_SIZE,
				      size - STP_FRAME_PREFIX_SIZE, STP_FRAMING_BARE))
			return 0;
	}
	return count;
}

void sim_frame_seal(struct sim_frame *frame)
{
	struct stp_flow flow = sim_frame_flow(frame);
	u32 covered = frame->size - STP_STREAM_CRC_SIZE;

	if (frame->size < STP_BTH_SIZE + STP_ICRC_SIZE)
		return;
	if (frame->data[0] == STP_OP_STREAM)
		stp_put_be(frame->data + covered, STP_STREAM_CRC_SIZE,
			   ~stp_host_crc32c(~0U, frame->data, covered));
	else
		stp_icrc_store(&flow, 0, frame->data, frame->size);
}

/* NULL if the payload's memory is gone. */
struct sim_frame *sim_frame_of(struct sim_node *from, struct sim_node *to,
			       const struct stp_packet *packet)
{
	struct sim_frame *frame = sim_frame_create(from, to, stp_packet_size(packet));
	u32 header_size = stp_packet_build(packet, frame->data);

	if (stp_payload_copy(packet, frame->data + header_size, packet->length)) {
		sim_frame_free(frame);
		return NULL;
	}
	sim_frame_seal(frame);
	if (packet->traits & STP_IS_SPOILED) {
		struct stp_flow flow = sim_frame_flow(frame);

		stp_icrc_spoil(&flow, 0, frame->data, frame->size);
	}
	return frame;
}

u32 sim_frame_wire_size(const struct sim_frame *frame)
{
	return ETHERNET_OVERHEAD + stp_ip_udp_size(&frame->from->gid) + frame->size;
}

static void travel(struct sim_frame *frame, void (*next)(struct sim_event *), u64 until)
{
	sim_event_init(&frame->event, next);
	sim_schedule(&frame->event, until);
}

static void reach_node(struct sim_event *event)
{
	sim_deliver(stp_container_of(event, struct sim_frame, event));
}

static bool has_crc(const struct sim_frame *frame)
{
	return stp_get_be(frame->data + frame->size - STP_STREAM_CRC_SIZE, STP_STREAM_CRC_SIZE);
}

static void corrupt(struct sim_frame *frame)
{
	u32 bit = sim_below(8);

	frame->data[sim_below(frame->size)] ^= 1 << bit;
	frame->is_damaged = true;
}

static void cross_path(struct sim_frame *frame, const struct sim_path *path, u64 arrival)
{
	if (sim_chance(path->loss) ||
	    (path->mtu && frame->size + stp_ip_udp_size(&frame->from->gid) > path->mtu)) {
		sim_frame_free(frame);
		return;
	}
	if (sim_chance(path->duplication))
		travel(sim_frame_copy(frame), reach_node, arrival + sim_below(path->lateness));
	if (sim_chance(path->reordering))
		arrival += sim_below(path->lateness);
	if (has_crc(frame) && sim_chance(path->corruption))
		corrupt(frame);
	travel(frame, reach_node, arrival);
}

static void reach_switch(struct sim_event *event)
{
	struct sim_frame *frame = stp_container_of(event, struct sim_frame, event);
	struct sim_node *to = frame->to->neighbour ? frame->to->neighbour : frame->to;
	const struct sim_path *path = &to->config.path;
	u64 start = stp_max(to->path_free_at, sim_now());

	if (start - sim_now() > sim_duration(path->queue, path->rate)) {
		to->queue_drops++;
		sim_frame_free(frame);
		return;
	}
	if (frame->traffic_class & ECN_MASK &&
	    (sim_chance(path->marking) ||
	     (path->mark_above && start - sim_now() > sim_duration(path->mark_above, path->rate))))
		frame->traffic_class |= ECN_MASK;
	to->path_free_at = start + sim_duration(sim_frame_wire_size(frame), path->rate);
	cross_path(frame, path, to->path_free_at + path->delay);
}

void sim_launch(struct sim_frame *frame)
{
	struct sim_node *from = frame->from;
	struct stp_packet packet;

	assert_true(frame->size + stp_ip_udp_size(&from->gid) <= from->config.mtu);
	assert_true(sim_frame_parse(frame, &packet));
	sim_trace("send", frame);
	from->sent_frames++;
	from->uplink_free_at = stp_max(from->uplink_free_at, sim_now()) +
			       sim_duration(sim_frame_wire_size(frame), from->config.uplink_rate);
	if (network.watcher && !network.watcher(network.context, frame, &packet))
		sim_frame_free(frame);
	else
		travel(frame, reach_switch, from->uplink_free_at);
}

static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	struct sim_node *from = stp_container_of(route->link, struct sim_node, link);

	(void)qp;
	for (u32 i = 0; i < count; i++) {
		struct sim_frame *frame =
			sim_frame_of(from, sim_network_find(&route->ends.destination), &packets[i]);

		if (!frame)
			return i;
		frame->traffic_class = route->ends.traffic_class;
		sim_launch(frame);
	}
	return count;
}

static void send_run(const struct stp_route *route, const struct stp_span *spans, u32 count,
		     u32 length, u32 segment_size)
{
	struct sim_node *from = stp_container_of(route->link, struct sim_node, link);
	struct sim_node *to = sim_network_find(&route->ends.destination);
	const struct stp_span *span = spans;
	u32 used = 0;

	assert_in_range(count, 1, STP_RUN_SPANS);
	assert_in_range(length, 1, stp_min(STP_BURST_BYTES, STP_BURST_PACKETS * segment_size));
	for (u32 i = 0; i < count; i++)
		if (!sim_span_bytes(&spans[i]))
			return;
	while (length) {
		struct sim_frame *frame = sim_frame_create(from, to, stp_min(length, segment_size));

		for (u32 filled = 0; filled < frame->size;) {
			u32 part = stp_min(frame->size - filled, span->length - used);

			assert_true(span < spans + count);
			memcpy(frame->data + filled, sim_span_bytes(span) + used, part);
			filled += part;
			used += part;
			if (used == span->length) {
				span++;
				used = 0;
			}
		}
		length -= frame->size;
		frame->rest_of_run = length;
		frame->traffic_class = route->ends.traffic_class;
		sim_launch(frame);
	}
}

static struct stp_room room(struct stp_link *link)
{
	const struct sim_node *node = stp_container_of(link, struct sim_node, link);
	u64 backlog = stp_excess(node->uplink_free_at, sim_now()) * node->config.uplink_rate /
		      (8 * STP_SEC);
	u32 bytes = stp_excess(node->config.send_buffer, backlog);

	if (bytes)
		link->drained_at = sim_now();
	return (struct stp_room){ .packets = bytes ? STP_TX_PACKETS : 0, .bytes = bytes };
}

const struct stp_link_ops sim_link_ops = { .room = room,
					   .send = send_packets,
					   .send_run = send_run };
