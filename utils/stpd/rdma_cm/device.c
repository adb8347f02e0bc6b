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

int device_find(const struct cm_session *session, const struct stp_gid *gid, u32 ifindex,
		struct stp_cm_device *device)
{
	const struct stp_port_state *port = session_port(session);

	for (u32 i = 0; i < STP_GID_TABLE_SIZE; i++) {
		const struct stp_gid_entry *entry = &port->gids[i];

		if (!entry->ifindex || !stp_gid_equal(&entry->gid, gid) ||
		    (ifindex && entry->ifindex != ifindex))
			continue;
		*device = (struct stp_cm_device){
			.node_guid = port->node_guid,
			.gid = *gid,
			.gid_index = i,
			.mtu = device_mtu_within(stp_min(port->link_mtu, entry->link_mtu)),
		};
		return 0;
	}
	return -ENODEV;
}
