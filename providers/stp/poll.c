// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reading completions, through ibv_poll_cq() and through the extended interface. */
#include <endian.h>

#include "libstp/engine/verbs/cq.h"
#include "libstp/os/clock.h"
#include "provider.h"

STP_INLINE void count_polled(struct stp_verbs_qp *qp, const struct stp_cqe *cqe)
{
	if (unlikely(cqe->opcode == STP_WC_LONG_RECV))
		return; /* it took no place in the receive queue */
	if (!(cqe->opcode & IBV_WC_RECV))
		stp_store_release(&qp->sq.retired, cqe->sq_position);
	else if (qp->rq == &qp->own_rq)
		stp_store_release(&qp->rq->polled, qp->rq->polled + 1);
	else
		__atomic_fetch_add(&qp->rq->polled, 1, __ATOMIC_RELEASE); /* it may feed many CQs */
}

/* The oldest completion that is not void. It stays in the ring until it is consumed. */
STP_INLINE const struct stp_cqe *peek(struct stp_verbs_cq *cq)
{
	const struct stp_cqe *cqe;

	while ((cqe = stp_ring_peek(&cq->ring)) && unlikely(!cqe->tag))
		stp_ring_consume(&cq->ring, 1);
	return cqe;
}

/* The slot is given back first, since the program may post the moment that its queue has room. */
STP_INLINE bool take(struct stp_verbs_cq *cq, struct stp_cqe *cqe)
{
	const struct stp_cqe *slot = peek(cq);

	if (!slot)
		return false;
	stp_cqe_fill(cqe, slot);
	stp_ring_consume(&cq->ring, 1);
	count_polled((struct stp_verbs_qp *)(uintptr_t)cqe->tag, cqe);
	if (unlikely(cqe->status))
		stp_relay_explanations(cq->ibv.context);
	return true;
}

/* Locks the CQ, having run the device if the CQ was empty. */
STP_INLINE void lock_and_refill(struct stp_verbs_cq *cq)
{
	struct stp_device *device = device_of(cq->ibv.context);

	stp_lock(&cq->lock);
	if (peek(cq))
		return;
	stp_unlock(&cq->lock);
	device->ops->poll(device);
	stp_lock(&cq->lock);
}

/* An immediate is in network order, and an invalidated key is not. */
static u32 immediate_of(const struct stp_cqe *cqe)
{
	return cqe->flags & IBV_WC_WITH_IMM ? htobe32(cqe->immediate) : cqe->immediate;
}

/* RoCE has no service level on the wire. Cards report the kind of header there, and UCX reads it.
 */
static u8 service_level_of(const struct stp_cqe *cqe)
{
	if (!cqe->ip_version)
		return 0;
	return cqe->ip_version == 4 ? 2 : 1;
}

int stp_poll_cq(struct ibv_cq *ibv, int count, struct ibv_wc *wc)
{
	struct stp_verbs_cq *cq = to_stp(cq, ibv);
	struct stp_cqe cqe;
	int taken = 0;

	lock_and_refill(cq);
	while (taken < count && take(cq, &cqe))
		wc[taken++] = (struct ibv_wc){
			.wr_id = cqe.wr_id,
			.status = cqe.status,
			.opcode = cqe.opcode,
			.byte_len = cqe.length,
			.imm_data = immediate_of(&cqe),
			.qp_num = cqe.qpn,
			.src_qp = cqe.source_qpn,
			.wc_flags = cqe.flags,
			.sl = service_level_of(&cqe),
		};
	stp_unlock(&cq->lock);
	if (!taken && unlikely(device_of(ibv->context)->is_inherited))
		return -stp_explained("ibv_poll_cq", EIO);
	return taken;
}

void stp_cq_forget_qp(struct stp_verbs_cq *cq, struct stp_verbs_qp *qp)
{
	struct stp_cqe *cqe;

	stp_lock(&cq->lock);
	for (u32 at = cq->ring.position; (cqe = stp_ring_peek_at(&cq->ring, at)); at++) {
		if (cqe->tag != (uintptr_t)qp)
			continue;
		if (cqe->opcode & IBV_WC_RECV)
			count_polled(qp, cqe);
		cqe->tag = 0;
	}
	peek(cq);
	stp_unlock(&cq->lock);
}

static int advance(struct stp_verbs_cq *cq)
{
	if (!take(cq, &cq->current))
		return unlikely(device_of(cq->ibv.context)->is_inherited)
			       ? stp_explained("polling a CQ", EIO)
			       : ENOENT;
	cq->ex.wr_id = cq->current.wr_id;
	cq->ex.status = cq->current.status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct stp_verbs_cq *cq = to_stp(cq, ex);
	int error;

	if (attr && attr->comp_mask)
		return REFUSAL(EINVAL, "ibv_start_poll", "comp_mask is not 0");
	lock_and_refill(cq);
	error = advance(cq);
	if (error)
		stp_unlock(&cq->lock);
	return error;
}

/* A program may wait here for more, so this too must run the device. */
static int next_poll(struct ibv_cq_ex *ex)
{
	struct stp_verbs_cq *cq = to_stp(cq, ex);
	struct stp_device *device = device_of(ex->context);

	if (!peek(cq))
		device->ops->poll(device);
	return advance(cq);
}

static void end_poll(struct ibv_cq_ex *ex)
{
	stp_unlock(&to_stp(cq, ex)->lock);
}

#define READER(type, name, value)                                     \
	static type name(struct ibv_cq_ex *ex)                        \
	{                                                             \
		const struct stp_cqe *cqe = &to_stp(cq, ex)->current; \
                                                                      \
		(void)cqe;                                            \
		return value;                                         \
	}

READER(enum ibv_wc_opcode, read_opcode, cqe->opcode)
READER(uint32_t, read_byte_len, cqe->length)
READER(uint32_t, read_imm_data, immediate_of(cqe))
READER(uint32_t, read_qp_num, cqe->qpn)
READER(uint32_t, read_src_qp, cqe->source_qpn)
READER(unsigned int, read_wc_flags, cqe->flags)
READER(uint8_t, read_sl, service_level_of(cqe))
READER(uint32_t, read_no_word, 0)
READER(uint8_t, read_no_byte, 0)
READER(uint64_t, read_timestamp, cqe->timestamp)
READER(uint64_t, read_wallclock, cqe->timestamp + (stp_clock(CLOCK_REALTIME) - stp_now()))

void stp_cq_set_readers(struct ibv_cq_ex *cq)
{
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
	cq->read_opcode = read_opcode;
	cq->read_vendor_err = read_no_word;
	cq->read_byte_len = read_byte_len;
	cq->read_imm_data = read_imm_data;
	cq->read_qp_num = read_qp_num;
	cq->read_src_qp = read_src_qp;
	cq->read_wc_flags = read_wc_flags;
	cq->read_slid = read_no_word;
	cq->read_sl = read_sl;
	cq->read_dlid_path_bits = read_no_byte;
	cq->read_completion_ts = read_timestamp;
	cq->read_completion_wallclock_ns = read_wallclock;
}
