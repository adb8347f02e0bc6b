// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "paths.h"

#include <linux/jhash.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "base/device.h"
#include "libstp/engine/verbs/multicast.h"
#include "local.h"
#include "sockets.h"

#define SCHEDULED_THRESHOLD SZ_16K
#define FIRST_SOURCE_PORT   0xc000
#define PORTS_PER_BLOCK	    8

/* A path outlives its routes for a while, so that its pacer does too, unless there are many. */
#define LINGER	   STP_SEC
#define MANY_PATHS 4096

int stp_paths_create(struct stp_dev *dev)
{
	dev->paths = kvzalloc(sizeof(*dev->paths), GFP_KERNEL);
	if (!dev->paths)
		return -ENOMEM;
	dev->paths->salt = get_random_u32();
	return 0;
}

static void free_path(struct stp_path *path)
{
	hash_del(&path->node);
	path->dev->paths->count--;
	stp_pacer_retire(&path->pacer);
	dst_release(path->dst);
	stp_host_free(path);
}

void stp_paths_destroy(struct stp_dev *dev)
{
	struct hlist_node *next;
	struct stp_path *path;
	int bucket;

	if (!dev->paths)
		return;
	hash_for_each_safe(dev->paths->table, bucket, next, path, node)
		free_path(path);
	if (dev->paths->copies.page)
		put_page(dev->paths->copies.page);
	kvfree(dev->paths);
}

static struct dst_entry *look_up_ipv4(struct stp_path *path)
{
	struct flowi4 flow = {
		.flowi4_oif = path->ifindex,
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
		.flowi6_oif = path->ifindex,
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
struct dst_entry *stp_path_route(struct stp_path *path)
{
	const struct stp_gid *destination = &path->flow.destination;

	if (likely(path->dst && dst_check(path->dst, path->dst_cookie) &&
		   !stp_gid_is_multicast(destination)))
		return path->dst;
	dst_release(path->dst);
	path->dst = stp_gid_is_ipv4(destination) ? look_up_ipv4(path) : look_up_ipv6(path);
	return path->dst;
}

/* Also sweeps away the bucket's paths that have lingered long enough. */
static struct stp_path *find_path(struct stp_dev *dev, const struct stp_flow *flow, int ifindex,
				  u32 hash)
{
	struct hlist_node *next;
	struct stp_path *path;

	hash_for_each_possible_safe(dev->paths->table, path, next, node, hash) {
		if (path->ifindex == ifindex && !memcmp(&path->flow, flow, sizeof(*flow)))
			return path;
		if (!path->users && (dev->engine->now - path->idle_since > LINGER ||
				     dev->paths->count > MANY_PATHS))
			free_path(path);
	}
	return NULL;
}

/* Receive offload merges by addresses and ports alone, so each block has a source port. */
static u16 source_port(const struct stp_dev *dev, u32 qpn)
{
	return FIRST_SOURCE_PORT + (qpn >> STP_QPN_BLOCK_SHIFT) * PORTS_PER_BLOCK +
	       dev->paths->salt % PORTS_PER_BLOCK;
}

static struct stp_path *get_path(struct stp_dev *dev, const struct stp_origin *ends, int ifindex,
				 u32 qpn)
{
	struct stp_flow flow = { ends->source, ends->destination, source_port(dev, qpn),
				 STP_ROCE_PORT };
	struct socket *socket =
		stp_gid_is_ipv4(&ends->source) ? dev->sockets->ipv4 : dev->sockets->ipv6;
	u32 hash = jhash(&flow, sizeof(flow), dev->paths->salt);
	struct stp_path *path = find_path(dev, &flow, ifindex, hash);

	if (path || !socket)
		return path;
	path = stp_host_alloc(sizeof(*path));
	if (!path)
		return NULL;
	stp_link_init(&path->link, &stp_path_ops);
	path->link.threshold = SCHEDULED_THRESHOLD;
	path->dev = dev;
	path->sk = socket->sk;
	path->flow = flow;
	path->ifindex = ifindex;
	path->hash = hash;
	hash_add(dev->paths->table, &path->node, hash);
	dev->paths->count++;
	return path;
}

int stp_host_get_route(struct stp_engine *engine, enum stp_qp_type type,
		       const struct stp_address *address, u32 qpn, struct stp_route *route)
{
	struct stp_dev *dev = stp_dev_of(engine);
	u32 link_mtu = READ_ONCE(dev->netdev->mtu);
	struct stp_gid_entry source;
	struct stp_path *path;

	if (!stp_gids_read(&dev->gids, address->source_index, &source))
		return -ENODATA;
	if (stp_gid_is_zero(&address->gid) ||
	    stp_gid_is_ipv4(&source.gid) != stp_gid_is_ipv4(&address->gid))
		return -EINVAL;
	*route = (struct stp_route){
		.link = stp_local_link(dev),
		.ends = { 0, source.gid, address->gid, address->traffic_class, address->hop_limit },
		.max_datagram = stp_excess(link_mtu, stp_ip_udp_size(&source.gid)),
		.port_mtu = stp_roce_mtu(link_mtu),
	};
	if (stp_gids_find(&dev->gids, &address->gid) >= 0) {
		/* Every user has these addresses, so only its number tells who a sender is. */
		route->ends.peer = qpn;
		return 0;
	}
	path = get_path(dev, &route->ends, source.ifindex, qpn);
	if (!path)
		return -ENOMEM;
	path->users++;
	route->link = &path->link;
	route->host_data = path;
	stp_pacer_apply(&path->pacer, engine, type, qpn, route);
	return 0;
}

void stp_host_put_route(struct stp_engine *engine, struct stp_route *route)
{
	struct stp_path *path = route->host_data;

	if (path) {
		path->users--;
		path->idle_since = engine->now;
	}
}
