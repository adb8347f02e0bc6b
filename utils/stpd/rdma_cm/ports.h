/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The port spaces: which ID has which address and port. Failures are a negative errno. */
#ifndef STPD_RDMA_CM_PORTS_H
#define STPD_RDMA_CM_PORTS_H

#include "id.h"
#include "libstp/control/report.h"

void ports_init(void);

/*
 * Port 0 picks a free one. Any address but a wildcard ties the ID to the device. Fails with EAGAIN
 * while a port's holder may be on its way back from an earlier stpd.
 */
int ports_bind(struct id *id, const union stp_sockaddr *address);

/* Gives a restored ID the port in its record, unless another has taken it. */
int ports_restore(struct id *id);

int ports_listen(struct id *id, u32 backlog);

/* The listener for a request to `address` that arrived by `ends`, or NULL. */
struct id *ports_find_listener(u16 port_space, const union stp_sockaddr *address,
			       const struct stp_cm_ends *ends);

void ports_report(struct stp_report *report);

#endif
