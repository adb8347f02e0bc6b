/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The engine's end of a send queue, with its private copy of each request in progress. */
#ifndef STP_ENGINE_VERBS_SQ_H
#define STP_ENGINE_VERBS_SQ_H

#include "buffer.h"

/* What a work request's opcode means on the wire and in its completion. */
struct stp_work_kind {
	u8 first, middle, last, only; /* operations, by a packet's place in the message */
	u8 wc_opcode;
	bool has_response; /* completes by a response, not by an ACK */
	bool is_local;	   /* takes no PSN, and waits until it is the oldest */
	u8 fixed_length;
	u8 access; /* to its own buffer */
};

extern const struct stp_work_kind stp_work_kinds[STP_NUM_WR_OPCODES];

struct stp_work {
	const struct stp_work_kind *kind;
	struct stp_buffer buffer;
	u32 length;
	u32 psn;
	u32 psn_count;
	u8 status;	/* once set, it completes so when it is the oldest */
	bool bulk_read; /* a READ whose source may be read well after the request */
	struct stp_send_wqe wqe;
};

/* Positions, in order: done <= next <= started <= ring.position, which is all that is fetched. */
struct stp_sq {
	struct stp_ring ring;
	u8 *work;
	u32 work_stride;
	u32 done;    /* the oldest that has not completed */
	u32 next;    /* the one being sent, perhaps again */
	u32 started; /* those before it have their PSNs */
};

int stp_sq_init(struct stp_sq *sq, const struct stp_qp_caps *caps);
void stp_sq_free(struct stp_sq *sq);

static inline struct stp_work *stp_sq_at(const struct stp_sq *sq, u32 position)
{
	return (struct stp_work *)(sq->work + (size_t)(position & sq->ring.mask) * sq->work_stride);
}

/* Those posted while the sender was going back have not been fetched, and no doorbell is left. */
static inline bool stp_sq_has_unsent(const struct stp_sq *sq)
{
	return sq->next != sq->ring.position || stp_ring_peek(&sq->ring);
}

/* `end` is the position just past it. */
static inline struct stp_cqe stp_work_completion(const struct stp_work *work, u32 end)
{
	return (struct stp_cqe){ .opcode = work->kind->wc_opcode,
				 .wr_id = work->wqe.wr_id,
				 .length = work->length,
				 .sq_position = end };
}

/* The request at `sq.next`, fetched and checked if it is new; or NULL. */
struct stp_work *stp_sq_next(struct stp_qp *qp);

/* What that makes of a well-formed SEND or WRITE of `length` bytes, which has at most one SGE. */
STP_INLINE void stp_work_copy_plain(struct stp_work *work, const struct stp_send_wqe *wqe,
				    const struct stp_pd *pd, u32 length)
{
	bool has_sge = likely(!(wqe->flags & STP_SEND_INLINE) && wqe->count);

	work->kind = &stp_work_kinds[wqe->opcode];
	work->buffer = (struct stp_buffer){ work->wqe.sge, has_sge ? pd : NULL, 1, 0 };
	work->length = length;
	work->status = STP_WC_SUCCESS;
	work->bulk_read = false;
	stp_memcpy(&work->wqe, wqe, offsetof(struct stp_send_wqe, remote.swap_or_add));
	if (has_sge)
		work->wqe.sge[0] = wqe->sge[0];
	else
		stp_memcpy(work->wqe.sge, wqe->sge, length);
}

/* Completes the oldest request, which must have been fetched. */
void stp_sq_complete(struct stp_qp *qp, enum stp_status status);

void stp_sq_flush(struct stp_qp *qp);

/* Forgets every request, with no completion. */
void stp_sq_discard(struct stp_sq *sq);

#endif
