/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An ID's multicast groups. Joining only names a group's GID: packets start to arrive when
 * librdmacm attaches the QP to it. Failures are a negative errno.
 */
#ifndef STPD_RDMA_CM_MULTICAST_H
#define STPD_RDMA_CM_MULTICAST_H

#include "id.h"

int multicast_join(struct id *id, const union stp_sockaddr *address, u64 uid, u32 *handle);
int multicast_leave(struct channel *channel, u32 handle, u32 *events_taken);
void multicast_leave_all(struct id *id);

#endif
