// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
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

static int destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_ksrq *srq = stp_from_ib(srq, ib);
	int error;

	stp_mmap_end(&srq->mmap);
	stp_dev_enter(dev);
	error = stp_srq_destroy(srq->inner);
	stp_reporter_withdraw(&srq->reporter);
	stp_dev_leave(dev);
	return error;
}

static int create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct stp_ksrq *srq = stp_from_ib(srq, ib);
	struct stp_rings_response response = {};
	int error;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	error = STP_COMMAND(to_stp_dev(ib->device),
			    stp_srq_create(stp_from_ib(pd, ib->pd)->inner, init->attr.max_wr,
					   init->attr.max_sge,
					   stp_reporter_init(&srq->reporter, report), &srq->inner));
	if (error)
		return error;
	stp_client_ring_attach(&srq->client, &srq->inner->ring);
	if (!udata)
		return 0;
	error = stp_mmap_begin(&srq->mmap, udata, &srq->inner->ring, 0, &response.ring)
			?: stp_respond(udata, &response);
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
