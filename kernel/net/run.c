// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Every payload is copied. A socket buffer may wait in a queue for any time, and by then the pages
 * that it came from may be the program's again. The ICRC is that of the copy, and covers the IPv4
 * identification, which is the packet's index in its run.
 */
#include "run.h"

#include "base/device.h"
#include "base/pages.h"

#define MAX_LINEAR SZ_1K

/* Adds a fragment for the caller to fill. One of more than a page is not always to be had. */
static void *add_space(struct stp_run *run, u32 length)
{
	struct page_frag *copies = &run->path->dev->paths->copies;
	struct sk_buff *skb = run->skb;
	int used = skb_shinfo(skb)->nr_frags;
	void *space;

	if (unlikely(!skb_page_frag_refill(length, copies, GFP_ATOMIC | __GFP_NOWARN) ||
		     length > copies->size - copies->offset))
		return NULL;
	if (skb_can_coalesce(skb, used, copies->page, copies->offset)) {
		skb_frag_size_add(&skb_shinfo(skb)->frags[used - 1], length);
	} else {
		get_page(copies->page);
		skb_fill_page_desc_noacc(skb, used, copies->page, copies->offset, length);
	}
	skb_len_add(skb, length);
	space = page_address(copies->page) + copies->offset;
	copies->offset += length;
	return space;
}

static bool add_copy(struct stp_run *run, const void *bytes, u32 length)
{
	for (u32 piece; length; length -= piece, bytes += piece) {
		void *space;

		piece = min_t(u32, length, PAGE_SIZE);
		space = add_space(run, piece);
		if (!space)
			return false;
		memcpy(space, bytes, piece);
	}
	return true;
}

static void flatten(const struct stp_run *run, const struct stp_packet *packet, u8 *data, u32 size)
{
	u8 *payload = data + stp_packet_build(packet, data);

	stp_payload_read(packet, payload);
	memset(payload + packet->length, 0, STP_ICRC_SIZE);
	stp_icrc_store(&run->path->flow, run->count, data, size);
	if (unlikely(packet->traits & STP_IS_SPOILED))
		stp_icrc_spoil(&run->path->flow, run->count, data, size);
}

static bool add_packet(struct stp_run *run, const struct stp_packet *packet, u32 size)
{
	u8 *space = add_space(run, size), *staging = run->path->dev->paths->staging;

	flatten(run, packet, space ?: staging, size);
	return space || add_copy(run, staging, size);
}

static bool has_room(const struct stp_run *run, u32 size)
{
	return skb_shinfo(run->skb)->nr_frags + DIV_ROUND_UP(size, PAGE_SIZE) <= MAX_SKB_FRAGS;
}

static bool may_join(const struct stp_run *run, u32 size)
{
	return size <= run->segment_size && run->skb->len == run->count * run->segment_size &&
	       run->count < STP_BURST_PACKETS && run->skb->len + size <= STP_BURST_BYTES;
}

/* A few short packets are cheapest in the buffer's own memory. Zero if these are not that. */
static u32 linear_size(const struct stp_packet *packets, u32 count)
{
	u32 bytes = 0;

	for (u32 i = 0; i < count && bytes <= MAX_LINEAR; i++) {
		if (i && stp_packet_size(&packets[i]) > stp_packet_size(packets))
			break;
		bytes += stp_packet_size(&packets[i]);
	}
	return bytes <= MAX_LINEAR ? bytes : 0;
}

static void add_linear(struct stp_run *run, const struct stp_packet *packets, u32 count)
{
	for (; run->count < count; run->count++) {
		u32 size = stp_packet_size(&packets[run->count]);

		if (!may_join(run, size))
			break;
		flatten(run, &packets[run->count], skb_put(run->skb, size), size);
	}
}

static bool add_packets(struct stp_run *run, const struct stp_packet *packets, u32 count)
{
	for (; run->count < count; run->count++) {
		u32 size = stp_packet_size(&packets[run->count]);

		if (!may_join(run, size) || !has_room(run, size))
			break;
		if (!add_packet(run, &packets[run->count], size))
			return false;
	}
	return true;
}

bool stp_run_build(struct stp_run *run, const struct stp_packet *packets, u32 count)
{
	u32 headroom = LL_RESERVED_SPACE(run->netdev) + STP_IPV6_SIZE + STP_UDP_SIZE;
	u32 linear = linear_size(packets, count);

	run->count = 0;
	run->segment_size = stp_packet_size(packets);
	run->skb = alloc_skb(headroom + linear, GFP_ATOMIC | __GFP_NOWARN);
	if (!run->skb)
		return false;
	skb_reserve(run->skb, headroom);
	if (linear) {
		add_linear(run, packets, count);
	} else if (!add_packets(run, packets, count)) {
		kfree_skb(run->skb);
		return false;
	}
	return true;
}
