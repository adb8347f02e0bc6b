// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gid_table.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>

#include "addresses.h"
#include "libstp/control/scope.h"

#define LAST_INDEX (STP_GID_TABLE_SIZE - 1)

/* Reasons to list an address later. Each outweighs all that come before it here. */
enum demerit {
	OFF_PRIMARY = 1 << 0,
	IPV6 = 1 << 1,
	OFF_DEFAULT_ROUTE = 1 << 2, /* only for the first entry of its family */
	LINK_LOCAL = 1 << 3,
	INWARD = 1 << 4,
	NO_CARRIER = 1 << 5,
	LOOPBACK = 1 << 6,
};

enum reach {
	REACHES_NOBODY,
	REACHES_GUESTS,
	REACHES_HOSTS
};

struct layout {
	const struct stp_netdevs *netdevs;
	bool has_network; /* whether any address but loopback's is running */
	struct family {
		u32 default_ifindex;
		enum reach reach; /* the farthest of any routable address */
	} ipv4, ipv6;
	const struct address *slots[LAST_INDEX];
};

static const struct family *family_of(const struct layout *layout, const struct address *address)
{
	return stp_gid_is_ipv4(&address->entry.gid) ? &layout->ipv4 : &layout->ipv6;
}

static enum reach reach_of(const struct layout *layout, const struct address *address)
{
	u32 ifindex = address->entry.ifindex;

	return address->is_inward && ifindex != layout->ipv4.default_ifindex &&
			       ifindex != layout->ipv6.default_ifindex
		       ? REACHES_GUESTS
		       : REACHES_HOSTS;
}

static enum reach farthest_reach(const struct layout *layout)
{
	return stp_max(layout->ipv4.reach, layout->ipv6.reach);
}

/* Whether it is loopback, or stays within this machine where another address does not. */
static bool is_last_resort(const struct layout *layout, const struct address *address)
{
	return gid_is_loopback(&address->entry.gid) ||
	       reach_of(layout, address) < farthest_reach(layout);
}

static bool has_entry_of(const struct layout *layout, const struct family *family)
{
	for (int i = 0; i < LAST_INDEX; i++) {
		if (layout->slots[i] && family_of(layout, layout->slots[i]) == family)
			return true;
	}
	return false;
}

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
	const struct family *family = family_of(layout, address);
	const struct address *first = first_entry(layout);
	const struct stp_gid_entry *entry = &address->entry;
	bool is_off_route = entry->ifindex != family->default_ifindex;

	return (first && entry->ifindex != first->entry.ifindex ? OFF_PRIMARY : 0) |
	       (stp_gid_is_ipv4(&entry->gid) ? 0 : IPV6) |
	       (is_off_route && !has_entry_of(layout, family) ? OFF_DEFAULT_ROUTE : 0) |
	       (gid_is_link_local(&entry->gid) ? LINK_LOCAL : 0) |
	       (is_last_resort(layout, address) ? INWARD : 0) |
	       (address->running ? 0 : NO_CARRIER) | (gid_is_loopback(&entry->gid) ? LOOPBACK : 0);
}

/* Loopback, and such as those of the links to containers, of which a host may have hundreds. */
static bool is_idle(const struct layout *layout, const struct address *address)
{
	unsigned int sum = demerits(layout, address);

	return sum & OFF_PRIMARY && sum >= LINK_LOCAL;
}

static bool is_chosen(const struct stp_netdevs *netdevs, const struct address *address)
{
	for (u32 i = 0; i < netdevs->count; i++) {
		if (!strcmp(netdevs->name[i], address->netdev))
			return true;
	}
	return !netdevs->count;
}

/* Programs take the first entry of a family, so none may be first that reaches no other host. */
static bool belongs(const struct layout *layout, const struct address *address, bool was_listed)
{
	enum reach reach = family_of(layout, address)->reach;

	if (layout->netdevs->count)
		return is_chosen(layout->netdevs, address);
	if (layout->has_network && is_last_resort(layout, address) &&
	    (reach == REACHES_NOBODY || reach < farthest_reach(layout)))
		return false;
	return address->running || was_listed || gid_is_loopback(&address->entry.gid);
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

/* They lead the table exactly while there is nothing better, and so move when that changes. */
static void unseat_last_resorts(struct layout *layout)
{
	if (layout->netdevs->count || (layout->slots[0] && !layout->has_network))
		return;
	for (int i = 0; i < LAST_INDEX; i++) {
		if (layout->slots[i] && !is_last_resort(layout, layout->slots[i]))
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
	u32 ipv4_default = addresses_default_ifindex(AF_INET);
	u32 ipv6_default = addresses_default_ifindex(AF_INET6);

	layout->ipv4.default_ifindex = ipv4_default ? ipv4_default : ipv6_default;
	layout->ipv6.default_ifindex = ipv6_default ? ipv6_default : ipv4_default;
	for (const struct address *at = list->items; at < list->items + list->count; at++) {
		const struct stp_gid *gid = &at->entry.gid;
		struct family *family = stp_gid_is_ipv4(gid) ? &layout->ipv4 : &layout->ipv6;

		if (!at->running || gid_is_loopback(gid) || !is_chosen(layout->netdevs, at))
			continue;
		layout->has_network = true;
		if (!gid_is_link_local(gid))
			family->reach = stp_max(family->reach, reach_of(layout, at));
	}
}

void gid_table_update(struct gid_table *table, const struct stp_netdevs *netdevs)
{
	struct layout layout = { .netdevs = netdevs };
	const struct address *first;

	survey(&layout);
	keep_survivors(&layout, &table->port);
	unseat_last_resorts(&layout);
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
