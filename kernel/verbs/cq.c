// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion queues, and a kernel client's polling. */
#include <linux/version.h>

#include "verbs.h"

static void report(struct stp_reporter *reporter, u8 event)
{
	struct ib_cq *cq = &container_of(reporter, struct stp_kcq, reporter)->ib;

	if (event == STP_EVENT_COMPLETION && cq->comp_handler)
		cq->comp_handler(cq, cq->cq_context);
	else if (event != STP_EVENT_COMPLETION && cq->event_handler)
		cq->event_handler(&(struct ib_event){ .device = cq->device,
						      .element.cq = cq,
						      .event = event },
				  cq->cq_context);
}

/* uverbs and the kernel's own verbs both refuse to destroy a CQ that a QP uses. */
static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_kcq *cq = stp_from_ib(cq, ib);
	int error;

	atomic_dec(&cq->account->num_cqs);
	stp_mmap_end(&cq->mmap);
	stp_dev_enter(dev);
	error = stp_cq_destroy(cq->inner);
	stp_reporter_withdraw(&cq->reporter);
	stp_dev_leave(dev);
	return error;
}

static int create(struct ib_cq *ib, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_kcq *cq = stp_from_ib(cq, ib);
	struct stp_create_cq_command command = {};
	struct stp_rings_response response = {};
	int error = udata ? stp_command_read(&command, sizeof(command), udata) : 0;

	if (error)
		return error;
	if (attr->flags || command.reserved ||
	    command.flags & ~(STP_CQ_TIMESTAMPS | STP_CQ_IGNORE_OVERRUN))
		return -EOPNOTSUPP;
	error = STP_COMMAND(dev,
			    stp_cq_create(dev->engine, attr->cqe, command.flags,
					  stp_reporter_init(&cq->reporter, report), &cq->inner));
	if (error)
		return error;
	cq->account = stp_account_of(dev, udata);
	atomic_inc(&cq->account->num_cqs);
	mutex_init(&cq->resizing);
	ib->cqe = cq->inner->ring.mask + 1;
	if (!udata) {
		stp_client_ring_attach(&cq->client, &cq->inner->ring);
		return 0;
	}
	/* A process keeps its own end of the ring, which a resize replaces. */
	spin_lock_init(&cq->client.lock);
	error = stp_mmap_begin(&cq->mmap, udata, &cq->inner->ring, 0, &response.ring)
			?: stp_respond(udata, &response);
	if (error)
		destroy_cq(ib, udata);
	return error;
}

#if KERNEL_VERSION(6, 11, 0) <= LINUX_VERSION_CODE
static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *bundle)
{
	return create(ib, attr, bundle ? &bundle->driver_udata : NULL);
}
#else
static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	return create(ib, attr, udata);
}
#endif

static size_t ring_size(u32 entries)
{
	return stp_ring_bytes(stp_round_up_pow2(entries), sizeof(struct stp_cqe));
}

static int resize_cq(struct ib_cq *ib, int entries, struct ib_udata *udata)
{
	struct stp_kcq *cq = stp_from_ib(cq, ib);
	struct stp_rings_response response = {};
	int error;

	if (!udata)
		return -EOPNOTSUPP;
	if (entries <= 0 || entries > STP_MAX_CQE)
		return -EINVAL;
	mutex_lock(&cq->resizing);
	error = stp_mmap_charge(&cq->mmap, ring_size(max(entries, ib->cqe)));
	if (!error) {
		stp_mmap_renew(&cq->mmap, NULL);
		error = STP_COMMAND(to_stp_dev(ib->device), stp_cq_resize(cq->inner, entries));
		response.ring = stp_mmap_renew(&cq->mmap, &cq->inner->ring);
		ib->cqe = response.ring.slots;
		stp_mmap_charge(&cq->mmap, ring_size(ib->cqe));
	}
	mutex_unlock(&cq->resizing);
	return error ?: stp_respond(udata, &response);
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	struct stp_kcq *cq = stp_from_ib(cq, ib);
	unsigned long irq_flags;
	bool missed;

	spin_lock_irqsave(&cq->client.lock, irq_flags);
	stp_cq_arm(cq->inner, (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED);
	missed = flags & IB_CQ_REPORT_MISSED_EVENTS && stp_ring_peek(&cq->client.ring);
	spin_unlock_irqrestore(&cq->client.lock, irq_flags);
	return missed;
}

static void describe(struct ib_wc *wc, const struct stp_cqe *cqe)
{
	*wc = (struct ib_wc){
		.wr_id = cqe->wr_id,
		.status = cqe->status,
		.opcode = cqe->opcode == STP_WC_BIND_MW ? IB_WC_REG_MR : cqe->opcode,
		.byte_len = cqe->length,
		.qp = &((struct stp_kqp *)(uintptr_t)cqe->tag)->ib,
		.src_qp = cqe->source_qpn,
		.wc_flags = cqe->flags & (STP_WC_GRH | STP_WC_WITH_IMM),
		.port_num = STP_PORT,
	};
	if (cqe->flags & STP_WC_WITH_INV) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = cqe->immediate;
	} else {
		wc->ex.imm_data = cpu_to_be32(cqe->immediate);
	}
	if (cqe->ip_version) {
		wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = cqe->ip_version == 4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	}
}

static int poll_cq(struct ib_cq *ib, int count, struct ib_wc *wc)
{
	struct stp_client_ring *client = &stp_from_ib(cq, ib)->client;
	const struct stp_cqe *cqe;
	unsigned long irq_flags;
	int taken = 0;

	spin_lock_irqsave(&client->lock, irq_flags);
	while (taken < count && (cqe = stp_ring_peek(&client->ring))) {
		if (likely(cqe->tag))
			describe(&wc[taken++], cqe);
		stp_ring_consume(&client->ring, 1);
	}
	spin_unlock_irqrestore(&client->lock, irq_flags);
	return taken;
}

void stp_kcq_forget(struct stp_kcq *cq, const struct stp_kqp *qp)
{
	struct stp_ring *ring = &cq->client.ring;
	unsigned long irq_flags;
	struct stp_cqe *cqe;

	spin_lock_irqsave(&cq->client.lock, irq_flags);
	for (u32 at = ring->position; (cqe = stp_ring_peek_at(ring, at)); at++)
		if (cqe->tag == (uintptr_t)qp)
			cqe->tag = 0;
	while ((cqe = stp_ring_peek(ring)) && !cqe->tag)
		stp_ring_consume(ring, 1);
	spin_unlock_irqrestore(&cq->client.lock, irq_flags);
}

const struct ib_device_ops stp_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.resize_cq = resize_cq,
	.req_notify_cq = req_notify_cq,
	.poll_cq = poll_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, stp_kcq, ib),
};
