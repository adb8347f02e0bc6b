// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The ibv_wr_* interface. An error is kept until ibv_wr_complete(), which then posts nothing. */
#include <endian.h>

#include "draft.h"

static void wr_start(struct ibv_qp_ex *ex)
{
	struct stp_verbs_sq *sq = &to_stp(qp, ex)->sq;

	stp_lock(&sq->lock);
	sq->draft_error = 0;
}

static void wr_abort(struct ibv_qp_ex *ex)
{
	struct stp_verbs_sq *sq = &to_stp(qp, ex)->sq;

	sq->drafts = 0;
	stp_unlock(&sq->lock);
}

/* No QP has a number of more than 24 bits. */
#define NO_DESTINATION UINT32_MAX

#define MISUSE(reason) REFUSAL(EINVAL, POSTING_A_SEND, reason)

static int check_destination(const struct stp_verbs_qp *qp)
{
	if (qp->ibv.qp_type == IBV_QPT_UD && qp->sq.drafts &&
	    stp_latest_draft(qp)->ud.qpn == NO_DESTINATION)
		return MISUSE("a datagram needs ibv_wr_set_ud_addr()");
	return 0;
}

static int wr_complete(struct ibv_qp_ex *ex)
{
	struct stp_verbs_qp *qp = to_stp(qp, ex);
	int error = qp->sq.draft_error ? qp->sq.draft_error : check_destination(qp);

	if (!error)
		return stp_drafts_submit(qp);
	wr_abort(ex);
	errno = error;
	return error;
}

/* The draft to go on with, or NULL after an error. */
static struct stp_send_wqe *current(struct stp_verbs_qp *qp)
{
	if (!qp->sq.drafts && !qp->sq.draft_error)
		qp->sq.draft_error = MISUSE("ibv_wr_set_*() came before any operation");
	return qp->sq.draft_error ? NULL : stp_latest_draft(qp);
}

static struct stp_send_wqe *begin(struct ibv_qp_ex *ex, enum stp_wr_opcode opcode, u32 immediate)
{
	struct stp_verbs_qp *qp = to_stp(qp, ex);
	struct stp_send_wqe *wqe;

	if (!qp->sq.draft_error)
		qp->sq.draft_error = check_destination(qp)
					     ? EINVAL
					     : stp_draft_begin(qp, opcode, ex->wr_id, ex->wr_flags);
	wqe = current(qp);
	if (wqe) {
		wqe->immediate = immediate;
		wqe->ud.qpn = NO_DESTINATION;
	}
	return wqe;
}

static struct stp_send_wqe *begin_remote(struct ibv_qp_ex *ex, enum stp_wr_opcode opcode, u32 rkey,
					 u64 address)
{
	struct stp_send_wqe *wqe = begin(ex, opcode, 0);

	if (wqe)
		stp_draft_remote(wqe, rkey, address);
	return wqe;
}

static void begin_atomic(struct ibv_qp_ex *ex, enum stp_wr_opcode opcode, u32 rkey, u64 address,
			 u64 swap_or_add, u64 compare)
{
	struct stp_send_wqe *wqe = begin_remote(ex, opcode, rkey, address);

	if (wqe) {
		wqe->remote.swap_or_add = swap_or_add;
		wqe->remote.compare = compare;
	}
}

static void wr_send(struct ibv_qp_ex *ex)
{
	begin(ex, STP_WR_SEND, 0);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate)
{
	begin(ex, STP_WR_SEND_IMM, be32toh(immediate));
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t key)
{
	begin(ex, STP_WR_SEND_INV, key);
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t key)
{
	begin(ex, STP_WR_LOCAL_INV, key);
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	begin_remote(ex, STP_WR_READ, rkey, address);
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	begin_remote(ex, STP_WR_WRITE, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
			      __be32 immediate)
{
	struct stp_send_wqe *wqe = begin_remote(ex, STP_WR_WRITE_IMM, rkey, address);

	if (wqe)
		wqe->immediate = be32toh(immediate);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	begin_atomic(ex, STP_WR_COMPARE_SWAP, rkey, address, swap, compare);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, uint64_t add)
{
	begin_atomic(ex, STP_WR_FETCH_ADD, rkey, address, add, 0);
}

static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, const void *word)
{
	struct stp_send_wqe *wqe = begin_remote(ex, STP_WR_ATOMIC_WRITE, rkey, address);

	if (wqe)
		stp_draft_inline(to_stp(qp, ex), wqe, word, sizeof(u64));
}

static void wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, size_t length,
		     uint8_t type, uint8_t scope)
{
	struct stp_send_wqe *wqe = begin(ex, STP_WR_FLUSH, 0);
	bool is_known = type && type <= (STP_FETH_VISIBLE | STP_FETH_PERSISTENT) && scope <= 1;

	if (wqe)
		to_stp(qp, ex)->sq.draft_error =
			is_known ? stp_draft_flush(wqe, rkey, address, length,
						   type | scope * STP_FETH_WHOLE_REGION)
				 : MISUSE("the type or level of the FLUSH is unknown");
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct stp_send_wqe *wqe = begin(ex, STP_WR_BIND_MW, 0);

	if (wqe)
		to_stp(qp, ex)->sq.draft_error =
			stp_draft_check_window(mw) ? EINVAL : stp_draft_bind(wqe, mw, rkey, info);
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct stp_verbs_qp *qp = to_stp(qp, ex);
	struct stp_send_wqe *wqe = current(qp);

	if (wqe)
		qp->sq.draft_error = qp->ibv.qp_type == IBV_QPT_UD
					     ? stp_draft_destination(qp, wqe, ah, qpn, qkey)
					     : MISUSE("ibv_wr_set_ud_addr() is only for UD");
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *list)
{
	struct stp_verbs_qp *qp = to_stp(qp, ex);
	struct stp_send_wqe *wqe = current(qp);

	if (wqe && wqe->opcode != STP_WR_ATOMIC_WRITE && wqe->opcode != STP_WR_FLUSH)
		qp->sq.draft_error = stp_draft_sges(qp, wqe, list, count);
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
	wr_set_sge_list(ex, 1, &(struct ibv_sge){ address, length, lkey });
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count,
				    const struct ibv_data_buf *list)
{
	struct stp_verbs_qp *qp = to_stp(qp, ex);
	struct stp_send_wqe *wqe = current(qp);

	if (!wqe)
		return;
	wqe->count = 0;
	qp->sq.draft_error =
		stp_draft_may_be_inline(wqe) ? 0 : MISUSE("this operation takes no inline data");
	for (size_t i = 0; i < count && !qp->sq.draft_error; i++)
		qp->sq.draft_error = stp_draft_inline(qp, wqe, list[i].addr, list[i].length);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *address, size_t length)
{
	wr_set_inline_data_list(ex, 1, &(struct ibv_data_buf){ address, length });
}

void stp_qp_set_builders(struct ibv_qp_ex *qp)
{
	qp->wr_start = wr_start;
	qp->wr_complete = wr_complete;
	qp->wr_abort = wr_abort;
	qp->wr_send = wr_send;
	qp->wr_send_imm = wr_send_imm;
	qp->wr_send_inv = wr_send_inv;
	qp->wr_local_inv = wr_local_inv;
	qp->wr_rdma_read = wr_rdma_read;
	qp->wr_rdma_write = wr_rdma_write;
	qp->wr_rdma_write_imm = wr_rdma_write_imm;
	qp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp->wr_atomic_write = wr_atomic_write;
	stp_driver_set_flush(qp, (stp_verb_function)wr_flush);
	qp->wr_bind_mw = wr_bind_mw;
	qp->wr_set_ud_addr = wr_set_ud_addr;
	qp->wr_set_sge = wr_set_sge;
	qp->wr_set_sge_list = wr_set_sge_list;
	qp->wr_set_inline_data = wr_set_inline_data;
	qp->wr_set_inline_data_list = wr_set_inline_data_list;
}
