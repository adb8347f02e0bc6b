// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The receiving socket outlives us in stpd, so it joins nothing: it takes whatever multicast
 * reaches the host, and a socket of our own for each group makes that group reach it.
 */
#include "groups.h"

#include <errno.h>
#include <stdlib.h>

#include "libstp/engine/transport/multicast.h"
#include "libstp/user/udp/address.h"
#include "libstp/os/private_fds.h"

struct membership {
	struct stp_list node;
	struct stp_gid gid;
	int fd;
};

static int join_on(int fd, const struct stp_gid *gid, u32 ifindex)
{
	struct ipv6_mreq v6 = { .ipv6mr_interface = ifindex };
	struct ip_mreqn v4 = { .imr_multiaddr = stp_gid_to_ipv4(gid), .imr_ifindex = (int)ifindex };

	if (stp_gid_is_ipv4(gid))
		return setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &v4, sizeof(v4));
	memcpy(&v6.ipv6mr_multiaddr, gid, sizeof(*gid));
	return setsockopt(fd, IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP, &v6, sizeof(v6));
}

/*
 * Where only one socket would take an IPv4 multicast, Linux lets the port's steering program pick
 * another in its place. So this one takes it too, and is never read.
 */
static int listen_beside(int fd, const struct stp_gid *gid, u16 port)
{
	struct sockaddr_in group = { AF_INET, htons(port), stp_gid_to_ipv4(gid), {} };
	int on = 1, least = 0;

	return setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &on, sizeof(on)) ||
	       setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &least, sizeof(least)) ||
	       bind(fd, (struct sockaddr *)&group, sizeof(group));
}

/* Returns a socket that is a member on every interface of the port that will have it. */
static int join(const struct stp_context *context, const struct stp_gid *gid)
{
	int fd = socket(stp_gid_is_ipv4(gid) ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool joined = false;

	if (fd < 0)
		return -errno;
	if (stp_gid_is_ipv4(gid) && !context->receiver.is_relayed &&
	    listen_beside(fd, gid, context->settings.udp_port))
		return stp_close_failed(fd);
	errno = ENODEV;
	for (size_t i = 0; i < STP_GID_TABLE_SIZE; i++)
		if (!stp_gid_is_zero(&context->port.gids[i].gid))
			joined |= !join_on(fd, gid, context->port.gids[i].ifindex);
	return joined ? fd : stp_close_failed(fd);
}

static int add_membership(struct stp_context *context, const struct stp_gid *gid)
{
	int fd = !context->daemon.has_socket ? -EADDRINUSE : join(context, gid);
	struct membership *membership;
	int error;

	if (fd < 0)
		return fd;
	membership = malloc(sizeof(*membership));
	if (!membership)
		return stp_close_failed(fd);
	membership->gid = *gid;
	error = stp_private_fd(&membership->fd, fd);
	if (error) {
		free(membership);
		return error;
	}
	stp_list_append(&context->groups, &membership->node);
	stp_listener_take_multicast(context->receiver.fd, true);
	return 0;
}

int stp_groups_attach(struct stp_context *context, struct stp_qp *qp, const struct stp_gid *gid)
{
	bool is_new = !stp_multicast_has_members(&context->engine, gid);
	int error = stp_multicast_attach(qp, gid);

	if (error || !is_new)
		return error;
	error = add_membership(context, gid);
	if (error)
		stp_multicast_detach(qp, gid);
	return error;
}

static void leave(struct membership *membership)
{
	stp_list_remove(&membership->node);
	stp_private_fd_close(&membership->fd);
	free(membership);
}

void stp_groups_prune(struct stp_context *context)
{
	struct membership *membership, *next;

	stp_list_for_each_safe(membership, next, &context->groups, node)
		if (!stp_multicast_has_members(&context->engine, &membership->gid))
			leave(membership);
	if (stp_list_empty(&context->groups))
		stp_listener_take_multicast(context->receiver.fd, false);
}

void stp_groups_free(struct stp_context *context)
{
	struct membership *membership, *next;

	stp_list_for_each_safe(membership, next, &context->groups, node)
		leave(membership);
}
