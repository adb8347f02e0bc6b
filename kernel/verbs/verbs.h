/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files of the verbs offer each other and the device. */
#ifndef STP_KERNEL_VERBS_VERBS_H
#define STP_KERNEL_VERBS_VERBS_H

#include "base/objects.h"

/*
 * For each context. Linux charges them to nobody. The provider keeps its address handles in the
 * process, and holds one of these only while it checks an address.
 */
#define STP_MAX_KERNEL_AHS 1024

struct stp_address stp_address_from(const struct rdma_ah_attr *attr);
void stp_address_describe(const struct stp_address *address, struct rdma_ah_attr *attr);

/* Voids a kernel client's completions for a QP that has been reset or destroyed. */
void stp_kcq_forget(struct stp_kcq *cq, const struct stp_kqp *qp);

extern const struct ib_device_ops stp_domain_ops;
extern const struct ib_device_ops stp_memory_ops;
extern const struct ib_device_ops stp_cq_ops;
extern const struct ib_device_ops stp_srq_ops;
extern const struct ib_device_ops stp_qp_ops;
extern const struct ib_device_ops stp_posting_ops;
extern const struct ib_device_ops stp_group_ops;

#endif
