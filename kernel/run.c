// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Data has no ICRC, so its payload is lent as references to the registered pages. A socket buffer
 * holds only a few packets' worth of those, so further ones are chained to it where the interface
 * takes that. Other packets are copied. Their ICRC covers the IPv4 identification, which is the
 * packet's index in its run.
 */
#include "run.h"

#include "device.h"
#include "pages.h"

#define MAX_LINEAR SZ_1K

static void add_fragment(struct stp_run *run, struct page *page, u32 offset, u32 length)
{
	struct sk_buff *skb = run->tail;
	int used = skb_shinfo(skb)->nr_frags;

	if (skb_can_coalesce(skb, used, page, offset)) {
		skb_frag_size_add(&skb_shinfo(skb)->frags[used - 1], length);
	} else {
		get_page(page);
		skb_fill_page_desc_noacc(skb, used, page, offset, length);
	}
	skb_len_add(skb, length);
	if (skb != run->head)
		skb_len_add(run->head, length);
}

/* Adds a fragment of at most a page, for the caller to fill. */
static void *add_space(struct stp_run *run, u32 length)
{
	struct page_frag *copies = &run->path->dev->paths->copies;
	void *space;

	if (unlikely(!skb_page_frag_refill(length, copies, GFP_ATOMIC | __GFP_NOWARN)))
		return NULL;
	space = page_address(copies->page) + copies->offset;
	add_fragment(run, copies->page, copies->offset, length);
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

/* A reference does not keep a slab object, or the engine's own memory, from being reused. */
static bool add_piece(struct stp_run *run, const struct stp_span *span, void *piece, u32 length)
{
	const struct stp_pages *pages = span->pages;
	bool is_pinned = pages && pages->is_pinned;

	if (!is_pinned &&
	    !(span->key && virt_addr_valid(piece) && sendpage_ok(virt_to_page(piece))))
		return add_copy(run, piece, length);
	add_fragment(run, virt_to_page(piece), offset_in_page(piece), length);
	skb_shinfo(run->head)->flags |= SKBFL_SHARED_FRAG;
	skb_shinfo(run->tail)->flags |= SKBFL_SHARED_FRAG;
	return true;
}

static bool add_lent(struct stp_run *run, const struct stp_packet *packet)
{
	u8 *headers = add_space(run, stp_packet_header_size(packet));

	if (!headers)
		return false;
	stp_packet_build(packet, headers);
	for (const struct stp_span *span = packet->spans; span < packet->spans + packet->num_spans;
	     span++) {
		for (u32 done = 0, length; done < span->length; done += length) {
			u64 address = span->address + done;
			void *piece;

			length = min_t(u32, span->length - done,
				       PAGE_SIZE - offset_in_page(address));
			piece = stp_pages_find(span->pages, address, &length);
			if (!add_piece(run, span, piece, length))
				return false;
		}
	}
	return true;
}

static void flatten(const struct stp_run *run, const struct stp_packet *packet, u8 *data, u32 size)
{
	u8 *payload = data + stp_packet_build(packet, data);

	stp_payload_read(packet, payload);
	if (packet->traits & STP_LACKS_ICRC)
		return;
	memset(payload + packet->length, 0, STP_ICRC_SIZE);
	stp_icrc_store(&run->path->flow, run->count, data, size);
	if (unlikely(packet->traits & STP_IS_SPOILED))
		stp_icrc_spoil(&run->path->flow, run->count, data, size);
}

static bool add_flat(struct stp_run *run, const struct stp_packet *packet, u32 size)
{
	u8 *data = size <= PAGE_SIZE ? add_space(run, size) : run->path->dev->paths->staging;

	if (!data)
		return false;
	flatten(run, packet, data, size);
	return size <= PAGE_SIZE || add_copy(run, data, size);
}

/* The most fragments that lending it takes, or zero if it must be copied. */
static u32 fragments_if_lent(const struct stp_packet *packet)
{
	u32 count = 1;

	if (!(packet->traits & STP_LACKS_ICRC) || packet->form != STP_PAYLOAD_SPANS)
		return 0;
	for (u32 i = 0; i < packet->num_spans; i++) {
		const struct stp_span *span = &packet->spans[i];

		count +=
			DIV_ROUND_UP(span->address % STP_LEAST_PAGE + span->length, STP_LEAST_PAGE);
	}
	return count <= MAX_SKB_FRAGS ? count : 0;
}

/* Segmentation needs each packet to lie within one buffer of the chain. */
static bool make_room(struct stp_run *run, u32 fragments)
{
	struct sk_buff *next;

	if (skb_shinfo(run->tail)->nr_frags + fragments <= MAX_SKB_FRAGS)
		return true;
	if (!(run->netdev->features & NETIF_F_FRAGLIST))
		return false;
	next = alloc_skb(0, GFP_ATOMIC | __GFP_NOWARN);
	if (!next)
		return false;
	if (run->tail == run->head)
		skb_shinfo(run->head)->frag_list = next;
	else
		run->tail->next = next;
	run->tail = next;
	run->head->truesize += next->truesize;
	return true;
}

static bool may_join(const struct stp_run *run, u32 size)
{
	return size <= run->segment_size && run->head->len == run->count * run->segment_size &&
	       run->count < STP_BURST_PACKETS && run->head->len + size <= STP_BURST_BYTES;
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
		flatten(run, &packets[run->count], skb_put(run->head, size), size);
	}
}

static bool add_packets(struct stp_run *run, const struct stp_packet *packets, u32 count)
{
	for (; run->count < count; run->count++) {
		const struct stp_packet *packet = &packets[run->count];
		u32 size = stp_packet_size(packet), lent = fragments_if_lent(packet);

		if (!may_join(run, size) || !make_room(run, lent ?: DIV_ROUND_UP(size, PAGE_SIZE)))
			break;
		if (!(lent ? add_lent(run, packet) : add_flat(run, packet, size)))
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
	run->head = alloc_skb(headroom + linear, GFP_ATOMIC | __GFP_NOWARN);
	if (!run->head)
		return false;
	run->tail = run->head;
	skb_reserve(run->head, headroom);
	if (linear) {
		add_linear(run, packets, count);
	} else if (!add_packets(run, packets, count)) {
		kfree_skb(run->head);
		return false;
	}
	return true;
}
