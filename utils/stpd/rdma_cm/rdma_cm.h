/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* /dev/infiniband/rdma_cm, as the rest of stpd sees it. Failures are a negative errno. */
#ifndef STPD_RDMA_CM_H
#define STPD_RDMA_CM_H

#include "libstp/cm/cm.h"
#include "libstp/control/messages.h"
#include "libstp/os/fds.h"

struct cm_session;
struct id;

void rdma_cm_start(u16 udp_port);

/* These serve the requests of the same names. What they put in `to_send` is only lent. */
int rdma_cm_join(struct cm_session **session, pid_t pid, const struct stp_netdevs *netdevs,
		 struct stp_fds *received, struct stp_reply *reply, struct stp_fds *to_send);
int rdma_cm_open(struct cm_session *session, u32 handle, struct stp_fds *received);
int rdma_cm_reopen(int reader, struct stp_reply *reply, struct stp_fds *to_send);
int rdma_cm_catch_up(struct cm_session *session, bool wants_port);

/* The connection that joined has closed. */
void rdma_cm_leave(struct cm_session *session);

void rdma_cm_receive(const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE]);

/* Takes back a MAD that found no device at `remote`. */
void rdma_cm_bounce(const struct stp_gid *remote, const u8 mad[STP_MAD_SIZE]);

void rdma_cm_for_each_id(void (*visit)(const struct id *id, void *argument), void *argument);

#endif
