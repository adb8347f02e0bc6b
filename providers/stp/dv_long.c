// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Long transfers. */
#include "draft.h"
#include "dv.h"

_Static_assert((int)STP_WC_LONG_RECV == (int)STPDV_WC_LONG_RECV &&
		       (int)STP_WC_REM_ABORT_ERR == (int)IBV_WC_REM_ABORT_ERR &&
		       (int)STP_WC_RESP_TIMEOUT_ERR == (int)IBV_WC_RESP_TIMEOUT_ERR,
	       "completions are not translated");

static int import(struct stp_direct_post_long *request, const struct ibv_qp *qp,
		  const struct stpdv_long_wr *theirs, size_t inlen)
{
	struct stpdv_long_wr wr;
	int error =
		stp_is_ours(qp->context) ? DV_IMPORT(&wr, theirs, inlen, reserved, 0) : EOPNOTSUPP;

	if (error)
		return error;
	*request = (struct stp_direct_post_long){
		.wr_id = wr.wr_id,
		.address = wr.addr,
		.length = wr.length,
		.window = wr.window,
		.is_receive = request->is_receive,
	};
	if (wr.reserved)
		return REFUSAL(EINVAL, A_DIRECT_VERB, "reserved is not 0");
	return qp->qp_type == IBV_QPT_RC ? 0 : stp_explained_long(EINVAL, qp, request);
}

int stpdv_post_long_send(struct ibv_qp *ibv, const struct stpdv_long_wr *wr, size_t inlen)
{
	struct stp_verbs_qp *qp = to_stp(qp, ibv);
	struct stp_direct_post_long request = { .is_receive = false };
	int error = import(&request, ibv, wr, inlen);

	if (error)
		return error;
	stp_lock(&qp->sq.lock);
	error = stp_draft_begin(qp, STP_WR_SEND, request.wr_id, STP_SEND_SIGNALED);
	if (!error) {
		stp_latest_draft(qp)->opcode = STP_WR_LONG_SEND;
		error = stp_explained_long(
			DIRECT_COMMAND(ibv->context, post_long, qp->handle, &request), ibv,
			&request);
	}
	if (error)
		qp->sq.drafts = 0;
	return stp_drafts_submit(qp) ? EIO : error;
}

int stpdv_post_long_recv(struct ibv_qp *qp, const struct stpdv_long_wr *wr, size_t inlen)
{
	struct stp_direct_post_long request = { .is_receive = true };
	int error = import(&request, qp, wr, inlen);

	if (error)
		return error;
	return stp_explained_long(
		DIRECT_COMMAND(qp->context, post_long, to_stp(qp, qp)->handle, &request), qp,
		&request);
}

int stpdv_query_long(struct ibv_qp *qp, uint64_t wr_id, struct stpdv_long_progress *progress,
		     size_t inlen)
{
	struct stp_direct_query_long state = { .wr_id = wr_id };
	struct stpdv_long_progress all;
	int error;

	if (!stp_is_ours(qp->context))
		return EOPNOTSUPP;
	error = DIRECT_COMMAND(qp->context, query_long, to_stp(qp, qp)->handle, &state);
	if (error)
		return stp_explained(__func__, error);
	all = (struct stpdv_long_progress){
		.length = state.length,
		.moved = state.moved,
		.window = state.window,
		.flags = state.has_begun ? STPDV_LONG_BEGUN : 0,
	};
	return DV_EXPORT(progress, inlen, &all, flags);
}

int stpdv_cancel_long(struct ibv_qp *qp, uint64_t wr_id)
{
	struct stp_direct_cancel_long request = { .wr_id = wr_id };

	if (!stp_is_ours(qp->context))
		return EOPNOTSUPP;
	return stp_explained(__func__, DIRECT_COMMAND(qp->context, cancel_long,
						      to_stp(qp, qp)->handle, &request));
}
