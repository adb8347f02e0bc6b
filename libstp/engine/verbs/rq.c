// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rq.h"

#include "engine.h"
#include "queue_sizes.h"
#include "ring_memory.h"

int stp_rq_create(struct stp_pd *pd, u32 depth, u32 max_sge, struct stp_rq **rq)
{
	struct stp_ring ring;

	if (depth > STP_MAX_WR || max_sge > STP_MAX_SGE)
		return -EINVAL;
	if (stp_ring_create(&ring, depth, stp_rq_stride(max_sge)))
		return -ENOMEM;
	*rq = stp_host_alloc(sizeof(**rq));
	if (!*rq) {
		stp_ring_destroy(&ring);
		return -ENOMEM;
	}
	**rq = (struct stp_rq){ .ring = ring, .pd = pd, .depth = depth, .max_sge = max_sge };
	pd->users++;
	return 0;
}

void stp_rq_destroy(struct stp_rq *rq)
{
	rq->pd->users--;
	stp_ring_destroy(&rq->ring);
	stp_host_free(rq);
}

int stp_srq_create(struct stp_pd *pd, u32 depth, u32 max_sge, u64 owner, struct stp_rq **rq)
{
	int error;

	if (!depth)
		return -EINVAL;
	if (pd->engine->num_srqs == STP_MAX_SRQS)
		return -ENOMEM;
	error = stp_rq_create(pd, depth, max_sge, rq);
	if (error)
		return error;
	(*rq)->owner = owner;
	pd->engine->num_srqs++;
	return 0;
}

int stp_srq_destroy(struct stp_rq *rq)
{
	if (rq->users)
		return -EBUSY;
	rq->pd->engine->num_srqs--;
	stp_rq_destroy(rq);
	return 0;
}

int stp_srq_arm(struct stp_rq *rq, u32 limit)
{
	if (limit > rq->depth)
		return -EINVAL;
	rq->limit = limit;
	return 0;
}

void stp_srq_check_limit(struct stp_rq *rq)
{
	if (stp_ring_peek_at(&rq->ring, rq->ring.position + rq->limit - 1))
		return;
	rq->limit = 0;
	stp_host_async_event(rq->pd->engine, STP_EVENT_SRQ_LIMIT_REACHED, rq->owner);
}

bool stp_rq_take(struct stp_rq *rq, struct stp_receive *receive, struct stp_sge *sge)
{
	const struct stp_recv_wqe *wqe = stp_ring_peek(&rq->ring);
	u32 count;

	if (!wqe)
		return false;
	count = stp_min(stp_read_once(&wqe->count), rq->max_sge);
	*receive = (struct stp_receive){
		.wr_id = wqe->wr_id,
		.buffer = { sge, rq->pd, count, STP_ACCESS_LOCAL_WRITE },
	};
	for (u32 i = 0; i < count; i++) {
		stp_sge_read_once(&sge[i], &wqe->sge[i]);
		receive->capacity += sge[i].length;
	}
	stp_rq_consume(rq);
	return true;
}
