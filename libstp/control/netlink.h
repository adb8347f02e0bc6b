/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A request of RDMA netlink, as the preload passes it to stpd. */
#ifndef STP_CONTROL_NETLINK_H
#define STP_CONTROL_NETLINK_H

#include <linux/netlink.h>

#include "libstp/engine/base/base.h"

struct stp_netlink_request {
	u32 port;	   /* of the socket that asks */
	u32 beside_kernel; /* whether the kernel has RDMA netlink, and so answers too */
	struct nlmsghdr header;
	u8 attributes[232]; /* as many as fit; no question has more */
};

#endif
