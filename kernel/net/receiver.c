// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A packet's ICRC is checked where it lies in the socket buffer. Data that extends its stream is
 * then copied straight to the pinned pages that its cookie and offset name.
 */
#include "receiver.h"

#include <net/dsfield.h>
#include <net/udp.h>

#include "base/device.h"
#include "libstp/engine/wire/hello.h"
#include "libstp/engine/wire/icrc.h"
#include "libstp/engine/extensions/debug/taps.h"
#include "libstp/engine/scheduled/pacing.h"
#include "libstp/engine/scheduled/scheduled.h"
#include "base/pages.h"

#define QUEUE_LIMIT	   (3 * STP_RECEIVE_BUDGET)
#define DATAGRAMS_PER_PASS 16

struct stp_receiver {
	struct sk_buff_head queue;
	atomic_t queued_bytes;
	atomic_t drops;

	/* The rest is the runner's, for the datagram at hand. */
	struct stp_engine *engine;
	struct stp_flow flow;
	struct stp_origin origin;
	struct skb_seq_state reader;
	const u8 *piece;
	u32 piece_length;
	u32 consumed;

	struct stp_packet first;
	struct stp_cursor target;
	u32 target_room; /* for the payloads of the Data that follows `first` */
	struct stp_span spans[STP_MAX_SGE];

	u32 count;
	struct stp_packet packets[STP_BURST_PACKETS];
	u8 staging[U16_MAX];
};

int stp_receiver_create(struct stp_dev *dev)
{
	dev->receiver = kvzalloc(sizeof(*dev->receiver), GFP_KERNEL);
	if (!dev->receiver)
		return -ENOMEM;
	skb_queue_head_init(&dev->receiver->queue);
	dev->receiver->engine = dev->engine;
	for (u32 i = 0; i < STP_BURST_PACKETS; i++)
		dev->receiver->packets[i].origin = &dev->receiver->origin;
	return 0;
}

void stp_receiver_destroy(struct stp_dev *dev)
{
	if (dev->receiver)
		skb_queue_purge(&dev->receiver->queue);
	kvfree(dev->receiver);
}

void stp_receiver_queue(struct stp_dev *dev, struct sk_buff *skb)
{
	struct stp_receiver *receiver = dev->receiver;

	if (unlikely(atomic_read(&receiver->queued_bytes) > QUEUE_LIMIT)) {
		atomic_inc(&receiver->drops);
		kfree_skb(skb);
	} else {
		atomic_add(skb->truesize, &receiver->queued_bytes);
		spin_lock(&receiver->queue.lock);
		__skb_queue_tail(&receiver->queue, skb);
		spin_unlock(&receiver->queue.lock);
	}
}

static bool is_ipv4(const struct sk_buff *skb)
{
	return skb->protocol == htons(ETH_P_IP);
}

static struct stp_gid mapped(__be32 address)
{
	struct in6_addr gid;

	ipv6_addr_set_v4mapped(address, &gid);
	return stp_gid_from(&gid);
}

struct stp_gid stp_skb_destination(const struct sk_buff *skb)
{
	return is_ipv4(skb) ? mapped(ip_hdr(skb)->daddr) : stp_gid_from(&ipv6_hdr(skb)->daddr);
}

static void read_headers(struct stp_receiver *receiver, const struct sk_buff *skb)
{
	struct stp_origin *origin = &receiver->origin;

	origin->destination = stp_skb_destination(skb);
	if (is_ipv4(skb)) {
		origin->source = mapped(ip_hdr(skb)->saddr);
		origin->traffic_class = ip_hdr(skb)->tos;
		origin->hop_limit = ip_hdr(skb)->ttl;
	} else {
		origin->source = stp_gid_from(&ipv6_hdr(skb)->saddr);
		origin->traffic_class = ipv6_get_dsfield(ipv6_hdr(skb));
		origin->hop_limit = ipv6_hdr(skb)->hop_limit;
	}
	receiver->flow = (struct stp_flow){ origin->source, origin->destination,
					    ntohs(udp_hdr(skb)->source), STP_ROCE_PORT };
}

/* Fails only if the datagram's next bytes are out of a processor's reach. */
static bool have_piece(struct stp_receiver *receiver)
{
	if (!receiver->piece_length) {
		receiver->piece_length =
			skb_seq_read(receiver->consumed, &receiver->piece, &receiver->reader);
		receiver->consumed += receiver->piece_length;
	}
	return receiver->piece_length;
}

static const u8 *take_bytes(struct stp_receiver *receiver, u32 length)
{
	const u8 *bytes = receiver->piece;

	receiver->piece += length;
	receiver->piece_length -= length;
	return bytes;
}

/* The next packet, or NULL. It is copied if it lies in pieces, or if its sender can change it. */
static const u8 *read_packet(struct stp_receiver *receiver, const struct sk_buff *skb, u32 offset,
			     u32 size)
{
	u8 *copy = receiver->staging + offset;

	if (have_piece(receiver) && size <= receiver->piece_length && !skb_has_shared_frag(skb))
		return take_bytes(receiver, size);
	for (u32 done = 0, length; done < size; done += length) {
		if (unlikely(!have_piece(receiver)))
			return NULL;
		length = min(size - done, receiver->piece_length);
		memcpy(copy + done, take_bytes(receiver, length), length);
	}
	return copy;
}

static void flush(struct stp_receiver *receiver)
{
	stp_engine_receive(receiver->engine, receiver->packets, receiver->count);
	receiver->count = 0;
	/* The engine may have ended the transfer, or withdrawn its key. */
	receiver->target_room = 0;
}

static void predict(struct stp_receiver *receiver, const struct stp_packet *first, u32 length)
{
	u32 count = stp_engine_predict(receiver->engine, first, length, receiver->spans);

	receiver->first = *first;
	receiver->target = (struct stp_cursor){ receiver->spans };
	while (count--)
		receiver->target_room += receiver->spans[count].length;
}

/* Whatever is placed must be its batch's start. `left` bytes of the datagram begin with it. */
static void add_to_batch(struct stp_receiver *receiver, struct stp_packet *packet, u32 size,
			 u32 left)
{
	if (!receiver->count && packet->opcode == STP_OP_DATA_CRC)
		predict(receiver, packet, left);
	if (packet->length && packet->length <= receiver->target_room &&
	    stp_data_follows(packet, &receiver->first, receiver->count, size)) {
		stp_cursor_write(&receiver->target, packet->bytes, packet->length);
		packet->form = STP_PAYLOAD_PLACED;
		receiver->target_room -= packet->length;
	} else {
		receiver->target_room = 0;
	}
	receiver->count++;
}

static void take_hello(struct stp_receiver *receiver, const struct stp_packet *packet)
{
	struct stp_engine *engine = receiver->engine;
	const struct stp_origin *origin = &receiver->origin;
	int index = stp_gids_find(&stp_dev_of(engine)->gids, &origin->destination);
	struct stp_address back = { .gid = origin->source, .source_index = index };
	u32 room = stp_excess(STP_RECEIVE_BUDGET, atomic_read(&receiver->queued_bytes) / 2);
	const struct stp_qp *qp1 = stp_engine_find_qp(engine, STP_GSI_QPN);
	const u8 *mad = packet->bytes;

	if (qp1 && qp1->taps)
		stp_tap_incoming(qp1, packet);
	flush(receiver);
	if (engine->inspection.config.link_is_down)
		stp_count(engine, STP_CTR_INJECTED_LOSSES, 1);
	else if (index < 0)
		stp_count(engine, STP_CTR_RX_UNEXPECTED, 1);
	else if (!stp_pacing_receive(engine, &back, mad, room))
		stp_engine_receive_hello(engine, origin, mad);
}

/* Merging packets into a batch loses all their identifications but the first. */
static bool has_right_icrc(const struct stp_receiver *receiver, const struct sk_buff *skb,
			   const u8 *data, u32 offset, u32 size)
{
	u16 id = is_ipv4(skb) ? ntohs(ip_hdr(skb)->id) : 0;

	if (!offset)
		return stp_icrc_check_exact(&receiver->flow, id, data, size);
	return stp_icrc_check(&receiver->flow, id + offset / skb_shinfo(skb)->gso_size, data, size);
}

/* We ask every peer for an ICRC on Data. */
static void take_packet(struct stp_receiver *receiver, const struct sk_buff *skb, const u8 *data,
			u32 offset, u32 size)
{
	struct stp_packet *packet = &receiver->packets[receiver->count];
	u32 qpn;

	if (unlikely(!stp_packet_parse(packet, data, size, STP_FRAMING_UDP) ||
		     packet->traits & STP_LACKS_ICRC))
		stp_count(receiver->engine, STP_CTR_RX_MALFORMED, 1);
	else if (unlikely(!has_right_icrc(receiver, skb, data, offset, size)))
		stp_count(receiver->engine, STP_CTR_RX_BAD_ICRC, 1);
	else if (unlikely(packet->dest_qpn == STP_GSI_QPN) && stp_hello_destination(packet, &qpn))
		take_hello(receiver, packet);
	else
		add_to_batch(receiver, packet, size, skb->len - offset);
}

static void take_segments(struct stp_receiver *receiver, struct sk_buff *skb, u32 segment_size)
{
	skb_prepare_seq_read(skb, 0, skb->len, &receiver->reader);
	receiver->piece_length = 0;
	receiver->consumed = 0;
	for (u32 offset = 0; offset < skb->len; offset += segment_size) {
		u32 size = min(segment_size, skb->len - offset);
		const u8 *data = read_packet(receiver, skb, offset, size);

		if (unlikely(!data)) {
			stp_count(receiver->engine, STP_CTR_RX_MALFORMED, 1);
			break;
		}
		take_packet(receiver, skb, data, offset, size);
		if (receiver->count == STP_BURST_PACKETS)
			flush(receiver);
	}
	skb_abort_seq_read(&receiver->reader);
}

/* A datagram counts for the QP of its first packet. */
static struct stp_counters *tally_of(struct stp_receiver *receiver, const struct sk_buff *skb)
{
	u8 copy[STP_BTH_SIZE];
	const u8 *bth = skb_header_pointer(skb, 0, sizeof(copy), copy);

	return stp_dev_tally(stp_dev_of(receiver->engine),
			     bth ? stp_get_be(bth + 4, 4) & STP_24_BITS : 0);
}

static void take_datagram(struct stp_receiver *receiver, struct sk_buff *skb)
{
	bool is_batch = skb_is_gso(skb) && skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4;
	u32 segment_size = is_batch ? skb_shinfo(skb)->gso_size : skb->len;
	u32 segments = skb->len > segment_size ? DIV_ROUND_UP(skb->len, segment_size) : 1;
	struct stp_counters *tally = tally_of(receiver, skb);

	read_headers(receiver, skb);
	stp_counter_add(tally, STP_CTR_UDP_RX_PACKETS, segments);
	stp_counter_add(tally, STP_CTR_UDP_RX_BYTES,
			skb->len + segments * stp_ip_udp_size(&receiver->origin.source));
	if (unlikely(!skb->len || skb->len > sizeof(receiver->staging)))
		stp_count(receiver->engine, STP_CTR_RX_MALFORMED, 1);
	else
		take_segments(receiver, skb, segment_size);
	flush(receiver);
}

static bool take_queued(struct stp_dev *dev, u32 most)
{
	struct stp_receiver *receiver = dev->receiver;

	if (unlikely(atomic_read(&receiver->drops)))
		stp_count(dev->engine, STP_CTR_RX_SOCKET_DROPS, atomic_xchg(&receiver->drops, 0));
	for (u32 i = 0; i < most; i++) {
		struct sk_buff *skb;

		if (skb_queue_empty_lockless(&receiver->queue))
			return false;
		spin_lock(&receiver->queue.lock);
		skb = __skb_dequeue(&receiver->queue);
		spin_unlock(&receiver->queue.lock);
		atomic_sub(skb->truesize, &receiver->queued_bytes);
		if (unlikely(udp_lib_checksum_complete(skb)))
			stp_count(dev->engine, STP_CTR_RX_SOCKET_DROPS, 1);
		else
			take_datagram(receiver, skb);
		consume_skb(skb);
	}
	return true;
}

bool stp_receiver_poll(struct stp_dev *dev)
{
	return take_queued(dev, DATAGRAMS_PER_PASS);
}

void stp_receiver_drain(struct stp_dev *dev)
{
	take_queued(dev, skb_queue_len_lockless(&dev->receiver->queue));
}
