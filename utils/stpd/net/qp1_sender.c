// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The ICRC covers the IPv4 ID, which is zero from an unconnected socket that never fragments. */
#include "qp1_sender.h"

#include <errno.h>
#include <time.h>

#include <linux/errqueue.h>

#include "utils/stpd/device/addresses.h"
#include "utils/stpd/device/shared_debug.h"
#include "libstp/engine/wire/packet.h"
#include "libstp/os/fds.h"
#include "libstp/user/udp/address.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/counters/totals.h"
#include "udp_group.h"

#define DISCARD_PORT 9
#define PACKET_SIZE  (STP_BTH_SIZE + STP_DETH_SIZE + STP_MAD_SIZE + STP_ICRC_SIZE)

static struct sender {
	int family, level, report_errors, discover_mtu;
	struct watch socket;
	u16 port; /* zero until the socket is open */
} ipv4 = { .family = AF_INET, IPPROTO_IP, IP_RECVERR, IP_MTU_DISCOVER },
  ipv6 = { .family = AF_INET6, IPPROTO_IPV6, IPV6_RECVERR, IPV6_MTU_DISCOVER };

static void (*on_bounce)(const struct stp_gid *destination, const u8 *bytes, u32 size);
static u32 next_psn;

void qp1_sender_init(void (*handler)(const struct stp_gid *destination, const u8 *bytes, u32 size))
{
	on_bounce = handler;
}

static void error_ready(struct watch *watch)
{
	_Alignas(struct cmsghdr) char ancillary[256];
	u8 bytes[PACKET_SIZE];
	union stp_sockaddr to;
	struct msghdr message = {
		.msg_name = &to,
		.msg_namelen = sizeof(to),
		.msg_iov = &(struct iovec){ bytes, sizeof(bytes) },
		.msg_iovlen = 1,
		.msg_control = ancillary,
		.msg_controllen = sizeof(ancillary),
	};
	ssize_t size = recvmsg(watch->fd, &message, MSG_ERRQUEUE);
	struct cmsghdr *item = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
	struct stp_gid destination;

	if (!item) {
		/* Clears an error for which the queue had no room. */
		(void)stp_discard_message(watch->fd);
		return;
	}
	destination = stp_gid_from_sockaddr(&to);
	if (((struct sock_extended_err *)CMSG_DATA(item))->ee_errno == ECONNREFUSED)
		on_bounce(&destination, bytes, size);
}

static int open_socket(struct sender *sender)
{
	const int on = 1, never_fragment = IP_PMTUDISC_DO, buffer = STP_SOCKET_BUFFER;
	int fd = socket(sender->family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	union stp_sockaddr address = { .v6.sin6_family = sender->family };
	socklen_t size = sizeof(address);

	if (fd < 0)
		return -errno;
	sender->socket = (struct watch){ fd, error_ready };
	if (setsockopt(fd, sender->level, sender->discover_mtu, &never_fragment, sizeof(int)) ||
	    setsockopt(fd, sender->level, sender->report_errors, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer, sizeof(buffer)) ||
	    bind(fd, &address.generic, size) || getsockname(fd, &address.generic, &size) ||
	    watch_start(&sender->socket, 0))
		return stp_close_failed(fd);
	sender->port = ntohs(address.v4.sin_port);
	return 0;
}

static struct sender *sender_to(const struct stp_gid *destination)
{
	struct sender *sender = stp_gid_is_ipv4(destination) ? &ipv4 : &ipv6;

	return sender->port || !open_socket(sender) ? sender : NULL;
}

static void choose_source(struct cmsghdr *item, const struct stp_gid *source)
{
	struct in_pktinfo v4 = { .ipi_spec_dst = stp_gid_to_ipv4(source) };

	if (stp_gid_is_ipv4(source)) {
		*item = (struct cmsghdr){ CMSG_LEN(sizeof(v4)), IPPROTO_IP, IP_PKTINFO };
		memcpy(CMSG_DATA(item), &v4, sizeof(v4));
	} else {
		*item = (struct cmsghdr){ CMSG_LEN(sizeof(struct in6_pktinfo)), IPPROTO_IPV6,
					  IPV6_PKTINFO };
		memcpy(CMSG_DATA(item), source, sizeof(*source));
	}
}

static bool transmit(const struct sender *sender, const struct stp_flow *flow, struct iovec payload)
{
	_Alignas(struct cmsghdr) char ancillary[CMSG_SPACE(sizeof(struct in6_pktinfo))] = {};
	const struct address *source = addresses_find(&flow->source);
	union stp_sockaddr to = stp_sockaddr_from_gid(&flow->destination, flow->destination_port,
						      source ? source->entry.ifindex : 0);
	struct msghdr message = {
		.msg_name = &to,
		.msg_namelen = sizeof(to),
		.msg_iov = &payload,
		.msg_iovlen = 1,
		.msg_control = ancillary,
		.msg_controllen = sizeof(ancillary),
	};

	choose_source((struct cmsghdr *)ancillary, &flow->source);
	message.msg_controllen = CMSG_ALIGN(((struct cmsghdr *)ancillary)->cmsg_len);

	/* The first attempt may fail only to report what became of an earlier packet. */
	for (int attempt = 0; attempt < 2; attempt++) {
		if (sendmsg(sender->socket.fd, &message, 0) >= 0)
			return true;
	}
	return false;
}

static struct stp_packet packet_of(u32 qpn, const u8 mad[STP_MAD_SIZE])
{
	return (struct stp_packet){
		.opcode = STP_WIRE_UD | STP_OP_SEND_ONLY,
		.traits = stp_opcodes[STP_WIRE_UD | STP_OP_SEND_ONLY].traits,
		.dest_qpn = qpn,
		.source_qpn = STP_GSI_QPN,
		.psn = next_psn++ & STP_24_BITS,
		.pkey = STP_DEFAULT_PKEY,
		.qkey = STP_GSI_QKEY,
		.length = STP_MAD_SIZE,
		.bytes = mad,
	};
}

static bool may_leave(const struct stp_gid *source, const struct stp_gid *destination,
		      const struct stp_packet *packet, bool is_local)
{
	bool is_down = shared_debug_current()->config.link_is_down;

	shared_debug_note_mad(is_down ? STP_RECORD_DROPPED : STP_RECORD_SENT,
			      &(struct stp_origin){ .source = *source, *destination }, packet,
			      is_local);
	totals_count(STP_CTR_INJECTED_LOSSES, is_down);
	return !is_down;
}

bool qp1_may_turn_back(const struct stp_gid *source, const struct stp_gid *destination,
		       const u8 mad[STP_MAD_SIZE])
{
	struct stp_packet packet = packet_of(STP_GSI_QPN, mad);

	return may_leave(source, destination, &packet, true);
}

static void send_packet(const struct stp_gid *source, const struct stp_gid *destination,
			const struct stp_packet *packet)
{
	const struct sender *sender = sender_to(destination);
	const struct stp_flow flow = {
		.source = *source,
		.destination = *destination,
		.source_port = sender ? sender->port : 0,
		.destination_port = udp_group_port(),
	};
	u32 size = stp_packet_size(packet), header_size;
	u8 bytes[PACKET_SIZE];

	if (!may_leave(source, destination, packet, false))
		return;
	header_size = stp_packet_build(packet, bytes);
	if (packet->length)
		memcpy(bytes + header_size, packet->bytes, packet->length);
	stp_icrc_store(&flow, 0, bytes, size);
	if (!sender || !transmit(sender, &flow, (struct iovec){ bytes, size })) {
		totals_count(STP_CTR_TX_DISCARDS, 1);
		return;
	}
	totals_count(STP_CTR_UDP_TX_PACKETS, 1);
	totals_count(STP_CTR_UDP_TX_BYTES, stp_ip_udp_size(source) + size);
}

void qp1_send_to(const struct stp_gid *source, const struct stp_gid *destination, u32 qpn,
		 const u8 mad[STP_MAD_SIZE])
{
	const struct stp_packet packet = packet_of(qpn, mad);

	send_packet(source, destination, &packet);
}

void qp1_send_ack(const struct stp_qp_summary *qp, u32 psn, u32 msn)
{
	const struct stp_packet ack = {
		.opcode = STP_OP_ACK,
		.traits = stp_opcodes[STP_OP_ACK].traits,
		.dest_qpn = qp->peer_qpn & STP_24_BITS,
		.psn = psn & STP_24_BITS,
		.pkey = STP_DEFAULT_PKEY,
		.msn = msn & STP_24_BITS,
		.syndrome = STP_SYNDROME_ACK,
	};

	send_packet(&qp->source, &qp->peer, &ack);
}

void qp1_solicit(const struct stp_gid *source, const struct stp_gid *destination)
{
	const struct stp_flow flow = { *source, *destination, .destination_port = DISCARD_PORT };
	const struct sender *sender = sender_to(destination);

	if (sender)
		transmit(sender, &flow, (struct iovec){});
}
