// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * While long messages are coming, a look at the head of a datagram lets the engine say where all of
 * it belongs, and the kernel scatters it there.
 */
#include "receiver.h"

#include <errno.h>
#include <linux/sock_diag.h>

#include "address.h"
#include "libstp/control/scope.h"
#include "libstp/os/spans.h"

/* After a fault, long enough for a copy to find the same fault and report it. */
#define COPY_ONLY_DATAGRAMS 1024

/* No datagram takes less than this of the budget, which is a third of the socket's buffer. */
#define LEAST_CHARGE 128

u32 stp_receiver_reserve(int fd, u32 size)
{
	/* The kernel doubles what it is asked for. */
	int wanted = size ? (int)(size / 2) : STP_SOCKET_BUFFER, bytes = 0;
	socklen_t length = sizeof(int);

	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &wanted, length);
	/* The kernel charges up to twice a packet's size, and frees a quarter of the buffer late.
	 */
	getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, &length);
	return bytes / 3;
}

void stp_receiver_init(struct stp_receiver *receiver, struct stp_peers *peers, int fd, u16 port)
{
	u32 memory[SK_MEMINFO_VARS] = {};
	socklen_t size = sizeof(memory);

	receiver->peers = peers;
	receiver->fd = fd;
	receiver->port = port;
	/* The socket has served other contexts. */
	stp_listener_take_multicast(fd, false);
	stp_listener_report_headers(fd, false);
	getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &size);
	receiver->socket_drops = memory[SK_MEMINFO_DROPS];
}

static int receive(struct stp_receiver *receiver, size_t num_iov, int flags,
		   struct stp_datagram *datagram)
{
	if (unlikely(receiver->is_relayed))
		return stp_listener_receive_relayed(receiver->fd, receiver->relayed_iov,
						    1 + num_iov, flags, datagram);
	return stp_listener_receive(receiver->fd, receiver->port, receiver->iov, num_iov, flags,
				    datagram);
}

static bool is_in_scope(const struct stp_receiver *receiver, const struct stp_datagram *datagram)
{
	return !receiver->scope ||
	       stp_port_serves(receiver->scope, &datagram->flow.destination, datagram->ifindex);
}

static struct stp_run run_of(struct stp_receiver *receiver, const struct stp_datagram *datagram)
{
	return (struct stp_run){ .flow = datagram->flow,
				 .data = receiver->staging,
				 .length = datagram->length,
				 .segment_size = datagram->segment_size };
}

/* Lays out the receive of the datagram whose head is staged. Returns the entries used, or zero. */
static u32 plan(struct stp_receiver *receiver, const struct stp_datagram *datagram)
{
	const struct stp_run run = run_of(receiver, datagram);
	const struct stp_span *layout = receiver->peers->layout;
	u32 count = is_in_scope(receiver, datagram) ? stp_peers_predict(receiver->peers, &run) : 0;

	for (u32 i = 0; i < count; i++)
		receiver->iov[i] = (struct iovec){ stp_span_pointer(&layout[i]), layout[i].length };
	return count;
}

static void deliver(struct stp_receiver *receiver, const struct stp_datagram *datagram)
{
	const struct stp_engine *engine = receiver->peers->engine;
	const struct stp_run run = run_of(receiver, datagram);

	if (unlikely(stp_before(receiver->socket_drops, datagram->socket_drops))) {
		stp_peers_note_overflow(receiver->peers,
					datagram->socket_drops - receiver->socket_drops);
		receiver->socket_drops = datagram->socket_drops;
	}
	if (unlikely(datagram->length > STP_MAX_DATAGRAM))
		stp_count(engine, STP_CTR_RX_MALFORMED, 1);
	else if (unlikely(!is_in_scope(receiver, datagram)))
		stp_count(engine, STP_CTR_RX_WRONG_SOURCE, stp_run_count(&run));
	else
		stp_peers_receive(receiver->peers, &run);
}

bool stp_receiver_poll(struct stp_receiver *receiver)
{
	struct stp_datagram datagram;
	u32 num_iov = 0;
	int error;

	if (receiver->fd < 0)
		return false;
	if (stp_peers_expect_long(receiver->peers) && !receiver->copy_only) {
		receiver->iov[0] = (struct iovec){ receiver->staging, STP_RUN_HEAD };
		if (receive(receiver, 1, MSG_PEEK, &datagram))
			return false;
		num_iov = plan(receiver, &datagram);
	}
	if (!num_iov)
		receiver->iov[num_iov++] = (struct iovec){ receiver->staging, STP_MAX_DATAGRAM };
	error = receive(receiver, num_iov, 0, &datagram);
	if (error == -EFAULT)
		receiver->copy_only = COPY_ONLY_DATAGRAMS;
	if (error) {
		stp_peers_forget_prediction(receiver->peers);
		return error == -EFAULT;
	}
	receiver->copy_only -= receiver->copy_only != 0;
	deliver(receiver, &datagram);
	return true;
}

void stp_receiver_drain(struct stp_receiver *receiver)
{
	u32 most = receiver->peers->config.receive_budget / LEAST_CHARGE;

	while (most-- && stp_receiver_poll(receiver))
		;
}
