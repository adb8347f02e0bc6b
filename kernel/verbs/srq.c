// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
#include "libstp/engine/verbs/queue_sizes.h"
#include "verbs.h"

static void report(struct stp_reporter *reporter, u8 event)
{
	struct ib_srq *srq = &container_of(reporter, struct stp_ksrq, reporter)->ib;

	if (srq->event_handler)
		srq->event_handler(&(struct ib_event){ .device = srq->device,
						       .element.srq = srq,
						       .event = event },
				   srq->srq_context);
}

static int dismiss(struct stp_ksrq *srq)
{
	stp_reporter_withdraw(&srq->reporter);
	return stp_srq_destroy(srq->inner);
}

static int destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	struct stp_ksrq *srq = stp_from_ib(srq, ib);

	stp_mmap_end(&srq->mmap);
	return STP_COMMAND(to_stp_dev(ib->device), dismiss(srq));
}

static int make(struct stp_ksrq *srq, const struct ib_srq_attr *attr, struct ib_udata *udata)
{
	size_t size = stp_rq_ring_size(attr->max_wr, attr->max_sge);
	u64 owner = stp_reporter_init(&srq->reporter, report);
	struct stp_pd *pd = stp_from_ib(pd, srq->ib.pd)->inner;
	struct stp_supply supply = {};
	int error = udata ? stp_mmap_begin(&srq->mmap, udata, size) : 0;

	stp_supply_plan(&supply, size, true);
	if (!error)
		error = STP_SUPPLIED_COMMAND(
			to_stp_dev(srq->ib.device), &supply,
			stp_srq_create(pd, attr->max_wr, attr->max_sge, owner, &srq->inner));
	if (error)
		stp_mmap_end(&srq->mmap);
	return error;
}

static int create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct stp_ksrq *srq = stp_from_ib(srq, ib);
	int error;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (init->attr.max_wr > STP_MAX_WR || init->attr.max_sge > STP_MAX_SGE)
		return -EINVAL;
	error = make(srq, &init->attr, udata);
	if (error)
		return error;
	stp_client_ring_attach(&srq->client, &srq->inner->ring);
	if (!udata)
		return 0;
	error = stp_respond(udata, &(struct stp_rings_response){
					   stp_mmap_offer(&srq->mmap, &srq->inner->ring) });
	if (error)
		destroy_srq(ib, udata);
	return error;
}

static int modify_srq(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	if (mask != IB_SRQ_LIMIT)
		return -EINVAL;
	return STP_COMMAND(to_stp_dev(ib->device),
			   stp_srq_arm(stp_from_ib(srq, ib)->inner, attr->srq_limit));
}

static int query_srq(struct ib_srq *ib, struct ib_srq_attr *attr)
{
	const struct stp_rq *inner = stp_from_ib(srq, ib)->inner;

	*attr = (struct ib_srq_attr){ inner->depth, inner->max_sge, READ_ONCE(inner->limit) };
	return 0;
}

const struct ib_device_ops stp_srq_ops = {
	.create_srq = create_srq,
	.modify_srq = modify_srq,
	.query_srq = query_srq,
	.destroy_srq = destroy_srq,
	INIT_RDMA_OBJ_SIZE(ib_srq, stp_ksrq, ib),
};
