/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Writing send descriptors, for ibv_post_send() and the ibv_wr_* builders alike. A draft is a
 * slot that has been filled but not published. The queue's lock must be held; failures are a
 * positive errno.
 */
#ifndef STP_PROVIDER_DRAFT_H
#define STP_PROVIDER_DRAFT_H

#include <string.h>

#include "libstp/engine/wire/wire.h"
#include "mapped.h"

static inline struct stp_send_wqe *stp_latest_draft(const struct stp_verbs_qp *qp)
{
	return stp_ring_slot(&qp->sq.ring, qp->sq.ring.position + qp->sq.drafts - 1);
}

static inline struct stp_send_wqe *stp_next_draft(const struct stp_verbs_qp *qp)
{
	return stp_ring_slot(&qp->sq.ring, qp->sq.ring.position + qp->sq.drafts);
}

STP_INLINE bool stp_draft_is_allowed(const struct stp_verbs_qp *qp, u32 opcode, u32 flags)
{
	return stp_read_once(&qp->state) >= IBV_QPS_RTS && opcode < STP_NUM_WR_OPCODES &&
	       qp->sq.opcodes >> opcode & 1 && !(flags & IBV_SEND_IP_CSUM);
}

STP_INLINE bool stp_draft_has_room(const struct stp_verbs_qp *qp)
{
	const struct stp_verbs_sq *sq = &qp->sq;

	return sq->ring.position + sq->drafts - stp_load_acquire(&sq->retired) <
	       qp->caps.max_send_wr;
}

STP_INLINE void stp_draft_head(struct stp_send_wqe *wqe, u32 opcode, u64 wr_id, u32 flags,
			       u32 count)
{
	wqe->opcode = opcode;
	wqe->flags = flags & (STP_SEND_FENCE | STP_SEND_SIGNALED | STP_SEND_SOLICITED);
	wqe->count = count;
	wqe->wr_id = wr_id;
}

STP_INLINE int stp_draft_begin(struct stp_verbs_qp *qp, u32 opcode, u64 wr_id, u32 flags)
{
	struct stp_verbs_sq *sq = &qp->sq;
	struct stp_send_wqe *wqe = stp_next_draft(qp);

	if (unlikely(!stp_draft_is_allowed(qp, opcode, flags))) {
		stp_explain_draft(qp, opcode);
		return EINVAL;
	}
	if (unlikely(!stp_draft_has_room(qp)))
		return REFUSAL(
			ENOMEM, POSTING_A_SEND,
			"QP 0x%x has max_send_wr (%u) requests, whose places are free only once a signalled one has been polled",
			qp->ibv.qp_num, qp->caps.max_send_wr);
	sq->drafts++;
	stp_draft_head(wqe, opcode, wr_id, flags, 0);
	return 0;
}

static inline int stp_draft_check_sges(const struct stp_verbs_qp *qp, size_t count)
{
	if (unlikely(count > qp->caps.max_send_sge))
		return REFUSAL(EINVAL, POSTING_A_SEND,
			       "it has %d SGEs, and the max_send_sge of QP 0x%x is %u", (int)count,
			       qp->ibv.qp_num, qp->caps.max_send_sge);
	return 0;
}

static inline int stp_draft_sges(const struct stp_verbs_qp *qp, struct stp_send_wqe *wqe,
				 const struct ibv_sge *list, size_t count)
{
	if (stp_draft_check_sges(qp, count))
		return EINVAL;
	wqe->flags &= ~STP_SEND_INLINE;
	wqe->count = count;
	stp_copy_sges(wqe->sge, list, count);
	return 0;
}

static inline bool stp_draft_may_be_inline(const struct stp_send_wqe *wqe)
{
	return wqe->opcode <= STP_WR_SEND_IMM || wqe->opcode == STP_WR_SEND_INV ||
	       wqe->opcode == STP_WR_ATOMIC_WRITE;
}

/* Appends to the draft's inline data. The word of an ATOMIC WRITE always fits. */
static inline int stp_draft_inline(const struct stp_verbs_qp *qp, struct stp_send_wqe *wqe,
				   const void *bytes, size_t length)
{
	u32 room = wqe->opcode == STP_WR_ATOMIC_WRITE ? sizeof(u64) : qp->caps.max_inline;

	if (unlikely(length > room - wqe->count))
		return REFUSAL(ENOMEM, POSTING_A_SEND,
			       "it has %zu bytes inline, and QP 0x%x takes %u", wqe->count + length,
			       qp->ibv.qp_num, room);
	if (length)
		memcpy((u8 *)wqe->sge + wqe->count, bytes, length);
	wqe->flags |= STP_SEND_INLINE;
	wqe->count += length;
	return 0;
}

static inline void stp_draft_remote(struct stp_send_wqe *wqe, u32 rkey, u64 address)
{
	wqe->rkey = rkey;
	wqe->remote.address = address;
}

static inline int stp_draft_flush(struct stp_send_wqe *wqe, u32 rkey, u64 address, u64 length,
				  u32 feth)
{
	wqe->rkey = rkey;
	wqe->immediate = feth;
	wqe->flush.address = address;
	wqe->flush.length = feth & STP_FETH_WHOLE_REGION ? 0 : length;
	if (!(feth & STP_FETH_WHOLE_REGION) && length > UINT32_MAX)
		return REFUSAL(EINVAL, POSTING_A_SEND, "the range of a FLUSH must be below 4 GiB");
	return 0;
}

static inline int stp_draft_destination(const struct stp_verbs_qp *qp, struct stp_send_wqe *wqe,
					struct ibv_ah *ah, u32 qpn, u32 qkey)
{
	if (unlikely(!ah || ah->context != qp->ibv.context))
		return REFUSAL(EINVAL, POSTING_A_SEND,
			       "a datagram needs an AH of the QP's context");
	wqe->ud.address = to_stp(ah, ah)->address;
	wqe->ud.qpn = qpn;
	wqe->ud.qkey = qkey;
	return 0;
}

static inline int stp_draft_check_window(const struct ibv_mw *mw)
{
	if (mw && mw->type != IBV_MW_TYPE_2)
		return REFUSAL(EINVAL, POSTING_A_SEND, "only ibv_bind_mw() binds a type 1 window");
	return 0;
}

static inline int stp_draft_bind(struct stp_send_wqe *wqe, const struct ibv_mw *mw, u32 new_key,
				 const struct ibv_mw_bind_info *info)
{
	if (!mw || (info->length && !info->mr) ||
	    info->mw_access_flags &
		    ~(STP_ACCESS_REMOTE | STP_ACCESS_ZERO_BASED | STP_ACCESS_LOCAL_WRITE))
		return REFUSAL(
			EINVAL, POSTING_A_SEND,
			"a bind needs a window, a region, and mw_access_flags that a window can have");
	wqe->rkey = mw->handle;
	wqe->immediate = new_key;
	wqe->bind.address = info->addr;
	wqe->bind.length = info->length;
	wqe->bind.region = info->mr ? info->mr->lkey : 0;
	wqe->bind.access = info->mw_access_flags;
	return 0;
}

/* Releases the lock after publishing. */
STP_INLINE int stp_sq_release(struct stp_verbs_qp *qp, bool rings_doorbell)
{
	int error;

	stp_write_once(&qp->sq.ring.header->backlog,
		       qp->sq.ring.position - stp_read_once(&qp->sq.retired));
	stp_unlock(&qp->sq.lock);
	error = rings_doorbell ? -qp->device->ops->doorbell(qp->device, qp->handle) : 0;
	return stp_explained(POSTING_A_SEND, error);
}

/* Publishes the drafts, releases the lock and rings the doorbell. */
static inline int stp_drafts_submit(struct stp_verbs_qp *qp)
{
	bool any = qp->mappings ? stp_mapped_perform(qp) : qp->sq.drafts;

	for (u32 left = qp->sq.drafts; left; left--)
		stp_ring_publish(&qp->sq.ring);
	qp->sq.drafts = 0;
	return stp_sq_release(qp, any);
}

#endif
