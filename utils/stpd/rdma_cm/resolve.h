/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From a destination address to a path. Failures are a negative errno, or come as an event. */
#ifndef STPD_RDMA_CM_RESOLVE_H
#define STPD_RDMA_CM_RESOLVE_H

#include "id.h"

int resolve_address(struct id *id, const union stp_sockaddr *destination, u32 timeout_ms);

/* Looks for the way to the destination in the ID's record. */
void resolve_start(struct id *id);

#endif
