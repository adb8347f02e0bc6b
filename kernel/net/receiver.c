// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The peers check each datagram where it lies in the socket buffer, and only then copy its payload
 * to the pinned pages. Nothing is landed by prediction, since a wrong guess would put one user's
 * bytes in the memory of another.
 */
#include "receiver.h"

#include <net/dsfield.h>
#include <net/udp.h>

#include "base/device.h"

#define QUEUE_LIMIT	   (3 * STP_RECEIVE_BUDGET)
#define DATAGRAMS_PER_PASS 16

struct stp_receiver {
	struct sk_buff_head queue;
	atomic_t queued_bytes;
	atomic_t drops;

	/* The rest is the runner's, for the datagram at hand. */
	struct skb_seq_state reader;
	const u8 *piece;
	u32 piece_length;
	u32 consumed;
	u8 staging[U16_MAX];
};

int stp_receiver_create(struct stp_dev *dev)
{
	dev->receiver = kvzalloc(sizeof(*dev->receiver), GFP_KERNEL);
	if (!dev->receiver)
		return -ENOMEM;
	skb_queue_head_init(&dev->receiver->queue);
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

static struct stp_flow flow_of(const struct sk_buff *skb)
{
	struct stp_flow flow = { .destination = stp_skb_destination(skb),
				 .source_port = ntohs(udp_hdr(skb)->source),
				 .destination_port = STP_ROCE_PORT };

	if (is_ipv4(skb)) {
		flow.source = mapped(ip_hdr(skb)->saddr);
		flow.traffic_class = ip_hdr(skb)->tos;
		flow.hop_limit = ip_hdr(skb)->ttl;
	} else {
		flow.source = stp_gid_from(&ipv6_hdr(skb)->saddr);
		flow.traffic_class = ipv6_get_dsfield(ipv6_hdr(skb));
		flow.hop_limit = ipv6_hdr(skb)->hop_limit;
	}
	return flow;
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

static bool gather(struct stp_receiver *receiver, u32 size)
{
	for (u32 done = 0, length; done < size; done += length) {
		if (unlikely(!have_piece(receiver)))
			return false;
		length = min(size - done, receiver->piece_length);
		memcpy(receiver->staging + done, take_bytes(receiver, length), length);
	}
	return true;
}

/*
 * Points `run` at the next whole datagrams of the `left` bytes. One that lies in pieces is copied,
 * and so are all that their sender can still change.
 */
static bool read_run(struct stp_receiver *receiver, const struct sk_buff *skb, u32 left,
		     struct stp_run *run)
{
	bool is_shared = skb_has_shared_frag(skb);
	u32 whole = have_piece(receiver) && !is_shared ? receiver->piece_length : 0;

	whole = whole >= left ? left : rounddown(whole, run->segment_size);
	run->is_unstaged = whole;
	if (whole) {
		run->length = whole;
		run->data = (u8 *)take_bytes(receiver, whole);
		return true;
	}
	run->length = is_shared ? left : min(left, run->segment_size);
	run->data = receiver->staging;
	return gather(receiver, run->length);
}

/* Merging datagrams into a batch loses all their identifications but the first. */
static void take_datagram(struct stp_dev *dev, struct sk_buff *skb)
{
	bool is_batch = skb_is_gso(skb) && skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4;
	struct stp_receiver *receiver = dev->receiver;
	u32 left = skb->len;
	struct stp_run run = {
		.flow = flow_of(skb),
		.segment_size = is_batch ? skb_shinfo(skb)->gso_size : skb->len,
		.ip_id = is_ipv4(skb) ? ntohs(ip_hdr(skb)->id) : 0,
		.knows_ip_id = true,
	};

	if (unlikely(!left)) {
		stp_peers_receive(dev->peers, &run);
		return;
	}
	skb_prepare_seq_read(skb, 0, skb->len, &receiver->reader);
	receiver->piece_length = 0;
	receiver->consumed = 0;
	for (; left; left -= run.length) {
		if (unlikely(left > sizeof(receiver->staging) ||
			     !read_run(receiver, skb, left, &run))) {
			stp_count(dev->engine, STP_CTR_RX_MALFORMED, 1);
			break;
		}
		stp_peers_receive(dev->peers, &run);
		run.ip_id += stp_run_count(&run);
		run.knows_ip_id = false;
	}
	skb_abort_seq_read(&receiver->reader);
}

static bool take_queued(struct stp_dev *dev, u32 most)
{
	struct stp_receiver *receiver = dev->receiver;

	if (unlikely(atomic_read(&receiver->drops)))
		stp_peers_note_overflow(dev->peers, atomic_xchg(&receiver->drops, 0));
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
			take_datagram(dev, skb);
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
