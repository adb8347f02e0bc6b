// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Routes: by the local link to the device's own addresses, and otherwise by a peer. */
#include "base/device.h"
#include "local.h"

static int describe_ends(const struct stp_dev *dev, const struct stp_address *address,
			 struct stp_route *route)
{
	struct stp_gid_entry source;

	if (!stp_gids_read(&dev->gids, address->source_index, &source))
		return -ENODATA;
	if (stp_gid_is_zero(&address->gid) ||
	    stp_gid_is_ipv4(&source.gid) != stp_gid_is_ipv4(&address->gid))
		return -EINVAL;
	*route = (struct stp_route){
		.ends = { 0, source.gid, address->gid, address->traffic_class, address->hop_limit },
		.max_datagram = stp_excess(stp_dev_link_mtu(dev, source.ifindex),
					   stp_ip_udp_size(&source.gid)),
		.port_mtu = stp_roce_mtu(READ_ONCE(dev->netdev->mtu)),
		.interface = source.ifindex,
	};
	return 0;
}

int stp_host_get_route(const struct stp_qp *qp, const struct stp_address *address, u32 qpn,
		       struct stp_route *route)
{
	struct stp_dev *dev = stp_dev_of(qp->engine);
	int error = describe_ends(dev, address, route);

	if (error)
		return error;
	if (stp_gids_find(&dev->gids, &address->gid) < 0)
		return stp_peers_get_route(dev->peers, qp, qpn, route);
	/* Every user has these addresses, so only its number tells who a sender is. */
	route->ends.peer = qpn;
	route->link = stp_local_link(dev);
	return 0;
}

void stp_host_put_route(struct stp_engine *engine, struct stp_route *route)
{
	if (!stp_link_is_local(route->link))
		stp_peers_put_route(stp_dev_of(engine)->peers, route);
}

/* What comes from one of our own addresses by UDP is some user's socket, and no peer. */
int stp_host_route_back(struct stp_peers *peers, const struct stp_origin *origin,
			struct stp_route *route)
{
	const struct stp_dev *dev = stp_dev_of(peers->engine);
	int index = stp_gids_find(&dev->gids, &origin->destination);
	const struct stp_address back = { .gid = origin->source, .source_index = index };

	if (index < 0 || stp_gids_find(&dev->gids, &origin->source) >= 0)
		return -ENODATA;
	return describe_ends(dev, &back, route);
}
