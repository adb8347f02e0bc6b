/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Questions to the kernel about the way to another machine. Failures are a negative errno. */
#ifndef STPD_NET_ROUTES_H
#define STPD_NET_ROUTES_H

#include "libstp/engine/base/base.h"

struct route {
	struct stp_gid source;
	struct stp_gid next_hop; /* zero where no link-layer address is needed */
	u32 ifindex;
	u32 mtu; /* zero unless the route has one apart from its interface's */
};

/* The source and the interface are filled in where they are zero. */
int route_find(const struct stp_gid *destination, struct route *route);

/* Whether the next hop's link-layer address is known. */
bool route_is_ready(const struct route *route);

#endif
