// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* FLUSH for programs whose libibverbs has no ibv_wr_flush(). */
#include "draft.h"
#include "dv.h"

int stpdv_post_flush(struct ibv_qp *ibv, const struct stpdv_flush_wr *theirs, size_t inlen)
{
	struct stp_verbs_qp *qp = to_stp(qp, ibv);
	struct stpdv_flush_wr wr;
	int error =
		stp_is_ours(ibv->context) ? DV_IMPORT(&wr, theirs, inlen, reserved, 0) : EOPNOTSUPP;
	u32 feth;

	if (error || wr.flags & ~(STPDV_FLUSH_RANGE | STPDV_FLUSH_VISIBLE))
		return error ? error : REFUSAL(EOPNOTSUPP, __func__, "flags has unknown bits");
	if (wr.reserved)
		return REFUSAL(EINVAL, __func__, "reserved is not 0");
	feth = (wr.flags & STPDV_FLUSH_VISIBLE ? STP_FETH_VISIBLE : STP_FETH_PERSISTENT) |
	       (wr.flags & STPDV_FLUSH_RANGE ? 0 : STP_FETH_WHOLE_REGION);
	stp_lock(&qp->sq.lock);
	error = stp_draft_begin(qp, STP_WR_FLUSH, wr.wr_id, wr.send_flags);
	if (!error)
		error = stp_draft_flush(stp_latest_draft(qp), wr.rkey, wr.remote_addr, wr.length,
					feth);
	if (error)
		qp->sq.drafts = 0;
	return stp_drafts_submit(qp) ? EIO : error;
}
