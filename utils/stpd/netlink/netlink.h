/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Answers RDMA netlink, by which the `rdma` tool and libibverbs ask a kernel about its devices. */
#ifndef STPD_NETLINK_NETLINK_H
#define STPD_NETLINK_NETLINK_H

#include "libstp/control/netlink.h"
#include "libstp/control/settings.h"

/*
 * Returns a memfd with the messages of the answer, or a negative errno: ENODEV if the request is
 * not about our devices. `kernel_follows` says that the kernel's devices belong in it too.
 */
int netlink_answer(struct stp_netlink_request *request, const struct stp_netdevs *netdevs,
		   u32 *kernel_follows);

#endif
