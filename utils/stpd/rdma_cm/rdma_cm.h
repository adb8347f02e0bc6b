/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* /dev/infiniband/rdma_cm, as the rest of stpd sees it. Failures are a negative errno. */
#ifndef STPD_RDMA_CM_H
#define STPD_RDMA_CM_H

#include "libstp/cm/cm.h"
#include "libstp/control/messages.h"
#include "libstp/os/fds.h"

void rdma_cm_start(void);

/* Takes over `writer` if it succeeds. */
int rdma_cm_open(int writer, const struct stp_netdevs *netdevs);

/* `readers` are the channel and, for a migration, the channel that the ID leaves. */
int rdma_cm_serve(const struct stp_cm_command *command, const struct stp_fds *readers,
		  union stp_cm_response *response);

void rdma_cm_receive(const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE]);

/* Takes back a MAD that found no device at `remote`. */
void rdma_cm_bounce(const struct stp_gid *remote, const u8 mad[STP_MAD_SIZE]);

#endif
