/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How IP addresses map to the device's GIDs, as one program sees them. */
#ifndef STPD_RDMA_CM_DEVICE_H
#define STPD_RDMA_CM_DEVICE_H

#include "channel.h"

bool address_is_wildcard(const union stp_sockaddr *address);
bool address_is_loopback(const union stp_sockaddr *address);

/* The interface that a link-local address names, or zero for any other address. */
u32 address_scope(const union stp_sockaddr *address);

/* All of 127/8 is this machine, so what has no GID of its own there goes by 127.0.0.1. */
struct stp_gid address_gid(const union stp_sockaddr *address);

/*
 * Finds the local end, on any interface if `ifindex` is zero. The remote one may be zero.
 * Returns 0 or -ENODEV.
 */
int device_find(const struct cm_session *session, const struct stp_cm_ends *ends, u32 ifindex,
		struct stp_cm_device *device);

/* The largest path MTU on a link, as the CM encodes it. */
static inline u32 device_mtu_within(u32 link_mtu)
{
	return __builtin_ctz(stp_roce_mtu(link_mtu) / 128);
}

#endif
