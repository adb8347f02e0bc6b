// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A process's doorbell, and a kernel client's posting, which may have interrupts off. */
#include "extensions/calls.h"
#include "verbs.h"

static void copy_sges(struct stp_sge *to, const struct ib_sge *from, int count)
{
	for (int i = 0; i < count; i++)
		to[i] = (struct stp_sge){ from[i].addr, from[i].length, from[i].lkey };
}

static int write_registration(struct stp_send_wqe *wqe, const struct ib_reg_wr *wr)
{
	const struct stp_kmr *mr = stp_from_ib(mr, wr->mr);

	if (wr->mr->type != IB_MR_TYPE_MEM_REG ||
	    wr->mr->length > stp_excess(mr->pages->count << mr->pages->shift, mr->first_byte))
		return -EINVAL;
	wqe->opcode = STP_WR_BIND_MW;
	wqe->rkey = mr->key;
	wqe->immediate = wr->key;
	wqe->bind.address = wr->mr->iova;
	wqe->bind.length = wr->mr->length;
	wqe->bind.region = mr->first_byte;
	wqe->bind.access = wr->access;
	return 0;
}

static int write_destination(struct stp_send_wqe *wqe, const struct ib_ud_wr *wr)
{
	if (!wr->ah)
		return -EINVAL;
	wqe->ud.address = stp_from_ib(ah, wr->ah)->address;
	wqe->ud.qpn = wr->remote_qpn;
	wqe->ud.qkey = wr->remote_qkey;
	return 0;
}

static void write_atomic(struct stp_send_wqe *wqe, const struct ib_atomic_wr *wr)
{
	bool swaps = wr->wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP;

	wqe->rkey = wr->rkey;
	wqe->remote.address = wr->remote_addr;
	wqe->remote.swap_or_add = swaps ? wr->swap : wr->compare_add;
	wqe->remote.compare = swaps ? wr->compare_add : 0;
}

static int write_operands(const struct stp_kqp *qp, struct stp_send_wqe *wqe,
			  const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
		return qp->inner->type == STP_QP_UD ? write_destination(wqe, ud_wr(wr)) : 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		wqe->rkey = rdma_wr(wr)->rkey;
		wqe->remote.address = rdma_wr(wr)->remote_addr;
		return 0;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		write_atomic(wqe, atomic_wr(wr));
		return 0;
	case IB_WR_LOCAL_INV:
	case IB_WR_SEND_WITH_INV:
		wqe->immediate = wr->ex.invalidate_rkey;
		return 0;
	case IB_WR_REG_MR:
		return write_registration(wqe, reg_wr(wr));
	default:
		return -EINVAL;
	}
}

static int write_data(const struct stp_kqp *qp, struct stp_send_wqe *wqe,
		      const struct ib_send_wr *wr)
{
	if (wr->opcode == IB_WR_REG_MR || wr->opcode == IB_WR_LOCAL_INV)
		return 0;
	if ((u32)wr->num_sge > qp->caps.max_send_sge)
		return -EINVAL;
	if (!(wr->send_flags & IB_SEND_INLINE)) {
		copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
		wqe->count = wr->num_sge;
		return 0;
	}
	wqe->flags |= STP_SEND_INLINE;
	for (const struct ib_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (sge->length > qp->caps.max_inline - wqe->count)
			return -ENOMEM;
		memcpy((u8 *)wqe->sge + wqe->count, (void *)(uintptr_t)sge->addr, sge->length);
		wqe->count += sge->length;
	}
	return 0;
}

static int post_one_send(struct stp_kqp *qp, const struct ib_send_wr *wr)
{
	struct stp_send_wqe *wqe = stp_ring_reserve(&qp->send.ring);
	int error;

	if (unlikely(!wqe))
		return -ENOMEM;
	wqe->opcode = wr->opcode;
	wqe->flags = wr->send_flags & (STP_SEND_FENCE | STP_SEND_SIGNALED | STP_SEND_SOLICITED);
	wqe->count = 0;
	wqe->wr_id = wr->wr_id;
	wqe->immediate = be32_to_cpu(wr->ex.imm_data);
	error = write_operands(qp, wqe, wr) ?: write_data(qp, wqe, wr);
	if (unlikely(error))
		return error;
	if (unlikely(qp->ib.qp_type == IB_QPT_GSI))
		stp_call_note(to_stp_dev(qp->ib.device), wr);
	stp_ring_publish(&qp->send.ring);
	return 0;
}

static void ring_for_client(struct stp_kqp *qp)
{
	struct stp_dev *dev = to_stp_dev(qp->ib.device);

	stp_doorbell_ring(dev, &qp->doorbell);
	stp_runner_kick(dev);
}

/* A process posts into its ring, so its command carries no request. */
static int ring_for_process(struct stp_kqp *qp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad)
{
	struct stp_dev *dev = to_stp_dev(qp->ib.device);

	if (unlikely(wr)) {
		*bad = wr;
		return -EINVAL;
	}
	stp_doorbell_ring(dev, &qp->doorbell);
	stp_runner_run(dev, READ_ONCE(qp->send.ring.header->backlog));
	return 0;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct stp_kqp *qp = stp_from_ib(qp, ib);
	unsigned long irq_flags;
	int error;

	if (qp->is_user)
		return ring_for_process(qp, wr, bad);
	error = READ_ONCE(qp->inner->attr.state) < STP_QP_RTS ? -EINVAL : 0;
	spin_lock_irqsave(&qp->send.lock, irq_flags);
	while (wr && !error) {
		error = post_one_send(qp, wr);
		wr = error ? wr : wr->next;
	}
	spin_unlock_irqrestore(&qp->send.lock, irq_flags);
	if (error)
		*bad = wr;
	ring_for_client(qp);
	return error;
}

static int post_receives(struct stp_client_ring *client, u32 max_sge, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	unsigned long irq_flags;
	int error = 0;

	spin_lock_irqsave(&client->lock, irq_flags);
	for (; wr; wr = wr->next) {
		struct stp_recv_wqe *wqe = stp_ring_reserve(&client->ring);

		if (unlikely(!wqe || (u32)wr->num_sge > max_sge)) {
			error = wqe ? -EINVAL : -ENOMEM;
			*bad = wr;
			break;
		}
		wqe->wr_id = wr->wr_id;
		wqe->count = wr->num_sge;
		copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
		stp_ring_publish(&client->ring);
	}
	spin_unlock_irqrestore(&client->lock, irq_flags);
	return error;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct stp_kqp *qp = stp_from_ib(qp, ib);
	int error;

	if (unlikely(qp->is_user || ib->srq || READ_ONCE(qp->inner->attr.state) == STP_QP_RESET)) {
		*bad = wr;
		return -EINVAL;
	}
	error = post_receives(&qp->receive, qp->caps.max_recv_sge, wr, bad);
	/* Either a QP that is failing sees these receives, or we see that it has failed. */
	smp_mb();
	if (unlikely(READ_ONCE(qp->receive.ring.header->wants_doorbell)))
		ring_for_client(qp);
	return error;
}

static int post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	struct stp_ksrq *srq = stp_from_ib(srq, ib);

	if (unlikely(srq->mmap.context)) {
		*bad = wr;
		return -EINVAL;
	}
	return post_receives(&srq->client, srq->inner->max_sge, wr, bad);
}

const struct ib_device_ops stp_posting_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
};
