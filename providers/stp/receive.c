// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Posting receives. */
#include "provider.h"

void stp_rq_attach(struct stp_verbs_rq *rq, struct stp_ring_map ring, u32 depth, u32 max_sge)
{
	stp_ring_attach(&rq->ring, ring);
	rq->depth = depth;
	rq->max_sge = max_sge;
}

STP_INLINE int post_one(struct stp_verbs_rq *rq, const struct ibv_recv_wr *wr)
{
	struct stp_recv_wqe *wqe = stp_ring_slot(&rq->ring, rq->ring.position);

	if (unlikely((u32)wr->num_sge > rq->max_sge))
		return REFUSAL(EINVAL, POSTING_A_RECEIVE, "it has %d SGEs, and the queue takes %u",
			       wr->num_sge, rq->max_sge);
	if (unlikely(rq->ring.position - stp_load_acquire(&rq->polled) >= rq->depth))
		return REFUSAL(
			ENOMEM, POSTING_A_RECEIVE,
			"the queue has its %u receives, whose places are free only once they have been polled",
			rq->depth);
	wqe->wr_id = wr->wr_id;
	wqe->count = wr->num_sge;
	stp_copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
	stp_ring_publish_slot(&rq->ring, wqe);
	return 0;
}

STP_INLINE int post(const struct stp_device *device, struct stp_verbs_rq *rq,
		    struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	int error = 0;

	if (unlikely(device->is_inherited))
		return stp_blame(bad, wr, stp_explained(POSTING_A_RECEIVE, EIO));
	stp_lock(&rq->lock);
	while (wr && !(error = post_one(rq, wr)))
		wr = wr->next;
	stp_unlock(&rq->lock);
	return error ? stp_blame(bad, wr, error) : 0;
}

int stp_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct stp_verbs_qp *qp = to_stp(qp, ibv);
	int error;

	if (unlikely(ibv->srq || stp_read_once(&qp->state) == IBV_QPS_RESET)) {
		stp_explain(EINVAL, POSTING_A_RECEIVE, "QP 0x%x %s", ibv->qp_num,
			    ibv->srq ? "takes its receives from an SRQ" : "is in RESET");
		return stp_blame(bad, wr, EINVAL);
	}
	error = post(qp->device, qp->rq, wr, bad);
	/* Either a QP that is failing sees these receives, or we see that it has failed. */
	if (unlikely(!stp_bias_is_ours(&qp->device->runner)))
		stp_full_barrier();
	if (unlikely(stp_read_once(&qp->rq->ring.header->wants_doorbell)) &&
	    qp->device->ops->doorbell(qp->device, qp->handle))
		return stp_blame(bad, wr, stp_explained(POSTING_A_RECEIVE, EIO));
	return error;
}

int stp_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post(device_of(srq->context), &to_stp(srq, srq)->rq, wr, bad);
}
