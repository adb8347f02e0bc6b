/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The engine's end of a receive queue, whether a QP's own or a shared one. */
#ifndef STP_ENGINE_VERBS_RQ_H
#define STP_ENGINE_VERBS_RQ_H

#include "buffer.h"

struct stp_rq {
	struct stp_ring ring;
	struct stp_pd *pd;
	u64 owner; /* shared queues only */
	u32 depth;
	u32 max_sge;
	u32 limit; /* raises an event once fewer receives than this are left; zero when unarmed */
	u32 users;
};

/* A receive that has left its queue. */
struct stp_receive {
	u64 wr_id;
	u64 capacity;
	struct stp_buffer buffer;
};

int stp_rq_create(struct stp_pd *pd, u32 depth, u32 max_sge, struct stp_rq **rq);
void stp_rq_destroy(struct stp_rq *rq);

int stp_srq_create(struct stp_pd *pd, u32 depth, u32 max_sge, u64 owner, struct stp_rq **rq);
int stp_srq_destroy(struct stp_rq *rq);
int stp_srq_arm(struct stp_rq *rq, u32 limit);
void stp_srq_check_limit(struct stp_rq *rq);

/* Gives up the place of the oldest receive. */
static inline void stp_rq_consume(struct stp_rq *rq)
{
	stp_ring_consume(&rq->ring, 1);
	if (unlikely(rq->limit))
		stp_srq_check_limit(rq);
}

/* Takes the oldest receive, if any, copying its list into `sge`, which has room for `max_sge`. */
bool stp_rq_take(struct stp_rq *rq, struct stp_receive *receive, struct stp_sge *sge);

#endif
