/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Successful completions, which are most of them, without a call. */
#ifndef STP_ENGINE_VERBS_COMPLETION_H
#define STP_ENGINE_VERBS_COMPLETION_H

#include "qp.h"

/* As stp_qp_complete(). */
STP_INLINE void stp_qp_succeed(struct stp_qp *qp, struct stp_cq *cq, struct stp_cqe cqe,
			       bool solicited)
{
	struct stp_cqe *slot = stp_ring_reserve(&cq->ring);

	if (unlikely(STP_ARMING_NEEDS_NO_RUNNER || !slot || qp->taps || cq->overrun || cq->arming ||
		     cq->flags & STP_CQ_TIMESTAMPS)) {
		struct stp_cqe whole = cqe;

		stp_qp_complete(qp, cq, &whole, solicited);
		return;
	}
	cqe.tag = qp->tag;
	cqe.qpn = qp->qpn;
	stp_cqe_fill(slot, &cqe);
	stp_ring_publish_slot(&cq->ring, slot);
	qp->engine->completions++;
}

/* As stp_sq_complete(), for a request that has been sent. */
STP_INLINE void stp_sq_succeed(struct stp_qp *qp, const struct stp_work *work)
{
	struct stp_sq *sq = &qp->sq;

	if (unlikely(sq->next == sq->done))
		sq->next++;
	sq->done++;
	if (work->wqe.flags & STP_SEND_SIGNALED || qp->signal_all)
		stp_qp_succeed(qp, qp->send_cq, stp_work_completion(work, sq->done), false);
}

#endif
