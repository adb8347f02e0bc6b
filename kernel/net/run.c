// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Every payload is copied. A socket buffer may wait in a queue for any time, and by then the pages
 * that it came from may be the program's again. Each CRC is that of the copy, so no user can
 * spoil a datagram that it shares with others. An ICRC covers the IPv4 identification, which is the
 * packet's index in its run.
 */
#include "run.h"

#include "base/device.h"

#define MAX_LINEAR SZ_1K

/* By its next turn a page is mostly free again. A new one would be zeroed, on most systems. */
static struct page_frag *page_for(struct stp_paths *paths, u32 length)
{
	const struct page_frag *latest = &paths->copies[paths->turn];

	if (length > latest->size - latest->offset)
		paths->turn = (paths->turn + 1) % STP_COPY_PAGES;
	return &paths->copies[paths->turn];
}

/* Adds a fragment for the caller to fill. One of more than a page is not always to be had. */
static void *add_space(struct stp_skb_run *run, u32 length)
{
	struct page_frag *copies = page_for(run->path->dev->paths, length);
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

static bool add_copy(struct stp_skb_run *run, const void *bytes, u32 length)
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

static void write_packet(const struct stp_skb_run *run, const struct stp_packet *packet, u8 *data,
			 u32 size)
{
	u8 *payload = data + stp_packet_build(packet, data);

	stp_payload_read(packet, payload);
	memset(payload + packet->length, 0, STP_ICRC_SIZE);
	stp_icrc_store(&run->path->flow, run->count, data, size);
	if (unlikely(packet->traits & STP_IS_SPOILED))
		stp_icrc_spoil(&run->path->flow, run->count, data, size);
}

static void write_stream(struct stp_cursor from, u8 *data, u32 size)
{
	u32 covered = size - STP_STREAM_CRC_SIZE;

	stp_cursor_read(&from, data, covered);
	stp_put_be(data + covered, STP_STREAM_CRC_SIZE, ~stp_host_crc32c(~0U, data, covered));
}

static void take_first(struct stp_skb_run *run, struct stp_datagrams *rest, u8 *data, u32 size)
{
	if (rest->packets)
		write_packet(run, rest->packets, data, size);
	else
		write_stream(rest->stream, data, size);
	stp_datagrams_drop_first(rest);
	run->count++;
}

static bool add_fragment(struct stp_skb_run *run, struct stp_datagrams *rest, u32 size)
{
	u8 *space = add_space(run, size), *staging = run->path->dev->paths->staging;

	take_first(run, rest, space ?: staging, size);
	return space || add_copy(run, staging, size);
}

static bool has_room(const struct stp_skb_run *run, u32 size)
{
	return skb_shinfo(run->skb)->nr_frags + DIV_ROUND_UP(size, PAGE_SIZE) <= MAX_SKB_FRAGS;
}

static bool may_join(const struct stp_skb_run *run, u32 size)
{
	return size <= run->segment_size && run->skb->len == run->count * run->segment_size &&
	       run->count < STP_BURST_PACKETS && run->skb->len + size <= STP_BURST_BYTES;
}

/* A few short datagrams are cheapest in the buffer's own memory. Zero if these are not that. */
static u32 linear_size(const struct stp_datagrams *rest)
{
	u32 bytes = 0;

	for (u32 i = 0; i < rest->count && bytes <= MAX_LINEAR; i++) {
		if (i && stp_datagram_size(rest, i) > stp_datagram_size(rest, 0))
			break;
		bytes += stp_datagram_size(rest, i);
	}
	return bytes <= MAX_LINEAR ? bytes : 0;
}

static bool fill(struct stp_skb_run *run, struct stp_datagrams *rest, bool is_linear)
{
	while (rest->count) {
		u32 size = stp_datagram_size(rest, 0);

		if (!may_join(run, size) || !has_room(run, size))
			break;
		if (is_linear)
			take_first(run, rest, skb_put(run->skb, size), size);
		else if (!add_fragment(run, rest, size))
			return false;
	}
	return true;
}

bool stp_run_build(struct stp_skb_run *run, struct stp_datagrams *rest)
{
	u32 headroom = LL_RESERVED_SPACE(run->netdev) + STP_IPV6_SIZE + STP_UDP_SIZE;
	u32 linear = linear_size(rest);

	run->count = 0;
	run->segment_size = stp_datagram_size(rest, 0);
	run->skb = alloc_skb(headroom + linear, GFP_ATOMIC | __GFP_NOWARN);
	if (!run->skb) {
		stp_datagrams_drop_first(rest);
		run->count = 1;
		return false;
	}
	skb_reserve(run->skb, headroom);
	if (fill(run, rest, linear))
		return true;
	kfree_skb(run->skb);
	return false;
}
