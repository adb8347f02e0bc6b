// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connected.h"

#include <errno.h>

#include "address.h"
#include "libstp/os/private_fds.h"
#include "sending_socket.h"

static int let_port_be_shared(int one, int other, int may)
{
	return setsockopt(one, SOL_SOCKET, SO_REUSEADDR, &may, sizeof(may)) ||
	       setsockopt(other, SOL_SOCKET, SO_REUSEADDR, &may, sizeof(may));
}

static int attach(int fd, int unconnected, const struct stp_flow *flow)
{
	union stp_sockaddr from = stp_sockaddr_from_gid(&flow->source, flow->source_port, 0);
	union stp_sockaddr to =
		stp_sockaddr_from_gid(&flow->destination, flow->destination_port, 0);
	int error = 0;

	if (let_port_be_shared(unconnected, fd, true) || bind(fd, &from.generic, sizeof(from)) ||
	    syscall(SYS_connect, fd, &to, sizeof(to)))
		error = -errno;
	let_port_be_shared(unconnected, fd, false);
	return error;
}

int stp_connected_open(struct stp_connected *connected, int unconnected,
		       const struct stp_flow *flow)
{
	int error = stp_sending_socket_open(&connected->fd, stp_gid_is_ipv4(&flow->destination));

	connected->ends =
		(struct stp_origin){ .source = flow->source, .destination = flow->destination };
	if (!error)
		error = attach(connected->fd, unconnected, flow);
	if (error)
		stp_private_fd_close(&connected->fd);
	return error;
}

static bool adopt_marks(struct stp_connected *connected, const struct stp_origin *ends)
{
	bool is_ipv4 = stp_gid_is_ipv4(&ends->destination);
	int level = is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6, fd = connected->fd;
	int traffic_class = ends->traffic_class, hop_limit = ends->hop_limit ? ends->hop_limit : -1;

	if (setsockopt(fd, level, is_ipv4 ? IP_TOS : IPV6_TCLASS, &traffic_class, sizeof(int)))
		return false;
	connected->ends.traffic_class = ends->traffic_class;
	if (setsockopt(fd, level, is_ipv4 ? IP_TTL : IPV6_UNICAST_HOPS, &hop_limit, sizeof(int)))
		return false;
	connected->ends.hop_limit = ends->hop_limit;
	return true;
}

bool stp_connected_serves(struct stp_connected *connected, const struct stp_origin *ends)
{
	const struct stp_origin *own = &connected->ends;

	if (connected->fd < 0 || !stp_gid_equal(&own->destination, &ends->destination) ||
	    !stp_gid_equal(&own->source, &ends->source))
		return false;
	return (own->traffic_class == ends->traffic_class && own->hop_limit == ends->hop_limit) ||
	       adopt_marks(connected, ends);
}
