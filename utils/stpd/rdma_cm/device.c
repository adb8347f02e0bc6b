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

	return gid_is_loopback(&gid);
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

static int index_of(const struct stp_port_state *port, const struct stp_gid *gid, u32 ifindex)
{
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		const struct stp_gid_entry *entry = &port->gids[i];

		if (entry->ifindex && stp_gid_equal(&entry->gid, gid) &&
		    (!ifindex || entry->ifindex == ifindex))
			return i;
	}
	return -ENODEV;
}

/*
 * The table leaves out addresses of this machine that reach no other. As in Linux's rdma_cm, a
 * local connection then goes by one that is listed. Returns its index, or -ENODEV.
 */
static int stand_in_for(const struct instance *instance, const struct stp_gid *gid)
{
	const struct stp_port_state *port = &instance->table.port;
	int first = gid_table_first(&instance->table);

	if (instance->netdevs.count || !port->gids[first].ifindex || !addresses_find(gid) ||
	    index_of(port, gid, 0) >= 0)
		return -ENODEV;
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (port->gids[i].ifindex &&
		    stp_gid_is_ipv4(&port->gids[i].gid) == stp_gid_is_ipv4(gid))
			return i;
	}
	return first;
}

static int find_on(const struct instance *instance, const struct stp_cm_ends *ends, u32 ifindex,
		   struct stp_cm_device *device)
{
	const struct stp_port_state *port = &instance->table.port;
	int index = index_of(port, &ends->local, ifindex);
	int remote = stand_in_for(instance, &ends->remote);

	if (index < 0 && (stp_gid_is_zero(&ends->remote) || addresses_find(&ends->remote)))
		index = stand_in_for(instance, &ends->local);
	if (index < 0)
		return index;
	*device = (struct stp_cm_device){
		.node_guid = port->node_guid,
		.gid = port->gids[index].gid,
		.remote_gid = remote < 0 ? ends->remote : port->gids[remote].gid,
		.gid_index = index,
		.mtu = device_mtu_within(stp_min(port->link_mtu, port->gids[index].link_mtu)),
	};
	return 0;
}

int device_find(const struct cm_session *session, const struct stp_cm_ends *ends, u32 ifindex,
		struct stp_cm_device *device)
{
	int error = -ENODEV;

	for (u32 i = 0; i < session->instance->num_devices && error; i++)
		error = find_on(instance_device(session->instance, i), ends, ifindex, device);
	return error;
}
