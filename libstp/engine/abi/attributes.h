/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the device and its port say of themselves on every host, as initializers. The kernel and
 * libibverbs name these fields alike, and `P` is the prefix of their constants: IB or IBV.
 */
#ifndef STP_ENGINE_ABI_ATTRIBUTES_H
#define STP_ENGINE_ABI_ATTRIBUTES_H

#include "abi.h"

/* libibverbs has no names for these. */
#define STP_WIDTH_4X		2
#define STP_SPEED_EDR		32
#define STP_PHYS_STATE_DISABLED 3
#define STP_PHYS_STATE_LINK_UP	5

/* clang-format off */
#define STP_DEVICE_ATTRIBUTES(P)                                                       \
	.max_mr_size = ~0ULL,                                                          \
	.vendor_id = STP_VENDOR_ID,                                                    \
	.max_qp = STP_MAX_QPS,                                                         \
	.max_qp_wr = STP_MAX_WR,                                                       \
	.device_cap_flags = P##_DEVICE_BAD_PKEY_CNTR | P##_DEVICE_BAD_QKEY_CNTR |      \
			    P##_DEVICE_CURR_QP_STATE_MOD | P##_DEVICE_PORT_ACTIVE_EVENT | \
			    P##_DEVICE_SYS_IMAGE_GUID | P##_DEVICE_RC_RNR_NAK_GEN |    \
			    P##_DEVICE_MEM_WINDOW | P##_DEVICE_MEM_WINDOW_TYPE_2B |    \
			    P##_DEVICE_MEM_MGT_EXTENSIONS,                             \
	.max_sge_rd = STP_MAX_SGE,                                                     \
	.max_cq = STP_MAX_CQS,                                                         \
	.max_cqe = STP_MAX_CQE,                                                        \
	.max_mr = STP_MAX_MRS,                                                         \
	.max_pd = STP_MAX_PDS,                                                         \
	.max_qp_rd_atom = STP_MAX_READS,                                               \
	.max_res_rd_atom = STP_MAX_READS * STP_MAX_QPS,                                \
	.max_qp_init_rd_atom = STP_MAX_READS,                                          \
	.atomic_cap = P##_ATOMIC_GLOB,                                                 \
	.max_mw = STP_MAX_MWS,                                                         \
	.max_mcast_grp = STP_MAX_GROUPS,                                               \
	.max_mcast_qp_attach = STP_MAX_GROUP_QPS,                                      \
	.max_total_mcast_qp_attach = STP_MAX_GROUPS * STP_MAX_GROUP_QPS,               \
	.max_ah = STP_MAX_AHS,                                                         \
	.max_srq = STP_MAX_SRQS,                                                       \
	.max_srq_wr = STP_MAX_WR,                                                      \
	.max_srq_sge = STP_MAX_SGE,                                                    \
	.max_pkeys = 1,                                                                \
	.local_ca_ack_delay = STP_ACK_DELAY_CODE

#define STP_PORT_ATTRIBUTES(P, is_active)                                              \
	.state = (is_active) ? P##_PORT_ACTIVE : P##_PORT_DOWN,                        \
	.phys_state = (is_active) ? STP_PHYS_STATE_LINK_UP : STP_PHYS_STATE_DISABLED,  \
	.max_mtu = P##_MTU_4096,                                                       \
	.max_msg_sz = STP_MAX_MESSAGE,                                                 \
	.pkey_tbl_len = 1,                                                             \
	.max_vl_num = 1,                                                               \
	.active_width = STP_WIDTH_4X,                                                  \
	.active_speed = STP_SPEED_EDR
/* clang-format on */

#endif
