/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* GIDs as socket addresses. */
#ifndef STP_OS_SOCKADDR_H
#define STP_OS_SOCKADDR_H

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libstp/engine/base/base.h"

/* The port lies at the same offset in both families. */
union stp_sockaddr {
	struct sockaddr generic;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static inline struct stp_gid stp_gid_from_ipv4(struct in_addr address)
{
	struct stp_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(gid.raw + 12, &address, sizeof(address));
	return gid;
}

static inline struct in_addr stp_gid_to_ipv4(const struct stp_gid *gid)
{
	struct in_addr address;

	memcpy(&address, gid->raw + 12, sizeof(address));
	return address;
}

static inline struct stp_gid stp_gid_from_sockaddr(const union stp_sockaddr *address)
{
	struct stp_gid gid;

	if (address->generic.sa_family == AF_INET)
		return stp_gid_from_ipv4(address->v4.sin_addr);
	memcpy(&gid, &address->v6.sin6_addr, sizeof(gid));
	return gid;
}

/* `ifindex` becomes the scope of an address that needs one. */
static inline union stp_sockaddr stp_sockaddr_from_gid(const struct stp_gid *gid, u16 port,
						       u32 ifindex)
{
	union stp_sockaddr address = { .v6 = { .sin6_family = AF_INET6,
					       .sin6_port = htons(port) } };

	if (stp_gid_is_ipv4(gid)) {
		address.v4.sin_family = AF_INET;
		address.v4.sin_addr = stp_gid_to_ipv4(gid);
		return address;
	}
	memcpy(&address.v6.sin6_addr, gid, sizeof(*gid));
	if (IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr))
		address.v6.sin6_scope_id = ifindex;
	return address;
}

static inline bool stp_sockaddr_is_ip(const union stp_sockaddr *address)
{
	return address->generic.sa_family == AF_INET || address->generic.sa_family == AF_INET6;
}

#endif
