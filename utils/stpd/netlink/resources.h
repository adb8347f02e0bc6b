/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The answers for `rdma resource`. Failures are a negative errno. */
#ifndef STPD_NETLINK_RESOURCES_H
#define STPD_NETLINK_RESOURCES_H

#include "query.h"

int resources_summarise(struct query *query);

/* Describes each resource, or the one that is named. EOPNOTSUPP if the command lists none. */
int resources_list(struct query *query, enum rdma_nldev_command command);

#endif
