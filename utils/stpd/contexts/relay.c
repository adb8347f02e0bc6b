// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "relay.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libstp/user/udp/address.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/counters/totals.h"
#include "utils/stpd/net/blocks.h"
#include "utils/stpd/net/udp_group.h"

#define AT_QPN	   5
#define QPN_SIZE   3
#define PORT_RETRY (100 * STP_MSEC)

static int sockets[STP_MAX_CONTEXTS + 1]; /* by slot, or zero */
static u32 num_relays;
static struct timer retry;

/* A context that resumes must get its packets again as soon as the port is free. */
static void retry_port(struct timer *timer)
{
	for (u32 slot = 1; slot <= STP_MAX_CONTEXTS; slot++) {
		if (sockets[slot] && udp_group_read_for(slot)) {
			timer_start(timer, PORT_RETRY);
			return;
		}
	}
}

int relay_open(u32 slot)
{
	const int size = STP_SOCKET_BUFFER;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	if (setsockopt(ends[0], SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)))
		setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	shutdown(ends[0], SHUT_RD);
	if (!retry.expired)
		timer_init(&retry, retry_port);
	if (udp_group_read_for(slot))
		timer_start(&retry, PORT_RETRY);
	sockets[slot] = ends[0];
	num_relays++;
	return ends[1];
}

void relay_close(u32 slot)
{
	if (!sockets[slot])
		return;
	close(sockets[slot]);
	sockets[slot] = 0;
	if (!--num_relays)
		udp_group_take_back(0);
}

bool relay_has_unread(u32 slot)
{
	int bytes;

	return sockets[slot] && !ioctl(sockets[slot], SIOCOUTQ, &bytes) && bytes;
}

enum stp_counter relay_drop_reason(int error)
{
	return error == -EPIPE || error == -ECONNRESET ? STP_CTR_RX_UNKNOWN_QP
						       : STP_CTR_RX_SOCKET_DROPS;
}

static bool forward_to(u32 slot, const u8 *bytes, const struct stp_datagram *datagram)
{
	int error = sockets[slot] ? stp_listener_relay(sockets[slot], bytes, datagram) : 0;

	if (error)
		totals_count(relay_drop_reason(error), 1);
	return sockets[slot];
}

bool relay_forward(const u8 *bytes, const struct stp_datagram *datagram)
{
	u32 qpn;

	if (!num_relays || datagram->length < STP_BTH_SIZE)
		return false;
	qpn = stp_get_be(bytes + AT_QPN, QPN_SIZE);
	if (qpn != STP_MULTICAST_QPN)
		return forward_to(blocks_slot_of(qpn), bytes, datagram);
	for (u32 slot = 1; slot <= STP_MAX_CONTEXTS; slot++)
		forward_to(slot, bytes, datagram);
	return true;
}
