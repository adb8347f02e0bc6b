// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gid_table.h"

#include <limits.h>
#include <string.h>

#include "addresses.h"
#include "libstp/control/scope.h"

#define LAST_INDEX (STP_GID_TABLE_SIZE - 1)

/* Reasons to list an address later. Each outweighs all that come before it here. */
enum demerit {
	OFF_PRIMARY = 1 << 0,
	IPV6 = 1 << 1,
	OFF_DEFAULT_ROUTE = 1 << 2, /* only for the first entry */
	LINK_LOCAL = 1 << 3,
	NO_CARRIER = 1 << 4,
	LOOPBACK = 1 << 5,
};

struct layout {
	const struct stp_netdevs *netdevs;
	bool has_network;   /* whether any address could reach another host */
	bool has_routed[2]; /* and one of IPv6, or IPv4, a host beyond its link */
	u32 default_ifindex;
	const struct address *slots[LAST_INDEX];
};

static const struct address *first_entry(const struct layout *layout)
{
	for (int i = 0; i < LAST_INDEX; i++) {
		if (layout->slots[i])
			return layout->slots[i];
	}
	return NULL;
}

static unsigned int demerits(const struct layout *layout, const struct address *address)
{
	const struct address *first = first_entry(layout);
	const struct stp_gid_entry *entry = &address->entry;

	return (first && entry->ifindex != first->entry.ifindex ? OFF_PRIMARY : 0) |
	       (stp_gid_is_ipv4(&entry->gid) ? 0 : IPV6) |
	       (!first && entry->ifindex != layout->default_ifindex ? OFF_DEFAULT_ROUTE : 0) |
	       (gid_is_link_local(&entry->gid) ? LINK_LOCAL : 0) |
	       (address->running ? 0 : NO_CARRIER) | (gid_is_loopback(&entry->gid) ? LOOPBACK : 0);
}

/* Loopback, and such as those of the links to containers, of which a host may have hundreds. */
static bool is_idle(const struct layout *layout, const struct address *address)
{
	unsigned int sum = demerits(layout, address);

	return sum & OFF_PRIMARY && sum & (LINK_LOCAL | NO_CARRIER | LOOPBACK);
}

/* Programs take the first entry of a family, so none may be first that reaches no other host. */
static bool belongs(const struct layout *layout, const struct address *address, bool was_listed)
{
	const struct stp_netdevs *netdevs = layout->netdevs;

	for (u32 i = 0; i < netdevs->count; i++) {
		if (!strcmp(netdevs->name[i], address->netdev))
			return true;
	}
	if (netdevs->count)
		return false;
	if (gid_is_loopback(&address->entry.gid))
		return !layout->has_network ||
		       layout->has_routed[stp_gid_is_ipv4(&address->entry.gid)];
	return address->running || was_listed;
}

static bool is_listed(const struct layout *layout, const struct address *address)
{
	for (int i = 0; i < LAST_INDEX; i++) {
		if (layout->slots[i] == address)
			return true;
	}
	return false;
}

static void keep_survivors(struct layout *layout, const struct stp_port_state *before)
{
	const struct address_list *list = addresses_current();

	for (const struct address *at = list->items; at < list->items + list->count; at++) {
		for (int i = 0; i < LAST_INDEX; i++) {
			if (before->gids[i].ifindex == at->entry.ifindex &&
			    stp_gid_equal(&before->gids[i].gid, &at->entry.gid) &&
			    belongs(layout, at, true))
				layout->slots[i] = at;
		}
	}
}

/* Loopback leads the table exactly while there is no network, and so must move when that changes.
 */
static void unseat_loopback(struct layout *layout)
{
	if (layout->netdevs->count || (layout->slots[0] && !layout->has_network))
		return;
	for (int i = 0; i < LAST_INDEX; i++) {
		if (layout->slots[i] && !gid_is_loopback(&layout->slots[i]->entry.gid))
			return;
		layout->slots[i] = NULL;
	}
}

static const struct address *best_newcomer(const struct layout *layout)
{
	const struct address_list *list = addresses_current();
	const struct address *best = NULL;
	unsigned int fewest = UINT_MAX;

	for (const struct address *at = list->items; at < list->items + list->count; at++) {
		unsigned int sum = demerits(layout, at);

		if (sum < fewest && belongs(layout, at, false) && !is_listed(layout, at)) {
			best = at;
			fewest = sum;
		}
	}
	return best;
}

/* Idle addresses fill the table from its end, and give way when it is full. Returns -1 for none. */
static int slot_for(const struct layout *layout, const struct address *address)
{
	bool idle = is_idle(layout, address);

	for (int i = 0; i < LAST_INDEX; i++) {
		int index = idle ? LAST_INDEX - 1 - i : i;

		if (!layout->slots[index])
			return index;
	}
	for (int i = 0; i < LAST_INDEX && !idle; i++) {
		if (is_idle(layout, layout->slots[i]))
			return i;
	}
	return -1;
}

static void admit_newcomers(struct layout *layout)
{
	if (!first_entry(layout))
		layout->default_ifindex = addresses_default_ifindex();
	for (;;) {
		const struct address *address = best_newcomer(layout);
		int index = address ? slot_for(layout, address) : -1;

		if (index < 0)
			return;
		layout->slots[index] = address;
	}
}

static void place(struct gid_table *table, int index, const struct address *address)
{
	struct stp_port_state *port = &table->port;

	port->gids[index] = address->entry;
	memcpy(table->netdev[index], address->netdev, IF_NAMESIZE);
	port->active |= address->running;
	if (!port->link_mtu || address->entry.ifindex != STP_LOOPBACK_IFINDEX)
		port->link_mtu = stp_max(port->link_mtu, address->entry.link_mtu);
}

static void survey(struct layout *layout)
{
	const struct address_list *list = addresses_current();

	for (const struct address *at = list->items; at < list->items + list->count; at++) {
		const struct stp_gid *gid = &at->entry.gid;

		if (!at->running || gid_is_loopback(gid))
			continue;
		layout->has_network = true;
		layout->has_routed[stp_gid_is_ipv4(gid)] |= !gid_is_link_local(gid);
	}
}

void gid_table_update(struct gid_table *table, const struct stp_netdevs *netdevs)
{
	struct layout layout = { .netdevs = netdevs };
	const struct address *first;

	survey(&layout);
	keep_survivors(&layout, &table->port);
	unseat_loopback(&layout);
	admit_newcomers(&layout);

	*table = (struct gid_table){ .port.node_guid = table->port.node_guid };
	for (int i = 0; i < LAST_INDEX; i++) {
		if (layout.slots[i])
			place(table, i, layout.slots[i]);
	}
	first = first_entry(&layout);
	if (first && !gid_is_loopback(&first->entry.gid))
		place(table, LAST_INDEX, first);
}

int gid_table_first(const struct gid_table *table)
{
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		if (table->port.gids[i].ifindex)
			return i;
	}
	return 0;
}
