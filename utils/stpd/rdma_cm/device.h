/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How IP addresses map to the device's GIDs, as one channel sees them. */
#ifndef STPD_RDMA_CM_DEVICE_H
#define STPD_RDMA_CM_DEVICE_H

#include "channel.h"

static inline bool address_is_ip(const union stp_sockaddr *address)
{
	return address->generic.sa_family == AF_INET || address->generic.sa_family == AF_INET6;
}

bool address_is_wildcard(const union stp_sockaddr *address);
bool address_is_loopback(const union stp_sockaddr *address);

/* The interface that a link-local address names, or zero for any other address. */
u32 address_scope(const union stp_sockaddr *address);

/* All of 127/8 is this machine, so what has no GID of its own there goes by 127.0.0.1. */
struct stp_gid address_gid(const union stp_sockaddr *address);

/* Returns the index of a GID, on any interface if `ifindex` is zero; or -ENODEV. */
int device_gid_index(const struct channel *channel, const struct stp_gid *gid, u32 ifindex);

/* The largest path MTU from a GID, as the CM encodes it. */
u32 device_mtu(const struct channel *channel, int gid_index);

/* Describes the way from an ID to `remote`, or fails with ENODEV if its own address has gone. */
int device_address(const struct id *id, const struct stp_gid *remote,
		   struct ib_uverbs_ah_attr *address);

#endif
