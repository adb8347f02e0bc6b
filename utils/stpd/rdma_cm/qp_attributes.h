/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STPD_RDMA_CM_QP_ATTRIBUTES_H
#define STPD_RDMA_CM_QP_ATTRIBUTES_H

#include "id.h"

/* What takes an ID's QP to `state`. `attr` starts zeroed. Returns 0 or a negative errno. */
int qp_attributes(const struct id *id, u32 state, struct ib_uverbs_qp_attr *attr);

#endif
