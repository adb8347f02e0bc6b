/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The sending sockets of a context. A peer's kernel merges packets by addresses and ports, then
 * steers the lot by the first one's QP. So at each peer address, neighbouring blocks of QP numbers
 * are reached from different source ports.
 */
#ifndef STP_USER_UDP_SENDER_H
#define STP_USER_UDP_SENDER_H

#include <sys/uio.h>

#include "listener.h"
#include "pipeline.h"

#define STP_SOCKETS_PER_FAMILY 256

struct stp_socket_link;

struct stp_sender {
	struct stp_peers *peers;
	u16 port;
	u32 num_connected;
	struct stp_pipeline *pipeline;
	struct stp_socket_link *sockets[2][STP_SOCKETS_PER_FAMILY];
	struct iovec iov[STP_RUN_SPANS];
};

/* See stp_host_open_link(). */
int stp_sender_open_link(struct stp_sender *sender, struct stp_route *route, u32 qpn);
void stp_sender_close_link(struct stp_sender *sender, struct stp_route *route);

#endif
