/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The sending sockets of a context. A peer's kernel merges packets by addresses and ports, then
 * steers the lot by the first one's QP. So at each peer address, each block of QP numbers is
 * reached from a source port of its own.
 */
#ifndef STP_USER_UDP_SENDER_H
#define STP_USER_UDP_SENDER_H

#include <sys/uio.h>

#include "libstp/engine/verbs/engine.h"
#include "listener.h"
#include "pipeline.h"

#define STP_FLOW_BUCKETS 256

struct stp_sender {
	struct stp_engine *engine;
	u16 port;
	u32 threshold;
	struct stp_pipeline *pipeline;
	struct stp_list sockets;
	struct stp_list flows[STP_FLOW_BUCKETS];
	struct iovec iov[STP_MAX_SEND_IOV];
	u8 staging[STP_MAX_DATAGRAM];
};

/* A `threshold` of zero chooses the default. */
void stp_sender_init(struct stp_sender *sender, struct stp_engine *engine, u16 port, u32 threshold);

/* Closes the sockets and frees everything. No route may be used afterwards. */
void stp_sender_free(struct stp_sender *sender);

/* Completes a route whose ends are filled in. `ifindex` is that of its source address. */
int stp_sender_get_route(struct stp_sender *sender, enum stp_qp_type type, u32 qpn, u32 ifindex,
			 struct stp_route *route);
void stp_sender_put_route(struct stp_sender *sender, struct stp_route *route);

#endif
