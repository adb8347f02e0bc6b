// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shared receive queues. */
#include <stdlib.h>

#include "provider.h"

struct ibv_srq *stp_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct stp_srq_request request = {
		.pd = to_stp(pd, pd)->handle,
		.depth = attr->attr.max_wr,
		.max_sge = stp_max(attr->attr.max_sge, 1),
	};
	struct stp_created created;
	struct stp_verbs_srq *srq;
	int error;

	if (CHECK_HANDLE("ibv_create_srq", pd, pd))
		return NULL;
	srq = calloc(1, sizeof(*srq));
	request.element = (uintptr_t)srq;
	error = srq ? COMMAND(pd->context, create_srq, &request, &created) : ENOMEM;
	if (error)
		return stp_refuse(srq, stp_explained_srq(error, &attr->attr));
	stp_pd_hold(pd);
	srq->handle = created.handle;
	stp_identify(srq, pd->context, stp_new_handle(pd->context));
	stp_rq_attach(&srq->rq, created.ring, request.depth, request.max_sge);
	attr->attr.max_sge = request.max_sge;
	return &srq->ibv;
}

struct ibv_srq *stp_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct ibv_srq *srq;

	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type != IBV_SRQT_BASIC)
		return stp_refuse(NULL, REFUSAL(EOPNOTSUPP, "ibv_create_srq_ex",
						"the device has only IBV_SRQT_BASIC"));
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd ||
	    attr->pd->context != context || attr->comp_mask >= IBV_SRQ_INIT_ATTR_RESERVED)
		return stp_refuse(
			NULL,
			REFUSAL(EINVAL, "ibv_create_srq_ex",
				"it needs IBV_SRQ_INIT_ATTR_PD, a PD of this context, and no unknown comp_mask"));
	srq = stp_create_srq(attr->pd, (struct ibv_srq_init_attr *)attr);
	if (!srq)
		return NULL;
	srq->context = context;
	srq->srq_context = attr->srq_context;
	srq->pd = attr->pd;
	pthread_mutex_init(&srq->mutex, NULL);
	pthread_cond_init(&srq->cond, NULL);
	return srq;
}

/* The device does not claim IBV_DEVICE_SRQ_RESIZE. */
int stp_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	if (CHECK_HANDLE("ibv_modify_srq", srq, srq))
		return ENOENT;
	if (mask & ~IBV_SRQ_LIMIT)
		return REFUSAL(EINVAL, "ibv_modify_srq", "only IBV_SRQ_LIMIT can be changed");
	return mask ? stp_explained("ibv_modify_srq",
				    COMMAND(srq->context, arm_srq, to_stp(srq, srq)->handle,
					    attr->srq_limit))
		    : 0;
}

int stp_query_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr)
{
	const struct stp_verbs_srq *srq = to_stp(srq, ibv);

	if (CHECK_HANDLE("ibv_query_srq", srq, ibv))
		return ENOENT;
	attr->max_wr = srq->rq.depth;
	attr->max_sge = srq->rq.max_sge;
	return stp_explained("ibv_query_srq",
			     COMMAND(ibv->context, query_srq, srq->handle, &attr->srq_limit));
}

int stp_destroy_srq(struct ibv_srq *srq)
{
	struct stp_event_counts events;
	int error;

	if (CHECK_HANDLE("ibv_destroy_srq", srq, srq))
		return ENOENT;
	error = COMMAND(srq->context, destroy, to_stp(srq, srq)->handle, &events);
	if (error)
		return stp_explained("ibv_destroy_srq", error);
	stp_await_acks(&srq->mutex, &srq->cond, &srq->events_completed, events.async);
	stp_pd_release(srq->pd);
	free(srq);
	return 0;
}
