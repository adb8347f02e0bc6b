// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "paths.h"

#include <linux/jhash.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "base/device.h"
#include "libstp/engine/transport/multicast.h"
#include "sockets.h"

#define FIRST_SOURCE_PORT 0xc000
#define PORTS_PER_BLOCK	  8

int stp_paths_create(struct stp_dev *dev)
{
	dev->paths = kvzalloc(sizeof(*dev->paths), GFP_KERNEL);
	if (!dev->paths)
		return -ENOMEM;
	dev->paths->salt = get_random_u32();
	return 0;
}

void stp_paths_destroy(struct stp_dev *dev)
{
	for (u32 i = 0; dev->paths && i < STP_COPY_PAGES; i++)
		if (dev->paths->copies[i].page)
			put_page(dev->paths->copies[i].page);
	kvfree(dev->paths);
}

static struct dst_entry *look_up_ipv4(struct stp_path *path)
{
	struct flowi4 flow = {
		.flowi4_oif = path->dst_ifindex,
		.flowi4_proto = IPPROTO_UDP,
		.saddr = stp_gid_ipv4(&path->flow.source),
		.daddr = stp_gid_ipv4(&path->flow.destination),
		.fl4_sport = htons(path->flow.source_port),
		.fl4_dport = htons(STP_ROCE_PORT),
	};
	struct rtable *route = ip_route_output_key(path->dev->net, &flow);

	return IS_ERR(route) ? NULL : &route->dst;
}

static struct dst_entry *look_up_ipv6(struct stp_path *path)
{
	struct flowi6 flow = {
		.flowi6_oif = path->dst_ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = stp_gid_ipv6(&path->flow.source),
		.daddr = stp_gid_ipv6(&path->flow.destination),
		.fl6_sport = htons(path->flow.source_port),
		.fl6_dport = htons(STP_ROCE_PORT),
	};
	struct dst_entry *dst = ip6_dst_lookup_flow(path->dev->net, path->sk, &flow, NULL);

	if (IS_ERR(dst))
		return NULL;
	path->dst_cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	return dst;
}

/* A group's route says whether this host is a member, which changes without notice. */
struct dst_entry *stp_path_route(struct stp_path *path, u32 ifindex)
{
	const struct stp_gid *destination = &path->flow.destination;

	if (likely(path->dst && path->dst_ifindex == ifindex &&
		   dst_check(path->dst, path->dst_cookie) && !stp_gid_is_multicast(destination)))
		return path->dst;
	dst_release(path->dst);
	path->dst_ifindex = ifindex;
	path->dst = stp_gid_is_ipv4(destination) ? look_up_ipv4(path) : look_up_ipv6(path);
	return path->dst;
}

/* Receive offload merges by addresses and ports alone, so each block has a source port. */
static u16 source_port(const struct stp_dev *dev, u32 qpn)
{
	return FIRST_SOURCE_PORT + (qpn >> STP_QPN_BLOCK_SHIFT) * PORTS_PER_BLOCK +
	       dev->paths->salt % PORTS_PER_BLOCK;
}

int stp_host_open_link(struct stp_peers *peers, struct stp_route *route, u32 qpn)
{
	struct stp_dev *dev = stp_dev_of(peers->engine);
	const struct stp_origin *ends = &route->ends;
	struct socket *socket =
		stp_gid_is_ipv4(&ends->source) ? dev->sockets->ipv4 : dev->sockets->ipv6;
	struct stp_path *path;

	if (!socket)
		return -EAFNOSUPPORT;
	path = stp_host_alloc(sizeof(*path));
	if (!path)
		return -ENOMEM;
	path->budget = stp_budget_open();
	if (!path->budget) {
		stp_host_free(path);
		return -ENOMEM;
	}
	stp_link_init(&path->link, &stp_path_ops);
	path->dev = dev;
	path->sk = socket->sk;
	path->flow.source = ends->source;
	path->flow.destination = ends->destination;
	path->flow.source_port = source_port(dev, qpn);
	path->flow.destination_port = STP_ROCE_PORT;
	path->hash = jhash(&path->flow, sizeof(path->flow), dev->paths->salt);
	route->link = &path->link;
	return 0;
}

void stp_host_close_link(struct stp_peers *peers, struct stp_route *route)
{
	struct stp_path *path = container_of(route->link, struct stp_path, link);

	stp_link_retire(&path->link);
	dst_release(path->dst);
	stp_budget_close(path->budget);
	stp_host_free(path);
}
