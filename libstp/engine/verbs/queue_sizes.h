/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory that a queue takes, for a host that must find it before the queue is made. */
#ifndef STP_ENGINE_VERBS_QUEUE_SIZES_H
#define STP_ENGINE_VERBS_QUEUE_SIZES_H

#include "sq.h"

static inline bool stp_qp_caps_fit(const struct stp_qp_caps *caps, bool has_srq)
{
	return caps->max_send_wr <= STP_MAX_WR && caps->max_send_sge <= STP_MAX_SGE &&
	       caps->max_inline <= STP_MAX_INLINE &&
	       (has_srq || (caps->max_recv_wr <= STP_MAX_WR && caps->max_recv_sge <= STP_MAX_SGE));
}

/* What follows a send request's fixed part. */
static inline u32 stp_sq_data_size(const struct stp_qp_caps *caps)
{
	return stp_max(caps->max_send_sge * sizeof(struct stp_sge),
		       (stp_max(caps->max_inline, sizeof(u64)) + 7) & ~7U);
}

static inline u32 stp_rq_stride(u32 max_sge)
{
	return sizeof(struct stp_recv_wqe) + max_sge * sizeof(struct stp_sge);
}

static inline size_t stp_sq_ring_size(const struct stp_qp_caps *caps)
{
	return stp_ring_bytes(stp_round_up_pow2(caps->max_send_wr),
			      sizeof(struct stp_send_wqe) + stp_sq_data_size(caps));
}

/* The engine's own copy of a send queue. */
static inline size_t stp_sq_work_size(const struct stp_qp_caps *caps)
{
	return stp_round_up_pow2(caps->max_send_wr) *
	       (sizeof(struct stp_work) + stp_sq_data_size(caps));
}

static inline size_t stp_rq_ring_size(u32 depth, u32 max_sge)
{
	return stp_ring_bytes(stp_round_up_pow2(depth), stp_rq_stride(max_sge));
}

static inline size_t stp_cq_ring_size(u32 entries)
{
	return stp_ring_bytes(stp_round_up_pow2(entries), sizeof(struct stp_cqe));
}

#endif
