/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a destination address to a path. Failures are a negative errno, or come as an event. */
#ifndef STPD_RDMA_CM_RESOLVE_H
#define STPD_RDMA_CM_RESOLVE_H

#include "id.h"

/* `source` has no family if the routing table is to choose. */
int resolve_address(struct id *id, const union stp_sockaddr *source,
		    const union stp_sockaddr *destination, u32 timeout_ms);

int resolve_route(struct id *id);

void resolve_describe(const struct id *id, struct rdma_ucm_query_route_resp *response);

#endif
