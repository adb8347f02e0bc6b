// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "addresses.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/route.h>

#include "libstp/os/fds.h"
#include "utils/stpd/base/loop.h"

#define RETRY_DELAY (100 * STP_MSEC)

static struct nl_sock *queries, *announcements;
static struct watch announcement_watch;
static struct timer retry;
static struct address_list current;
static void (*on_change)(void);

static bool to_gid(struct nl_addr *local, struct stp_gid *gid)
{
	int family = local ? nl_addr_get_family(local) : AF_UNSPEC;
	size_t length = family == AF_INET ? 4 : 16;

	if ((family != AF_INET && family != AF_INET6) || nl_addr_get_len(local) != length)
		return false;
	*gid = (struct stp_gid){ .raw = { [10] = 0xff, [11] = 0xff } };
	memcpy(gid->raw + sizeof(gid->raw) - length, nl_addr_get_binary_addr(local), length);
	return true;
}

static bool is_of_kind(struct rtnl_link *link, const char *kind)
{
	const char *own = link ? rtnl_link_get_type(link) : NULL;

	return own && !strcmp(own, kind);
}

static bool has_uplink(struct rtnl_link *bridge, struct nl_cache *links)
{
	for (struct nl_object *o = nl_cache_get_first(links); o; o = nl_cache_get_next(o)) {
		struct rtnl_link *port = (struct rtnl_link *)o;

		if (rtnl_link_get_master(port) == rtnl_link_get_ifindex(bridge) &&
		    !is_of_kind(port, "veth") && !is_of_kind(port, "tun") &&
		    !is_of_kind(port, "dummy"))
			return true;
	}
	return false;
}

static bool ends_here(struct rtnl_link *veth, struct nl_cache *links)
{
	struct rtnl_link *end = rtnl_link_get(links, rtnl_link_get_link(veth));
	bool is_here =
		end && rtnl_link_get_link_netnsid(veth, &(s32){ 0 }) && !rtnl_link_get_master(end);

	rtnl_link_put(end);
	return is_here;
}

static bool is_bridged(struct rtnl_link *link, struct nl_cache *links)
{
	struct rtnl_link *master = rtnl_link_get(links, rtnl_link_get_master(link));
	bool is_port = is_of_kind(master, "bridge");

	rtnl_link_put(master);
	return is_port;
}

static bool is_inward(struct rtnl_link *link, struct nl_cache *links)
{
	if (is_of_kind(link, "bridge"))
		return !has_uplink(link, links);
	return is_of_kind(link, "dummy") || is_bridged(link, links) ||
	       (is_of_kind(link, "veth") && ends_here(link, links));
}

static bool describe(struct rtnl_addr *source, struct nl_cache *links, struct address *address)
{
	struct rtnl_link *link;
	unsigned int flags;

	if ((rtnl_addr_get_flags(source) & (IFA_F_TENTATIVE | IFA_F_DADFAILED)) ||
	    !to_gid(rtnl_addr_get_local(source), &address->entry.gid))
		return false;
	link = rtnl_link_get(links, rtnl_addr_get_ifindex(source));
	if (!link)
		return false;

	flags = rtnl_link_get_flags(link);
	address->entry.ifindex = rtnl_link_get_ifindex(link);
	address->entry.link_mtu = rtnl_link_get_mtu(link);
	(void)snprintf(address->netdev, sizeof(address->netdev), "%s", rtnl_link_get_name(link));
	/* IFF_RUNNING trails the carrier by up to a second. */
	address->running =
		(flags & IFF_UP) && ((flags & IFF_RUNNING) || rtnl_link_get_carrier(link));
	address->is_inward = is_inward(link, links);
	rtnl_link_put(link);
	return true;
}

static int replace_list(struct nl_cache *addresses, struct nl_cache *links)
{
	struct address_list list = { calloc(nl_cache_nitems(addresses) + 1, sizeof(*list.items)),
				     0 };

	if (!list.items)
		return -ENOMEM;
	for (struct nl_object *o = nl_cache_get_first(addresses); o; o = nl_cache_get_next(o))
		list.count += describe((struct rtnl_addr *)o, links, &list.items[list.count]);
	free(current.items);
	current = list;
	return 0;
}

static int load(void)
{
	struct nl_cache *links = NULL, *addresses = NULL;
	int error = -EIO;

	if (!rtnl_link_alloc_cache(queries, AF_UNSPEC, &links) &&
	    !rtnl_addr_alloc_cache(queries, &addresses))
		error = replace_list(addresses, links);
	nl_cache_free(addresses);
	nl_cache_free(links);
	return error;
}

static void reload(struct timer *timer)
{
	if (load())
		timer_start(timer, RETRY_DELAY);
	else
		on_change();
}

/* Announcements can be lost, so each is taken only as a cue to list everything again. */
void addresses_catch_up(void)
{
	bool announced = false;

	while (stp_discard_message(announcement_watch.fd) >= 0 || errno == ENOBUFS)
		announced = true;
	if (announced)
		reload(&retry);
}

static void announcement_ready(struct watch *watch)
{
	(void)watch;
	addresses_catch_up();
}

static struct nl_sock *open_socket(void)
{
	struct nl_sock *socket = nl_socket_alloc();

	if (socket && !nl_connect(socket, NETLINK_ROUTE)) {
		/* gVisor would acknowledge a listing before its end, where libnl then stops. */
		nl_socket_disable_auto_ack(socket);
		return socket;
	}
	nl_socket_free(socket);
	return NULL;
}

int addresses_follow(void (*changed)(void))
{
	int error;

	queries = open_socket();
	announcements = open_socket();
	if (!queries || !announcements)
		return -EIO;
	/* gVisor announces nothing, and its addresses are fixed when the sandbox starts. */
	(void)nl_socket_add_memberships(announcements, RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR,
					RTNLGRP_IPV6_IFADDR, 0);

	on_change = changed;
	timer_init(&retry, reload);
	announcement_watch = (struct watch){ nl_socket_get_fd(announcements), announcement_ready };
	error = watch_start(&announcement_watch, EPOLLIN);
	return error ? error : load();
}

const struct address_list *addresses_current(void)
{
	return &current;
}

const struct address *addresses_find(const struct stp_gid *gid)
{
	for (size_t i = 0; i < current.count; i++) {
		if (stp_gid_equal(&current.items[i].entry.gid, gid))
			return &current.items[i];
	}
	return NULL;
}

static bool is_default_route(struct rtnl_route *route)
{
	return rtnl_route_get_table(route) == RT_TABLE_MAIN &&
	       rtnl_route_get_type(route) == RTN_UNICAST && rtnl_route_get_nnexthops(route) &&
	       !nl_addr_get_prefixlen(rtnl_route_get_dst(route));
}

u32 addresses_default_ifindex(int family)
{
	struct rtnl_route *best = NULL;
	struct nl_cache *routes;
	u32 ifindex;

	if (rtnl_route_alloc_cache(queries, family, 0, &routes))
		return 0;
	for (struct nl_object *o = nl_cache_get_first(routes); o; o = nl_cache_get_next(o)) {
		struct rtnl_route *route = (struct rtnl_route *)o;

		if (rtnl_route_get_family(route) == family && is_default_route(route) &&
		    (!best || rtnl_route_get_priority(route) < rtnl_route_get_priority(best)))
			best = route;
	}
	ifindex = best ? rtnl_route_nh_get_ifindex(rtnl_route_nexthop_n(best, 0)) : 0;
	nl_cache_free(routes);
	return ifindex;
}

bool gid_is_loopback(const struct stp_gid *gid)
{
	return stp_gid_is_ipv4(gid) ? gid->raw[12] == IN_LOOPBACKNET
				    : !memcmp(gid, &in6addr_loopback, sizeof(*gid));
}

bool gid_is_link_local(const struct stp_gid *gid)
{
	return stp_gid_is_ipv4(gid) ? gid->raw[12] == 169 && gid->raw[13] == 254
				    : gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}
