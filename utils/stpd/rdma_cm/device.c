// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device.h"

#include <errno.h>

#include "utils/stpd/device/addresses.h"

bool address_is_wildcard(const union stp_sockaddr *address)
{
	if (address->generic.sa_family == AF_INET)
		return !address->v4.sin_addr.s_addr;
	return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

bool address_is_loopback(const union stp_sockaddr *address)
{
	struct stp_gid gid = stp_gid_from_sockaddr(address);

	return stp_gid_is_ipv4(&gid) ? gid.raw[12] == IN_LOOPBACKNET
				     : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

u32 address_scope(const union stp_sockaddr *address)
{
	bool scoped = address->generic.sa_family == AF_INET6 &&
		      IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);

	return scoped ? address->v6.sin6_scope_id : 0;
}

struct stp_gid address_gid(const union stp_sockaddr *address)
{
	struct stp_gid gid = stp_gid_from_sockaddr(address);

	if (stp_gid_is_ipv4(&gid) && address_is_loopback(address) && !addresses_find(&gid))
		return stp_gid_from_ipv4((struct in_addr){ htonl(INADDR_LOOPBACK) });
	return gid;
}

int device_gid_index(const struct channel *channel, const struct stp_gid *gid, u32 ifindex)
{
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		const struct stp_gid_entry *entry = &channel_port(channel)->gids[i];

		if (entry->ifindex && stp_gid_equal(&entry->gid, gid) &&
		    (!ifindex || entry->ifindex == ifindex))
			return i;
	}
	return -ENODEV;
}

u32 device_mtu(const struct channel *channel, int gid_index)
{
	const struct stp_port_state *port = channel_port(channel);
	u32 bytes = stp_roce_mtu(stp_min(port->link_mtu, port->gids[gid_index].link_mtu));

	return __builtin_ctz(bytes / 128);
}

int device_address(const struct id *id, const struct stp_gid *remote,
		   struct ib_uverbs_ah_attr *address)
{
	int index = device_gid_index(id->channel, &id->ends.local, address_scope(&id->source));

	if (index < 0)
		return index;
	*address = (struct ib_uverbs_ah_attr){
		.grh.flow_label = id->path.flow_label,
		.grh.sgid_index = index,
		.grh.hop_limit = id->path.hop_limit,
		.grh.traffic_class = id->path.traffic_class,
		.is_global = true,
		.port_num = PORT_NUMBER,
	};
	memcpy(address->grh.dgid, remote, sizeof(*remote));
	return 0;
}
