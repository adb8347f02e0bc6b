/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What librdmacm asks about an ID, answered from its record. */
#ifndef STP_PRELOAD_RDMA_CM_DESCRIBE_H
#define STP_PRELOAD_RDMA_CM_DESCRIBE_H

#include "libstp/control/cm_memory.h"

void describe_route(const struct stp_cm_record *record, bool has_route,
		    struct rdma_ucm_query_route_resp *response);

struct ib_uverbs_ah_attr describe_address(const struct stp_cm_record *record,
					  const struct stp_gid *remote);

/* The attributes with which its QP enters `state`. Returns false if it cannot do so now. */
bool describe_qp(const struct stp_cm_record *record, u32 state, struct ib_uverbs_qp_attr *attr);

#endif
