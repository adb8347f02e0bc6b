// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Packets leave in runs of equal size, one system call and one trip through the stack for each
 * run. The ICRC covers the IPv4 identification, which on an unconnected socket that never
 * fragments is the packet's index in its run.
 */
#include "socket_link.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "address.h"
#include "libstp/engine/transport/multicast.h"
#include "libstp/os/spans.h"
#include "libstp/os/private_fds.h"
#include "sending_socket.h"

/* What the kernel charges a socket for a datagram, beyond its bytes. */
#define DATAGRAM_OVERHEAD 1024

/* For a context, as each costs the program a descriptor. */
#define MOST_CONNECTED 16

struct run {
	const struct stp_route *route;
	struct stp_socket_link *socket;
	struct stp_flow flow;
	u32 count;
	u32 segment_size;
	u32 bytes;
	const struct iovec *iov;
	u32 num_iov;
	bool is_of_stream;
};

/* Asks only if something has been sent since it was last found empty. */
static u32 queued_on(int fd, bool *may_hold_any)
{
	int queued = 0;

	/* gVisor does not say, and queues nothing. */
	if (*may_hold_any)
		(void)ioctl(fd, SIOCOUTQ, &queued);
	*may_hold_any = queued;
	return queued;
}

static struct stp_room room(struct stp_link *link)
{
	struct stp_socket_link *socket = stp_container_of(link, struct stp_socket_link, link);

	if (socket->credit >= STP_MAX_DATAGRAM + STP_TX_PACKETS * STP_PACKET_OVERHEAD) {
		link->drained_at = socket->sender->peers->engine->now;
	} else {
		u32 queued = queued_on(socket->fd, &socket->has_sent) +
			     queued_on(socket->connected.fd, &socket->has_sent_connected);

		if (!queued || queued < socket->queued)
			link->drained_at = socket->sender->peers->engine->now;
		socket->queued = queued;
		socket->credit = stp_excess(socket->buffer_size, queued) / 2;
	}
	return (struct stp_room){
		.packets = socket->credit > DATAGRAM_OVERHEAD ? STP_TX_PACKETS : 0,
		.bytes = socket->credit,
	};
}

static void add_ancillary(struct msghdr *message, int level, int type, const void *data,
			  size_t size)
{
	struct cmsghdr *item = (void *)((char *)message->msg_control + message->msg_controllen);

	*item = (struct cmsghdr){ .cmsg_len = CMSG_LEN(size),
				  .cmsg_level = level,
				  .cmsg_type = type };
	memcpy(CMSG_DATA(item), data, size);
	message->msg_controllen += CMSG_SPACE(size);
}

static void address_ipv4(const struct run *run, u32 ifindex, struct msghdr *message)
{
	struct in_pktinfo from = { .ipi_ifindex = (int)ifindex,
				   .ipi_spec_dst = stp_gid_to_ipv4(&run->flow.source) };

	*(struct sockaddr_in *)message->msg_name = (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(run->flow.destination_port),
		.sin_addr = stp_gid_to_ipv4(&run->flow.destination),
	};
	message->msg_namelen = sizeof(struct sockaddr_in);
	add_ancillary(message, IPPROTO_IP, IP_PKTINFO, &from, sizeof(from));
}

static void address_ipv6(const struct run *run, u32 ifindex, struct msghdr *message)
{
	struct sockaddr_in6 *to = message->msg_name;
	struct in6_pktinfo from = { .ipi6_ifindex = ifindex };

	*to = (struct sockaddr_in6){ .sin6_family = AF_INET6,
				     .sin6_port = htons(run->flow.destination_port) };
	memcpy(&to->sin6_addr, &run->flow.destination, sizeof(to->sin6_addr));
	memcpy(&from.ipi6_addr, &run->flow.source, sizeof(from.ipi6_addr));
	message->msg_namelen = sizeof(*to);
	add_ancillary(message, IPPROTO_IPV6, IPV6_PKTINFO, &from, sizeof(from));
}

static bool is_link_local(const struct stp_gid *gid)
{
	return gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

/* Otherwise the routing table chooses the interface. */
static bool needs_interface(const struct stp_origin *ends)
{
	return stp_gid_is_multicast(&ends->destination) || is_link_local(&ends->destination) ||
	       is_link_local(&ends->source);
}

static void address(const struct run *run, struct msghdr *message)
{
	const struct stp_origin *ends = &run->route->ends;
	bool is_ipv4 = run->socket->is_ipv4;
	int level = is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
	int traffic_class = ends->traffic_class, hop_limit = ends->hop_limit;
	u32 ifindex = needs_interface(ends) ? run->route->interface : 0;

	(is_ipv4 ? address_ipv4 : address_ipv6)(run, ifindex, message);
	if (traffic_class)
		add_ancillary(message, level, is_ipv4 ? IP_TOS : IPV6_TCLASS, &traffic_class,
			      sizeof(int));
	if (hop_limit)
		add_ancillary(message, level, is_ipv4 ? IP_TTL : IPV6_HOPLIMIT, &hop_limit,
			      sizeof(int));
}

/* A failure may only be the news of an earlier datagram, so it says nothing of this run. */
static bool send_connected(const struct run *run, const struct msghdr *message)
{
	struct stp_socket_link *socket = run->socket;

	if (!run->is_of_stream || socket->sender->pipeline ||
	    !stp_connected_serves(&socket->connected, &run->route->ends))
		return false;
	socket->has_sent_connected = true;
	return stp_sys_sendmsg(socket->connected.fd, message, MSG_DONTWAIT) >= 0;
}

static int call_kernel(const struct run *run)
{
	_Alignas(struct cmsghdr) char ancillary[STP_MAX_SEND_ANCILLARY] = {};
	struct stp_sender *sender = run->socket->sender;
	u16 segment_size = run->segment_size;
	union stp_sockaddr to;
	struct msghdr message = {
		.msg_iov = (struct iovec *)run->iov,
		.msg_iovlen = run->num_iov,
		.msg_control = ancillary,
	};

	if (run->count > 1)
		add_ancillary(&message, IPPROTO_UDP, UDP_SEGMENT, &segment_size,
			      sizeof(segment_size));
	if (send_connected(run, &message))
		return 0;
	message.msg_name = &to;
	address(run, &message);
	run->socket->has_sent = true;
	/* The engine takes an acknowledgement for sent, and the program may end at once. */
	if (unlikely(sender->pipeline) && run->count == 1)
		stp_pipeline_drain(sender->pipeline);
	else if (unlikely(sender->pipeline) &&
		 stp_pipeline_offer(
			 sender->pipeline, sender->peers->engine,
			 &(struct stp_send){ run->socket->fd, &message, sender->peers->staging,
					     stp_min(run->bytes, STP_BURST_BYTES), run->count }))
		return 0;
	return stp_sys_sendmsg(run->socket->fd, &message, MSG_DONTWAIT) < 0 ? -errno : 0;
}

static void send_and_count(const struct run *run)
{
	struct stp_socket_link *socket = run->socket;
	struct stp_engine *engine = socket->sender->peers->engine;
	int error = call_kernel(run);

	if (likely(!error)) {
		stp_count(engine, STP_CTR_UDP_TX_PACKETS, run->count);
		stp_count(engine, STP_CTR_UDP_TX_BYTES,
			  run->bytes + run->count * stp_ip_udp_size(&run->flow.destination));
		if (unlikely(stp_gid_is_multicast(&run->flow.destination)))
			stp_count(engine, STP_CTR_TX_MULTICAST, run->count);
		socket->credit = stp_excess(socket->credit, run->bytes + DATAGRAM_OVERHEAD);
		socket->queued += run->bytes;
	} else {
		stp_count(engine, STP_CTR_TX_DISCARDS, run->count);
		if (error == -EMSGSIZE)
			stp_count(engine, STP_CTR_TX_OVERSIZED, run->count);
		else if (error == -ENETUNREACH || error == -EHOSTUNREACH || error == -ENETDOWN)
			stp_count(engine, STP_CTR_TX_UNREACHABLE, run->count);
		/* Older kernels segment only for an interface that computes checksums. */
		socket->can_segment &= error != -EIO;
		socket->credit = 0;
	}
}

static struct run begin_run(const struct stp_route *route)
{
	struct stp_socket_link *socket =
		stp_container_of(route->link, struct stp_socket_link, link);

	return (struct run){
		.route = route,
		.socket = socket,
		.flow = { route->ends.source, route->ends.destination, socket->port,
			  socket->sender->port, 0, 0 },
		.iov = socket->sender->iov,
	};
}

static void send_run(const struct stp_route *route, const struct stp_span *spans, u32 count,
		     u32 length, u32 segment_size)
{
	struct run run = begin_run(route);
	u32 step = likely(run.socket->can_segment) ? length : segment_size;

	run.segment_size = segment_size;
	run.is_of_stream = true;
	for (u32 offset = 0; offset < length; offset += step) {
		run.bytes = stp_min(step, length - offset);
		run.count = (run.bytes - 1) / segment_size + 1;
		run.num_iov =
			stp_spans_slice(spans, count, offset, run.bytes, run.socket->sender->iov);
		send_and_count(&run);
	}
}

static bool may_join(const struct run *run, u32 size)
{
	return run->socket->can_segment && size <= run->segment_size &&
	       run->bytes == run->count * run->segment_size && run->count < STP_BURST_PACKETS &&
	       run->bytes + size <= STP_BURST_BYTES;
}

static void flush(struct run *run)
{
	struct stp_sender *sender = run->socket->sender;

	sender->iov[0] = (struct iovec){ sender->peers->staging, run->bytes };
	run->num_iov = 1;
	if (run->count)
		send_and_count(run);
	run->count = 0;
	run->bytes = 0;
}

static int add_packet(struct run *run, const struct stp_packet *packet, u32 size)
{
	u8 *data = run->socket->sender->peers->staging + run->bytes;
	u32 header_size = stp_packet_build(packet, data);

	if (stp_payload_read(packet, data + header_size))
		return -EFAULT;
	memset(data + header_size + packet->length, 0, STP_ICRC_SIZE);
	stp_icrc_store(&run->flow, run->count, data, size);
	if (unlikely(packet->traits & STP_IS_SPOILED))
		stp_icrc_spoil(&run->flow, run->count, data, size);
	if (!run->count++)
		run->segment_size = size;
	run->bytes += size;
	return 0;
}

static u32 send_packets(const struct stp_route *route, const struct stp_qp *qp,
			const struct stp_packet *packets, u32 count)
{
	struct run run = begin_run(route);
	u32 i;

	(void)qp;
	for (i = 0; i < count; i++) {
		u32 size = stp_packet_size(&packets[i]);

		if (run.count && !may_join(&run, size))
			flush(&run);
		if (add_packet(&run, &packets[i], size))
			break;
	}
	flush(&run);
	return i;
}

static const struct stp_link_ops socket_link_ops = { .room = room,
						     .send = send_packets,
						     .send_run = send_run };

static int configure(struct stp_socket_link *socket)
{
	union stp_sockaddr own = { .generic.sa_family = socket->is_ipv4 ? AF_INET : AF_INET6 };
	socklen_t own_size = sizeof(own), int_size = sizeof(int);
	int fd = socket->fd, size;

	socket->can_segment = !getsockopt(fd, IPPROTO_UDP, UDP_SEGMENT, &size, &int_size);
	if (getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, &int_size) ||
	    bind(fd, &own.generic, own_size) || getsockname(fd, &own.generic, &own_size))
		return -errno;
	socket->buffer_size = size;
	socket->port = ntohs(own.v4.sin_port);
	return 0;
}

int stp_socket_link_open(struct stp_sender *sender, bool is_ipv4, struct stp_socket_link **opened)
{
	struct stp_socket_link *link = calloc(1, sizeof(*link));
	int error;

	if (!link)
		return -ENOMEM;
	stp_link_init(&link->link, &socket_link_ops);
	link->sender = sender;
	link->is_ipv4 = is_ipv4;
	link->connected.fd = -1;
	error = stp_sending_socket_open(&link->fd, is_ipv4);
	if (!error)
		error = configure(link);
	if (error)
		stp_socket_link_close(link);
	else
		*opened = link;
	return error;
}

void stp_socket_link_connect(struct stp_socket_link *socket, const struct stp_origin *ends)
{
	struct stp_sender *sender = socket->sender;
	const struct stp_flow flow = {
		ends->source, ends->destination, socket->port, sender->port, 0, 0
	};

	if (sender->num_connected < MOST_CONNECTED && socket->connected.fd < 0 &&
	    !needs_interface(ends) && !stp_connected_open(&socket->connected, socket->fd, &flow))
		sender->num_connected++;
}

void stp_socket_link_close(struct stp_socket_link *socket)
{
	socket->sender->num_connected -= socket->connected.fd >= 0;
	stp_private_fd_close(&socket->connected.fd);
	stp_private_fd_close(&socket->fd);
	free(socket);
}
