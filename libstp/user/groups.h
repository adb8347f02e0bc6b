/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Membership of multicast groups on the network. */
#ifndef STP_USER_GROUPS_H
#define STP_USER_GROUPS_H

#include "libstp/user/base/context.h"

int stp_groups_attach(struct stp_context *context, struct stp_qp *qp, const struct stp_gid *gid);

/* Leaves the groups that no QP is attached to any more. */
void stp_groups_prune(struct stp_context *context);

void stp_groups_free(struct stp_context *context);

#endif
