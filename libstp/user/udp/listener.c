// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <string.h>
#include <unistd.h>

#include "address.h"

struct option {
	int level, name, value;
};

/* A kernel that lacks one of these is only slower, or says less. */
static const struct option wishes[] = {
	{ SOL_SOCKET, SO_RCVBUF, STP_SOCKET_BUFFER },
	{ SOL_SOCKET, SO_RXQ_OVFL, 1 },
	{ IPPROTO_IP, IP_RECVTOS, 1 },
	{ IPPROTO_IPV6, IPV6_RECVTCLASS, 1 },
	{ IPPROTO_UDP, UDP_GRO, 1 },
	{ IPPROTO_UDP, UDP_NO_CHECK6_RX, 1 }, /* cards and rxe send no checksum */
};

static int set_option(int socket, struct option option)
{
	return setsockopt(socket, option.level, option.name, &option.value, sizeof(option.value));
}

static int report_destinations(int socket, bool dual_stack)
{
	if (!dual_stack)
		return set_option(socket, (struct option){ IPPROTO_IP, IP_PKTINFO, 1 });
	return set_option(socket, (struct option){ IPPROTO_IPV6, IPV6_V6ONLY, 0 }) ||
	       set_option(socket, (struct option){ IPPROTO_IPV6, IPV6_RECVPKTINFO, 1 });
}

void stp_listener_take_multicast(int socket, bool on)
{
	set_option(socket, (struct option){ IPPROTO_IP, IP_MULTICAST_ALL, on });
	set_option(socket, (struct option){ IPPROTO_IPV6, IPV6_MULTICAST_ALL, on });
}

void stp_listener_report_headers(int socket, bool on)
{
	set_option(socket, (struct option){ IPPROTO_IP, IP_RECVTTL, on });
	set_option(socket, (struct option){ IPPROTO_IPV6, IPV6_RECVHOPLIMIT, on });
}

int stp_listener_socket(void)
{
	const int type = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	int fd = socket(AF_INET6, type, 0);
	bool dual_stack = fd >= 0;

	if (!dual_stack)
		fd = socket(AF_INET, type, 0);
	if (fd < 0)
		return -errno;
	if (report_destinations(fd, dual_stack)) {
		int error = -errno;

		close(fd);
		return error;
	}
	for (size_t i = 0; i < STP_ARRAY_SIZE(wishes); i++)
		set_option(fd, wishes[i]);
	stp_listener_take_multicast(fd, false);
	return fd;
}

int stp_listener_bind(int socket, u16 port)
{
	union stp_sockaddr any = {};
	socklen_t size = sizeof(any);

	if (getsockname(socket, &any.generic, &size))
		return -errno;
	any.v4.sin_port = htons(port);
	return bind(socket, &any.generic, size) ? -errno : 0;
}

static void read_ipv4_arrival(const struct in_pktinfo *info, struct stp_datagram *datagram)
{
	datagram->flow.destination = stp_gid_from_ipv4(info->ipi_addr);
	datagram->ifindex = info->ipi_ifindex;
}

static void read_ipv6_arrival(const struct in6_pktinfo *info, struct stp_datagram *datagram)
{
	memcpy(&datagram->flow.destination, &info->ipi6_addr, sizeof(struct stp_gid));
	datagram->ifindex = info->ipi6_ifindex;
}

static void read_ancillary(struct cmsghdr *item, struct stp_datagram *datagram)
{
	const void *data = CMSG_DATA(item);
	int level = item->cmsg_level, type = item->cmsg_type;

	if (level == IPPROTO_UDP && type == UDP_GRO)
		datagram->segment_size = *(const int *)data;
	else if (level == IPPROTO_IPV6 && type == IPV6_PKTINFO)
		read_ipv6_arrival(data, datagram);
	else if (level == IPPROTO_IP && type == IP_PKTINFO)
		read_ipv4_arrival(data, datagram);
	else if (level == SOL_SOCKET && type == SO_RXQ_OVFL)
		datagram->socket_drops = *(const u32 *)data;
	else if (level == IPPROTO_IP && type == IP_TOS)
		datagram->flow.traffic_class = *(const u8 *)data;
	else if (level == IPPROTO_IPV6 && type == IPV6_TCLASS)
		datagram->flow.traffic_class = *(const int *)data;
	else if ((level == IPPROTO_IP && type == IP_TTL) ||
		 (level == IPPROTO_IPV6 && type == IPV6_HOPLIMIT))
		datagram->flow.hop_limit = *(const int *)data;
}

int stp_listener_receive(int socket, u16 port, struct iovec *iov, size_t iov_count, int flags,
			 struct stp_datagram *datagram)
{
	_Alignas(struct cmsghdr) char ancillary[256];
	union stp_sockaddr source;
	struct msghdr message = {
		.msg_name = &source,
		.msg_namelen = sizeof(source),
		.msg_iov = iov,
		.msg_iovlen = iov_count,
		.msg_control = ancillary,
		.msg_controllen = sizeof(ancillary),
	};
	ssize_t length = stp_sys_recvmsg(socket, &message, flags | MSG_DONTWAIT | MSG_TRUNC);

	if (length < 0)
		return -errno;
	*datagram = (struct stp_datagram){
		.flow.source = stp_gid_from_sockaddr(&source),
		.flow.source_port = ntohs(source.v4.sin_port),
		.flow.destination_port = port,
		.length = length,
		.segment_size = length,
	};
	for (struct cmsghdr *item = CMSG_FIRSTHDR(&message); item;
	     item = CMSG_NXTHDR(&message, item))
		read_ancillary(item, datagram);
	return 0;
}

int stp_listener_relay(int socket, const u8 *bytes, const struct stp_datagram *datagram)
{
	struct iovec iov[] = { { (void *)datagram, sizeof(*datagram) },
			       { (void *)bytes, datagram->length } };
	const struct msghdr message = { .msg_iov = iov, .msg_iovlen = STP_ARRAY_SIZE(iov) };

	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int stp_listener_receive_relayed(int socket, struct iovec *iov, size_t iov_count, int flags,
				 struct stp_datagram *datagram)
{
	struct msghdr message = { .msg_iov = iov, .msg_iovlen = iov_count };
	ssize_t length;

	iov[0] = (struct iovec){ datagram, sizeof(*datagram) };
	length = stp_sys_recvmsg(socket, &message, flags | MSG_DONTWAIT);
	if (length < (ssize_t)sizeof(*datagram))
		return length < 0 ? -errno : -ECONNRESET;
	datagram->socket_drops = 0; /* stpd counts those */
	return 0;
}
