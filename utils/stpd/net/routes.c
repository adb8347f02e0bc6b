// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "routes.h"

#include <errno.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>

#include "libstp/user/udp/address.h"
#include "utils/stpd/device/addresses.h"

#define NUD_USABLE (NUD_PERMANENT | NUD_NOARP | NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE)

static struct nl_sock *get_socket(void)
{
	static struct nl_sock *socket;

	if (socket)
		return socket;
	socket = nl_socket_alloc();
	if (socket && !nl_connect(socket, NETLINK_ROUTE)) {
		nl_socket_disable_auto_ack(socket);
	} else {
		nl_socket_free(socket);
		socket = NULL;
	}
	return socket;
}

/* A question is a page, so whatever is added to one here fits. */
static struct nl_msg *new_question(int type, void *header, size_t size)
{
	struct nl_msg *question = nlmsg_alloc_simple(type, 0);

	if (question)
		nlmsg_append(question, header, size, NLMSG_ALIGNTO);
	return question;
}

/* Frees the question, which may be NULL. After a success the caller frees the answer. */
static int ask(struct nl_msg *question, struct nlmsghdr **answer)
{
	struct nl_sock *socket = get_socket();
	bool sent = socket && question && nl_send_auto(socket, question) >= 0;
	struct sockaddr_nl kernel;
	int error;

	nlmsg_free(question);
	if (!sent || nl_recv(socket, &kernel, (unsigned char **)answer, NULL) <= 0)
		return -ENOBUFS;
	if ((*answer)->nlmsg_type != NLMSG_ERROR)
		return 0;
	error = ((struct nlmsgerr *)nlmsg_data(*answer))->error;
	free(*answer);
	return error < 0 ? error : -EIO;
}

static int family_of(const struct stp_gid *gid)
{
	return stp_gid_is_ipv4(gid) ? AF_INET : AF_INET6;
}

static int size_of(const struct stp_gid *gid)
{
	return stp_gid_is_ipv4(gid) ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static void put_address(struct nl_msg *question, int type, const struct stp_gid *gid)
{
	if (question && !stp_gid_is_zero(gid))
		nla_put(question, type, size_of(gid), gid->raw + sizeof(*gid) - size_of(gid));
}

static void get_address(struct nlmsghdr *answer, int type, struct stp_gid *gid)
{
	struct nlattr *attribute = nlmsg_find_attr(answer, sizeof(struct rtmsg), type);

	if (attribute && nla_len(attribute) == sizeof(struct in_addr))
		*gid = stp_gid_from_ipv4(*(struct in_addr *)nla_data(attribute));
	else if (attribute)
		nla_memcpy(gid, attribute, sizeof(*gid));
}

/* gVisor's routes name no source. */
static void choose_source(const struct stp_gid *destination, struct route *route)
{
	const struct address_list *list = addresses_current();

	for (size_t i = 0; i < list->count && stp_gid_is_zero(&route->source); i++) {
		const struct stp_gid_entry *entry = &list->items[i].entry;

		if (entry->ifindex == route->ifindex &&
		    family_of(&entry->gid) == family_of(destination))
			route->source = entry->gid;
	}
}

static void read_route(struct nlmsghdr *answer, const struct stp_gid *destination,
		       struct route *route)
{
	const struct rtmsg *header = nlmsg_data(answer);
	struct nlattr *interface = nlmsg_find_attr(answer, sizeof(*header), RTA_OIF);
	struct nlattr *metrics = nlmsg_find_attr(answer, sizeof(*header), RTA_METRICS);
	struct nlattr *mtu =
		metrics ? nla_find(nla_data(metrics), nla_len(metrics), RTAX_MTU) : NULL;

	route->mtu = mtu ? nla_get_u32(mtu) : 0;
	if (stp_gid_is_zero(&route->source))
		get_address(answer, RTA_PREFSRC, &route->source);
	if (interface)
		route->ifindex = nla_get_u32(interface);
	choose_source(destination, route);
	route->next_hop = (struct stp_gid){};
	if (header->rtm_type == RTN_UNICAST && !nlmsg_find_attr(answer, sizeof(*header), RTA_VIA)) {
		route->next_hop = *destination;
		get_address(answer, RTA_GATEWAY, &route->next_hop);
	}
}

int route_find(const struct stp_gid *destination, struct route *route)
{
	struct rtmsg header = {
		.rtm_family = family_of(destination),
		.rtm_dst_len = 8 * size_of(destination),
		.rtm_src_len = stp_gid_is_zero(&route->source) ? 0 : 8 * size_of(destination),
	};
	struct nl_msg *question = new_question(RTM_GETROUTE, &header, sizeof(header));
	struct nlmsghdr *answer;
	int error;

	put_address(question, RTA_DST, destination);
	put_address(question, RTA_SRC, &route->source);
	if (question && route->ifindex)
		nla_put_u32(question, RTA_OIF, route->ifindex);
	error = ask(question, &answer);
	if (error)
		return error;
	read_route(answer, destination, route);
	free(answer);
	return 0;
}

static bool neighbour_is_known(const struct route *route)
{
	struct ndmsg header = { .ndm_family = family_of(&route->next_hop),
				.ndm_ifindex = route->ifindex };
	struct nl_msg *question = new_question(RTM_GETNEIGH, &header, sizeof(header));
	struct nlmsghdr *answer;
	bool known;
	int error;

	put_address(question, NDA_DST, &route->next_hop);
	error = ask(question, &answer);
	if (error)
		return error == -EOPNOTSUPP; /* there is no table to ask */
	known = ((struct ndmsg *)nlmsg_data(answer))->ndm_state & NUD_USABLE;
	free(answer);
	return known;
}

static bool has_no_neighbours(u32 ifindex)
{
	struct ifinfomsg header = { .ifi_index = ifindex };
	struct nlmsghdr *answer;
	unsigned int flags;

	if (ask(new_question(RTM_GETLINK, &header, sizeof(header)), &answer))
		return false;
	flags = ((struct ifinfomsg *)nlmsg_data(answer))->ifi_flags;
	free(answer);
	return flags & (IFF_NOARP | IFF_LOOPBACK | IFF_POINTOPOINT);
}

bool route_is_ready(const struct route *route)
{
	return stp_gid_is_zero(&route->next_hop) || neighbour_is_known(route) ||
	       has_no_neighbours(route->ifindex);
}
