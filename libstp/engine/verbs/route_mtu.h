/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A port may span interfaces of several MTUs. It reports the largest, and each route has its own.
 */
#ifndef STP_ENGINE_VERBS_ROUTE_MTU_H
#define STP_ENGINE_VERBS_ROUTE_MTU_H

#include "link.h"

/* The largest path MTU, in bytes, whose packets the route carries as they are. */
static inline u32 stp_route_mtu(const struct stp_route *route)
{
	u32 link_mtu = route->max_datagram + stp_ip_udp_size(&route->ends.source);

	return stp_link_is_local(route->link) ? route->port_mtu
					      : stp_min(route->port_mtu, stp_roce_mtu(link_mtu));
}

#endif
