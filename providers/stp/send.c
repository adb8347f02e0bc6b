// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* ibv_post_send() and ibv_bind_mw(). */
#include <endian.h>

#include "draft.h"

static int draft_operands(struct stp_verbs_qp *qp, struct stp_send_wqe *wqe,
			  const struct ibv_send_wr *wr)
{
	wqe->immediate = be32toh(wr->imm_data);
	if (qp->ibv.qp_type == IBV_QPT_UD)
		return stp_draft_destination(qp, wqe, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					     wr->wr.ud.remote_qkey);
	switch ((u32)wr->opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		wqe->remote.compare = wr->wr.atomic.compare_add;
		wqe->remote.swap_or_add = wr->wr.atomic.swap;
		stp_draft_remote(wqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr);
		return 0;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		wqe->remote.compare = 0;
		wqe->remote.swap_or_add = wr->wr.atomic.compare_add;
		stp_draft_remote(wqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr);
		return 0;
	case IBV_WR_LOCAL_INV:
	case IBV_WR_SEND_WITH_INV:
		wqe->immediate = wr->invalidate_rkey;
		return 0;
	case STP_WR_FLUSH:
		return REFUSAL(
			EINVAL, POSTING_A_SEND,
			"struct ibv_send_wr has no fields for a FLUSH; use stpdv_post_flush()");
	case IBV_WR_BIND_MW:
		if (stp_draft_check_window(wr->bind_mw.mw))
			return EINVAL;
		return stp_draft_bind(wqe, wr->bind_mw.mw, wr->bind_mw.rkey,
				      &wr->bind_mw.bind_info);
	default:
		stp_draft_remote(wqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		return 0;
	}
}

static int draft_data(struct stp_verbs_qp *qp, struct stp_send_wqe *wqe,
		      const struct ibv_send_wr *wr)
{
	int error = 0;

	if (unlikely(wr->opcode == IBV_WR_LOCAL_INV || wr->opcode == IBV_WR_BIND_MW))
		return 0;
	if (!(wr->send_flags & IBV_SEND_INLINE) || !stp_draft_may_be_inline(wqe))
		return stp_draft_sges(qp, wqe, wr->sg_list, wr->num_sge);
	if (stp_draft_check_sges(qp, (u32)wr->num_sge))
		return EINVAL;
	for (int i = 0; i < wr->num_sge && !error; i++)
		error = stp_draft_inline(qp, wqe, (const void *)(uintptr_t)wr->sg_list[i].addr,
					 wr->sg_list[i].length);
	return error;
}

static int draft(struct stp_verbs_qp *qp, const struct ibv_send_wr *wr)
{
	struct stp_send_wqe *wqe = stp_next_draft(qp);
	int error = stp_draft_begin(qp, wr->opcode, wr->wr_id, wr->send_flags);

	if (unlikely(error))
		return error;
	error = draft_operands(qp, wqe, wr);
	if (likely(!error))
		error = draft_data(qp, wqe, wr);
	if (unlikely(error))
		qp->sq.drafts--;
	return error;
}

/* Whether draft() will accept a request, which is a lone SEND or WRITE of one SGE. */
STP_INLINE bool is_plain(const struct stp_verbs_qp *qp, const struct ibv_send_wr *wr)
{
	return wr && !wr->next && (u32)wr->opcode <= IBV_WR_SEND_WITH_IMM && wr->num_sge == 1 &&
	       qp->ibv.qp_type != IBV_QPT_UD && qp->caps.max_send_sge &&
	       stp_draft_is_allowed(qp, wr->opcode, wr->send_flags) && stp_draft_has_room(qp) &&
	       (!(wr->send_flags & IBV_SEND_INLINE) || wr->sg_list->length <= qp->caps.max_inline);
}

/* Releases the lock. */
static STP_NOINLINE int post_any(struct stp_verbs_qp *qp, struct ibv_send_wr *wr,
				 struct ibv_send_wr **bad)
{
	struct ibv_send_wr *first = wr;
	bool is_performed;
	int error = 0;

	is_performed = qp->mappings && is_plain(qp, wr) && wr->opcode == IBV_WR_RDMA_WRITE &&
		       stp_mapped_write_ahead(qp, wr);
	while (wr && !(error = draft(qp, wr)))
		wr = wr->next;
	if (is_performed)
		stp_latest_draft(qp)->flags |= STP_SEND_PERFORMED;
	if (unlikely(stp_drafts_submit(qp)))
		return stp_blame(bad, first, EIO);
	return error ? stp_blame(bad, wr, error) : 0;
}

int stp_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct stp_verbs_qp *qp = to_stp(qp, ibv);
	struct stp_send_wqe *wqe;

	stp_lock(&qp->sq.lock);
	if (qp->mappings || unlikely(!is_plain(qp, wr) || wr->send_flags & IBV_SEND_INLINE))
		return post_any(qp, wr, bad);
	wqe = stp_next_draft(qp);
	stp_draft_head(wqe, wr->opcode, wr->wr_id, wr->send_flags, 1);
	wqe->immediate = be32toh(wr->imm_data);
	stp_draft_remote(wqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	stp_copy_sges(wqe->sge, wr->sg_list, 1);
	stp_ring_publish_slot(&qp->sq.ring, wqe);
	return unlikely(stp_sq_release(qp, true)) ? stp_blame(bad, wr, EIO) : 0;
}

int stp_bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct stp_verbs_qp *qp = to_stp(qp, ibv);
	u32 new_key = ibv_inc_rkey(mw->rkey);
	int error;

	stp_lock(&qp->sq.lock);
	error = stp_draft_begin(qp, STP_WR_BIND_MW, bind->wr_id, bind->send_flags);
	if (!error)
		error = stp_draft_bind(stp_latest_draft(qp), mw, new_key, &bind->bind_info);
	if (error)
		qp->sq.drafts = 0;
	else
		mw->rkey = new_key;
	return stp_drafts_submit(qp) ? EIO : error;
}
