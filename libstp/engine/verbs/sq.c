// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sq.h"

#include "qp.h"
#include "queue_sizes.h"
#include "ring_memory.h"

#define SEND_AS(last, only)  STP_OP_SEND_FIRST, STP_OP_SEND_MIDDLE, last, only, STP_WC_SEND
#define WRITE_AS(last, only) STP_OP_WRITE_FIRST, STP_OP_WRITE_MIDDLE, last, only, STP_WC_WRITE
#define PUSH(...)                               \
	{                                       \
		__VA_ARGS__, false, false, 0, 0 \
	}
#define FETCH(operation, completion, length)                                          \
	{                                                                             \
		.only = (operation), .wc_opcode = (completion), .has_response = true, \
		.fixed_length = (length), .access = STP_ACCESS_LOCAL_WRITE            \
	}

const struct stp_work_kind stp_work_kinds[STP_NUM_WR_OPCODES] = {
	[STP_WR_SEND] = PUSH(SEND_AS(STP_OP_SEND_LAST, STP_OP_SEND_ONLY)),
	[STP_WR_SEND_IMM] = PUSH(SEND_AS(STP_OP_SEND_LAST_IMM, STP_OP_SEND_ONLY_IMM)),
	[STP_WR_SEND_INV] = PUSH(SEND_AS(STP_OP_SEND_LAST_INV, STP_OP_SEND_ONLY_INV)),
	[STP_WR_WRITE] = PUSH(WRITE_AS(STP_OP_WRITE_LAST, STP_OP_WRITE_ONLY)),
	[STP_WR_WRITE_IMM] = PUSH(WRITE_AS(STP_OP_WRITE_LAST_IMM, STP_OP_WRITE_ONLY_IMM)),
	[STP_WR_READ] = FETCH(STP_OP_READ_REQUEST, STP_WC_READ, 0),
	[STP_WR_COMPARE_SWAP] = FETCH(STP_OP_COMPARE_SWAP, STP_WC_COMPARE_SWAP, sizeof(u64)),
	[STP_WR_FETCH_ADD] = FETCH(STP_OP_FETCH_ADD, STP_WC_FETCH_ADD, sizeof(u64)),
	[STP_WR_FLUSH] = FETCH(STP_OP_FLUSH, STP_WC_FLUSH, 0),
	[STP_WR_ATOMIC_WRITE] = { .only = STP_OP_ATOMIC_WRITE,
				  .wc_opcode = STP_WC_ATOMIC_WRITE,
				  .has_response = true,
				  .fixed_length = sizeof(u64) },
	[STP_WR_LOCAL_INV] = { .wc_opcode = STP_WC_LOCAL_INV, .is_local = true },
	[STP_WR_BIND_MW] = { .wc_opcode = STP_WC_BIND_MW, .is_local = true },
};

static const struct stp_work_kind long_send = { .wc_opcode = STP_WC_SEND, .is_local = true };

int stp_sq_init(struct stp_sq *sq, const struct stp_qp_caps *caps)
{
	u32 data = stp_sq_data_size(caps);

	if (stp_ring_create(&sq->ring, caps->max_send_wr, sizeof(struct stp_send_wqe) + data))
		return -ENOMEM;
	sq->work_stride = sizeof(struct stp_work) + data;
	sq->work = stp_host_alloc(stp_sq_work_size(caps));
	return sq->work ? 0 : -ENOMEM;
}

void stp_sq_free(struct stp_sq *sq)
{
	stp_ring_destroy(&sq->ring);
	stp_host_free(sq->work);
}

static enum stp_status fetch_data(struct stp_qp *qp, struct stp_work *work,
				  const struct stp_send_wqe *shared)
{
	u32 room = qp->sq.ring.stride - sizeof(*shared);
	struct stp_send_wqe *wqe = &work->wqe;
	u64 length = 0;

	if (wqe->flags & STP_SEND_INLINE) {
		if (wqe->count > room || work->kind->access)
			return STP_WC_LOC_QP_OP_ERR;
		stp_memcpy(wqe->sge, shared->sge, wqe->count);
		work->buffer = (struct stp_buffer){ .sge = wqe->sge };
		length = wqe->count;
	} else {
		if (wqe->count > room / sizeof(struct stp_sge))
			return STP_WC_LOC_QP_OP_ERR;
		for (u32 i = 0; i < wqe->count; i++) {
			stp_sge_read_once(&wqe->sge[i], &shared->sge[i]);
			length += wqe->sge[i].length;
		}
		work->buffer =
			(struct stp_buffer){ wqe->sge, qp->pd, wqe->count, work->kind->access };
	}
	if (length > STP_MAX_MESSAGE || (length && wqe->opcode == STP_WR_FLUSH) ||
	    (work->kind->fixed_length && length != work->kind->fixed_length))
		return STP_WC_LOC_LEN_ERR;
	work->length = length;
	return STP_WC_SUCCESS;
}

static struct stp_work *fetch(struct stp_qp *qp)
{
	struct stp_sq *sq = &qp->sq;
	const struct stp_send_wqe *shared = stp_ring_peek(&sq->ring);
	struct stp_work *work = stp_sq_at(sq, sq->ring.position);
	u8 opcode;

	if (!shared || sq->ring.position - sq->done > sq->ring.mask)
		return NULL;
	work->wqe = *shared;
	stp_compiler_barrier();
	opcode = work->wqe.opcode;
	work->length = 0;
	work->bulk_read = false;
	if (likely(opcode < STP_NUM_WR_OPCODES && stp_wr_opcodes(qp->type) >> opcode & 1)) {
		work->kind = &stp_work_kinds[opcode];
		work->status = fetch_data(qp, work, shared);
	} else if (opcode == STP_WR_LONG_SEND && qp->type == STP_QP_RC) {
		work->kind = &long_send;
		work->status = STP_WC_SUCCESS;
	} else {
		work->kind = &stp_work_kinds[STP_WR_SEND];
		work->status = STP_WC_LOC_QP_OP_ERR;
	}
	if (unlikely(work->status == STP_WC_LOC_QP_OP_ERR))
		stp_count(qp->engine, STP_CTR_RING_FAULTS, 1);
	stp_ring_consume(&sq->ring, 1);
	return work;
}

struct stp_work *stp_sq_next(struct stp_qp *qp)
{
	struct stp_sq *sq = &qp->sq;

	return sq->next == sq->ring.position ? fetch(qp) : stp_sq_at(sq, sq->next);
}

void stp_sq_complete(struct stp_qp *qp, enum stp_status status)
{
	struct stp_sq *sq = &qp->sq;
	const struct stp_work *work = stp_sq_at(sq, sq->done);

	if (sq->started == sq->done)
		sq->started++;
	if (sq->next == sq->done)
		sq->next++;
	sq->done++;
	if (status || work->wqe.flags & STP_SEND_SIGNALED || qp->signal_all) {
		struct stp_cqe cqe = stp_work_completion(work, sq->done);

		cqe.status = status;
		stp_qp_complete(qp, qp->send_cq, &cqe, false);
	}
}

void stp_sq_flush(struct stp_qp *qp)
{
	struct stp_sq *sq = &qp->sq;

	for (u32 i = 0; i <= sq->ring.mask && (sq->done != sq->ring.position || fetch(qp)); i++) {
		bool performed = stp_sq_at(sq, sq->done)->wqe.flags & STP_SEND_PERFORMED;

		stp_sq_complete(qp, performed ? STP_WC_SUCCESS : STP_WC_WR_FLUSH_ERR);
	}
}

void stp_sq_discard(struct stp_sq *sq)
{
	stp_ring_discard(&sq->ring);
	sq->done = sq->ring.position;
	sq->next = sq->done;
	sq->started = sq->done;
}
