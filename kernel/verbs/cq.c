// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Completion queues, and a kernel client's polling. */
#include <linux/if_vlan.h>

#include "libstp/engine/verbs/queue_sizes.h"
#include "verbs.h"

static void interrupt(void *info)
{
	struct stp_kcq *cq = info;

	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	/* Whoever sees none left may free the CQ. */
	smp_mb__before_atomic();
	atomic_dec(&cq->interrupts);
}

/* A kernel client does its work where its handler runs, which is how vectors spread that work. */
static void raise_vector(struct stp_kcq *cq)
{
	int error;

	atomic_inc(&cq->interrupts);
	error = smp_call_function_single_async(cq->processor, &cq->interrupt);
	if (error == -ENXIO)
		error = smp_call_function_single_async(smp_processor_id(), &cq->interrupt);
	/* One is on its way. */
	if (error)
		atomic_dec(&cq->interrupts);
}

static void report(struct stp_reporter *reporter, u8 event)
{
	struct stp_kcq *cq = container_of(reporter, struct stp_kcq, reporter);
	struct ib_cq *ib = &cq->ib;

	if (event != STP_EVENT_COMPLETION) {
		if (ib->event_handler)
			ib->event_handler(&(struct ib_event){ .device = ib->device,
							      .element.cq = ib,
							      .event = event },
					  ib->cq_context);
	} else if (cq->is_user) {
		ib->comp_handler(ib, ib->cq_context);
	} else if (ib->comp_handler) {
		raise_vector(cq);
	}
}

static int dismiss(struct stp_kcq *cq)
{
	stp_reporter_withdraw(&cq->reporter);
	return stp_cq_destroy(cq->inner);
}

/* The core has cancelled the CQ's work already, and a late handler may have queued it again. */
static void silence_client(struct stp_dev *dev, struct stp_kcq *cq)
{
	enum ib_poll_context context = cq->ib.poll_ctx;

	stp_dev_enter(dev);
	stp_reporter_withdraw(&cq->reporter);
	stp_dev_leave(dev);
	atomic_cond_read_acquire(&cq->interrupts, !VAL);
	if (context == IB_POLL_WORKQUEUE || context == IB_POLL_UNBOUND_WORKQUEUE)
		cancel_work_sync(&cq->ib.work);
}

/* uverbs and the kernel's own verbs both refuse to destroy a CQ that a QP uses. */
static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_kcq *cq = stp_from_ib(cq, ib);

	atomic_dec(&cq->account->num_cqs);
	if (!cq->is_user)
		silence_client(dev, cq);
	stp_mmap_end(&cq->mmap);
	return STP_COMMAND(dev, dismiss(cq));
}

static int make(struct stp_kcq *cq, u32 entries, u32 flags, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(cq->ib.device);
	u64 owner = stp_reporter_init(&cq->reporter, report);
	struct stp_supply supply = {};
	int error = udata ? stp_mmap_begin(&cq->mmap, udata, stp_cq_ring_size(entries)) : 0;

	cq->is_user = udata;
	stp_supply_plan(&supply, stp_cq_ring_size(entries), true);
	if (!error)
		error = STP_SUPPLIED_COMMAND(
			dev, &supply,
			stp_cq_create(dev->engine, entries, flags, owner, &cq->inner));
	if (error)
		stp_mmap_end(&cq->mmap);
	return error;
}

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		     struct stp_cq_caller *caller)
{
	struct ib_udata *udata = stp_udata_of(caller);
	struct stp_kcq *cq = stp_from_ib(cq, ib);
	struct stp_create_cq_command command = {};
	int error = udata ? stp_command_read(&command, sizeof(command), udata) : 0;

	if (error)
		return error;
	if (attr->flags || command.reserved ||
	    command.flags & ~(STP_CQ_TIMESTAMPS | STP_CQ_IGNORE_OVERRUN))
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > STP_MAX_CQE)
		return -EINVAL;
	error = make(cq, attr->cqe, command.flags, udata);
	if (error)
		return error;
	cq->account = stp_account_of(to_stp_dev(ib->device), udata);
	atomic_inc(&cq->account->num_cqs);
	mutex_init(&cq->resizing);
	ib->cqe = cq->inner->ring.mask + 1;
	if (!udata) {
		cq->processor = cpumask_local_spread(attr->comp_vector, NUMA_NO_NODE);
		INIT_CSD(&cq->interrupt, interrupt, cq);
		stp_client_ring_attach(&cq->client, &cq->inner->ring);
		return 0;
	}
	/* A process keeps its own end of the ring, which a resize replaces. */
	spin_lock_init(&cq->client.lock);
	error = stp_respond(
		udata, &(struct stp_rings_response){ stp_mmap_offer(&cq->mmap, &cq->inner->ring) });
	if (error)
		destroy_cq(ib, udata);
	return error;
}

static int replace_ring(struct stp_kcq *cq, u32 entries, struct stp_ring_offer *offer)
{
	struct stp_supply supply = {};
	int error =
		stp_charge_set(&cq->mmap.charge, stp_cq_ring_size(stp_max(entries, cq->ib.cqe)));

	if (error)
		return error;
	stp_supply_plan(&supply, stp_cq_ring_size(entries), true);
	stp_mmap_offer(&cq->mmap, NULL);
	error = STP_SUPPLIED_COMMAND(to_stp_dev(cq->ib.device), &supply,
				     stp_cq_resize(cq->inner, entries));
	if (!error)
		stp_mmap_revoke(&cq->mmap);
	*offer = stp_mmap_offer(&cq->mmap, &cq->inner->ring);
	cq->ib.cqe = offer->slots;
	stp_charge_set(&cq->mmap.charge, stp_cq_ring_size(offer->slots));
	return error;
}

static int resize(struct ib_cq *ib, STP_CQ_SIZE entries, struct ib_udata *udata)
{
	struct stp_kcq *cq = stp_from_ib(cq, ib);
	struct stp_rings_response response = {};
	int error;

	if (!udata)
		return -EOPNOTSUPP;
	if (entries < 1 || entries > STP_MAX_CQE || current->mm != cq->mmap.charge.mm)
		return -EINVAL;
	mutex_lock(&cq->resizing);
	error = replace_ring(cq, entries, &response.ring);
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

/* A client has no more receives out than its ring has slots, so a polled one is still there. */
static const void *find_grh(struct stp_kqp *qp, u64 wr_id)
{
	const struct stp_ring *ring = &qp->receive.ring;
	const struct stp_recv_wqe *wqe;

	while ((wqe = stp_ring_peek_at(ring, qp->polled_receives))) {
		qp->polled_receives++;
		if (wqe->wr_id == wr_id)
			return wqe->sge->length < STP_GRH_SIZE
				       ? NULL
				       : (void *)(uintptr_t)wqe->sge->address;
	}
	return NULL;
}

/* The CM looks for the GID that a MAD has come to only among those of its VLAN. */
static void describe_vlan(struct ib_wc *wc)
{
	const struct stp_gids *gids = &to_stp_dev(wc->qp->device)->gids;
	const void *grh = find_grh(stp_from_ib(qp, wc->qp), wc->wr_id);
	union ib_gid source, destination;
	struct stp_gid_entry entry;

	if (!grh || wc->status ||
	    ib_get_gids_from_rdma_hdr(grh, wc->network_hdr_type, &source, &destination))
		return;
	entry.gid = stp_gid_from(&destination);
	if (stp_gids_read(gids, stp_gids_find(gids, &entry.gid), &entry) &&
	    entry.vlan < VLAN_N_VID) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = entry.vlan;
	}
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
	if (unlikely(wc->qp->qp_type == IB_QPT_GSI) && cqe->opcode & IB_WC_RECV && !wc->qp->srq)
		describe_vlan(wc);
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
	.resize_user_cq = resize,
	.req_notify_cq = req_notify_cq,
	.poll_cq = poll_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, stp_kcq, ib),
};
