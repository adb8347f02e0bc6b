/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How IP addresses and ports travel in a CM request (IBA Annex A11). */
#ifndef STPD_RDMA_CM_IP_HEADER_H
#define STPD_RDMA_CM_IP_HEADER_H

#include "libstp/cm/message.h"
#include "libstp/os/sockaddr.h"

struct ip_header {
	u16 port_space;
	union stp_sockaddr source, destination;
};

static inline u64 ip_service_id(u16 port_space, const union stp_sockaddr *address)
{
	return (u64)port_space << 16 | ntohs(address->v4.sin_port);
}

/* Also sets the service ID. */
void ip_header_write(const struct ip_header *header, struct stp_cm_message *request);

/*
 * Link-local addresses get the scope `ifindex`. Fails with -ENOENT for a service that does not go
 * by IP addresses, and with -EBADMSG for a bad header.
 */
int ip_header_read(struct ip_header *header, const struct stp_cm_message *request, u32 ifindex);

#endif
