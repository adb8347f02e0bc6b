// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gid_table.h"

#include <limits.h>
#include <netinet/in.h>
#include <string.h>

#include "addresses.h"
#include "libstp/control/scope.h"

/* Reasons to list an address later. Each outweighs all that come before it here. */
enum demerit {
	OFF_DEFAULT_ROUTE = 1 << 0,
	IPV6 = 1 << 1,
	NO_CARRIER = 1 << 2,
	LOOPBACK = 1 << 3,
	LINK_LOCAL = 1 << 4,
	SWITCHED_OFF = 1 << 5,
	/* perftest takes the first IPv4 entry and most other programs index 0: make them agree. */
	IPV6_AT_INDEX_0 = 1 << 6,
};

static unsigned int scope_demerit(const struct stp_gid *gid)
{
	struct in6_addr ipv6;

	if (stp_gid_is_ipv4(gid)) {
		if (gid->raw[12] == IN_LOOPBACKNET)
			return LOOPBACK;
		/* 169.254/16 reaches a neighbour, so it is a better index 0 than loopback. */
		return gid->raw[12] == 169 && gid->raw[13] == 254 ? NO_CARRIER | IPV6 : 0;
	}
	memcpy(&ipv6, gid->raw, sizeof(ipv6));
	if (IN6_IS_ADDR_LOOPBACK(&ipv6))
		return LOOPBACK;
	return IN6_IS_ADDR_LINKLOCAL(&ipv6) ? LINK_LOCAL : 0;
}

static unsigned int demerits(const struct address *address, int index, u32 default_ifindex)
{
	unsigned int sum = scope_demerit(&address->entry.gid);

	if (address->entry.ifindex != default_ifindex)
		sum |= OFF_DEFAULT_ROUTE;
	if (!stp_gid_is_ipv4(&address->entry.gid))
		sum |= index ? IPV6 : IPV6_AT_INDEX_0;
	if (!address->running)
		sum |= address->up ? NO_CARRIER : SWITCHED_OFF;
	return sum;
}

static bool is_selected(const struct address *address, const struct stp_netdevs *netdevs)
{
	for (u32 i = 0; i < netdevs->count; i++) {
		if (!strcmp(netdevs->name[i], address->netdev))
			return true;
	}
	return !netdevs->count;
}

static int index_of(const struct gid_table *table, const struct address *address)
{
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		const struct stp_gid_entry *entry = &table->port.gids[i];

		if (entry->ifindex == address->entry.ifindex &&
		    stp_gid_equal(&entry->gid, &address->entry.gid))
			return i;
	}
	return -1;
}

static void place(struct gid_table *table, int index, const struct address *address)
{
	table->port.gids[index] = address->entry;
	memcpy(table->netdev[index], address->netdev, IF_NAMESIZE);
	table->port.active |= address->running;
}

/* Returns whether any address is left without an index. */
static bool keep_survivors(struct gid_table *table, const struct stp_netdevs *netdevs)
{
	const struct address_list *list = addresses_current();
	const struct gid_table before = *table;
	bool newcomers = false;

	*table = (struct gid_table){ .port.node_guid = before.port.node_guid };
	for (size_t i = 0; i < list->count; i++) {
		const struct address *address = &list->items[i];
		int index = index_of(&before, address);

		if (!is_selected(address, netdevs))
			continue;
		if (index >= 0)
			place(table, index, address);
		else
			newcomers = true;
	}
	return newcomers;
}

static void fill_slot(struct gid_table *table, int index, const struct stp_netdevs *netdevs,
		      u32 default_ifindex)
{
	const struct address_list *list = addresses_current();
	const struct address *best = NULL;
	unsigned int fewest = UINT_MAX;

	for (size_t i = 0; i < list->count; i++) {
		const struct address *address = &list->items[i];
		unsigned int sum = demerits(address, index, default_ifindex);

		if (sum < fewest && is_selected(address, netdevs) && index_of(table, address) < 0) {
			best = address;
			fewest = sum;
		}
	}
	if (best)
		place(table, index, best);
}

void gid_table_update(struct gid_table *table, const struct stp_netdevs *netdevs)
{
	struct stp_port_state *port = &table->port;
	bool newcomers = keep_survivors(table, netdevs);
	u32 default_ifindex = newcomers ? addresses_default_ifindex() : 0;

	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (newcomers && !port->gids[i].ifindex)
			fill_slot(table, i, netdevs, default_ifindex);
		if (!port->link_mtu || port->gids[i].ifindex != STP_LOOPBACK_IFINDEX)
			port->link_mtu = stp_max(port->link_mtu, port->gids[i].link_mtu);
	}
}

int gid_table_first(const struct gid_table *table)
{
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (table->port.gids[i].ifindex)
			return i;
	}
	return 0;
}
