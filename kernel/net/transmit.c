// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A path as a link: each run of datagrams takes one trip through the IP stack. */
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/udp.h>

#include "pipeline.h"
#include "libstp/engine/transport/multicast.h"
#include "run.h"

#define PEER_BUDGET   SZ_4M
#define KEPT_FOR_ACKS SZ_1M

static struct stp_room room(struct stp_link *link)
{
	struct stp_path *path = container_of(link, struct stp_path, link);
	u32 bytes = stp_excess(PEER_BUDGET, stp_budget_used(path->budget));

	if (bytes < STP_BURST_BYTES || stp_runner_has_sent_enough(&path->dev->runner))
		return (struct stp_room){};
	bytes = stp_excess(bytes, KEPT_FOR_ACKS);
	if (bytes < STP_BURST_BYTES)
		return (struct stp_room){ .packets = STP_TX_PACKETS };
	link->drained_at = path->dev->engine->now;
	return (struct stp_room){ .packets = STP_TX_PACKETS, .bytes = bytes };
}

static struct udphdr *push_udp(const struct stp_skb_run *run)
{
	struct sk_buff *skb = run->skb;
	struct udphdr *udp = skb_push(skb, sizeof(*udp));

	skb_reset_transport_header(skb);
	udp->source = htons(run->path->flow.source_port);
	udp->dest = htons(STP_ROCE_PORT);
	udp->len = htons(skb->len);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb);
	skb->csum_offset = offsetof(struct udphdr, check);
	if (run->count > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = run->segment_size;
		skb_shinfo(skb)->gso_segs = run->count;
	}
	return udp;
}

static void push_ipv4(const struct stp_skb_run *run, const struct stp_origin *ends)
{
	struct sk_buff *skb = run->skb;
	struct udphdr *udp = push_udp(run);
	struct iphdr *ip = skb_push(skb, sizeof(*ip));

	skb_reset_network_header(skb);
	*ip = (struct iphdr){
		.version = 4,
		.ihl = sizeof(*ip) / 4,
		.tos = ends->traffic_class,
		.frag_off = htons(IP_DF),
		.ttl = ends->hop_limit ?: ip4_dst_hoplimit(skb_dst(skb)),
		.protocol = IPPROTO_UDP,
	};
	ip->saddr = stp_gid_ipv4(&ends->source);
	ip->daddr = stp_gid_ipv4(&ends->destination);
	udp->check = ~udp_v4_check(ntohs(udp->len), ip->saddr, ip->daddr, 0);
}

static void push_ipv6(const struct stp_skb_run *run, const struct stp_origin *ends)
{
	struct sk_buff *skb = run->skb;
	struct udphdr *udp = push_udp(run);
	struct ipv6hdr *ip = skb_push(skb, sizeof(*ip));

	skb_reset_network_header(skb);
	ip6_flow_hdr(ip, ends->traffic_class, 0);
	ip->nexthdr = IPPROTO_UDP;
	ip->hop_limit = ends->hop_limit ?: ip6_dst_hoplimit(skb_dst(skb));
	ip->saddr = stp_gid_ipv6(&ends->source);
	ip->daddr = stp_gid_ipv6(&ends->destination);
	udp->check = ~udp_v6_check(ntohs(udp->len), &ip->saddr, &ip->daddr, 0);
}

static void send_skb(const struct stp_skb_run *run, const struct stp_origin *ends,
		     struct dst_entry *dst)
{
	const struct stp_engine *engine = run->path->dev->engine;
	u32 bytes = run->skb->len + run->count * stp_ip_udp_size(&ends->source);

	skb_dst_set(run->skb, dst_clone(dst));
	if (stp_gid_is_ipv4(&ends->source))
		push_ipv4(run, ends);
	else
		push_ipv6(run, ends);
	stp_budget_charge(run->path->budget, run->skb, run->path->sk);
	/* The socket's own hash would put every path on one queue of the interface. */
	skb_set_hash(run->skb, run->path->hash, PKT_HASH_TYPE_L4);
	run->path->dev->runner.frames_sent +=
		run->netdev->features & NETIF_F_GSO_UDP_L4 ? 1 : run->count;
	if (!stp_pipeline_send(run->path->dev, run->skb)) {
		stp_count(engine, STP_CTR_TX_DISCARDS, run->count);
		return;
	}
	stp_count(engine, STP_CTR_UDP_TX_PACKETS, run->count);
	stp_count(engine, STP_CTR_UDP_TX_BYTES, bytes);
	run->path->dev->runner.bytes_sent += bytes;
	if (unlikely(stp_gid_is_multicast(&ends->destination)))
		stp_count(engine, STP_CTR_TX_MULTICAST, run->count);
}

static void send_runs(struct stp_path *path, const struct stp_origin *ends, struct dst_entry *dst,
		      struct stp_datagrams *rest)
{
	u32 largest = stp_excess(dst_mtu(dst), stp_ip_udp_size(&ends->source));
	struct stp_skb_run run = { .path = path, .netdev = READ_ONCE(dst->dev) };
	const struct stp_engine *engine = path->dev->engine;

	while (rest->count) {
		if (unlikely(stp_datagram_size(rest, 0) > largest)) {
			stp_count(engine, STP_CTR_TX_DISCARDS, 1);
			stp_count(engine, STP_CTR_TX_OVERSIZED, 1);
			stp_datagrams_drop_first(rest);
		} else if (likely(stp_run_build(&run, rest))) {
			send_skb(&run, ends, dst);
		} else {
			stp_count(engine, STP_CTR_TX_DISCARDS, run.count);
		}
	}
}

static struct stp_path *path_of(const struct stp_route *route)
{
	return container_of(route->link, struct stp_path, link);
}

static void send_datagrams(const struct stp_route *route, struct stp_datagrams *all)
{
	struct stp_path *path = path_of(route);
	struct dst_entry *dst;

	local_bh_disable();
	rcu_read_lock();
	dst = stp_path_route(path, route->interface);
	if (likely(dst)) {
		send_runs(path, &route->ends, dst, all);
	} else {
		stp_count(path->dev->engine, STP_CTR_TX_DISCARDS, all->count);
		stp_count(path->dev->engine, STP_CTR_TX_UNREACHABLE, all->count);
	}
	rcu_read_unlock();
	local_bh_enable();
}

/* Pinned memory cannot go missing, so every packet is taken. */
static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	send_datagrams(route, &(struct stp_datagrams){ .count = count, .packets = packets });
	path_of(route)->dev->runner.must_keep_order |= qp && qp->type == STP_QP_UC;
	return count;
}

static void send_stream(const struct stp_route *route, const struct stp_span *spans, u32 count,
			u32 length, u32 segment_size)
{
	send_datagrams(route, &(struct stp_datagrams){ .count = DIV_ROUND_UP(length, segment_size),
						       .stream = { spans },
						       .length = length,
						       .segment_size = segment_size });
}

const struct stp_link_ops stp_path_ops = { .room = room,
					   .send = send_packets,
					   .send_run = send_stream };
