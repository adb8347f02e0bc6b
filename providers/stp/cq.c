// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The life of a completion queue. poll.c reads it. */
#include <stdlib.h>

#include "provider.h"

#define TIMESTAMPS \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

static void attach_ring(struct stp_verbs_cq *cq, struct stp_ring_map ring)
{
	stp_ring_attach(&cq->ring, ring);
	cq->ibv.cqe = (int)ring.slots;
}

static struct stp_verbs_cq *create(struct ibv_context *context,
				   const struct ibv_cq_init_attr_ex *attr, u32 flags)
{
	struct stp_cq_request request = {
		.entries = attr->cqe,
		.flags = flags,
		.channel = attr->channel ? attr->channel->fd : -1,
	};
	struct stp_created created;
	struct stp_verbs_cq *cq;
	int error;

	if (attr->comp_vector >= (u32)context->num_comp_vectors)
		return stp_refuse(NULL,
				  REFUSAL(EINVAL, "ibv_create_cq",
					  "comp_vector is %d, and the last one is %d",
					  (int)attr->comp_vector, context->num_comp_vectors - 1));
	if (attr->channel && attr->channel->context != context)
		return stp_refuse(NULL, REFUSAL(EINVAL, "ibv_create_cq",
						"the channel is of another context"));
	cq = calloc(1, sizeof(*cq));
	request.element = (uintptr_t)cq;
	error = cq ? COMMAND(context, create_cq, &request, &created) : ENOMEM;
	if (error)
		return stp_refuse(cq, stp_explained_cq("ibv_create_cq", error, attr->cqe));
	cq->handle = created.handle;
	stp_identify(cq, context, stp_new_handle(context));
	stp_hold(&to_stp(context, context)->users);
	attach_ring(cq, created.ring);
	return cq;
}

struct ibv_cq *stp_create_cq(struct ibv_context *context, int entries,
			     struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = entries,
					    .channel = channel,
					    .comp_vector = vector };

	return (struct ibv_cq *)create(context, &attr, 0);
}

struct ibv_cq_ex *stp_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	u32 flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct ibv_pd *parent =
		attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD ? attr->parent_domain : NULL;
	struct stp_verbs_cq *cq;

	if (attr->wc_flags & ~(u64)(IBV_WC_STANDARD_FLAGS | TIMESTAMPS) ||
	    flags & ~(IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN))
		return stp_refuse(
			NULL, REFUSAL(EOPNOTSUPP, "ibv_create_cq_ex",
				      "the device lacks part of wc_flags 0x%llx or of flags 0x%x",
				      STP_LLU(attr->wc_flags), flags));
	if (attr->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD) ||
	    (parent && !to_stp(pd, parent)->real))
		return stp_refuse(
			NULL,
			REFUSAL(EINVAL, "ibv_create_cq_ex",
				"comp_mask has unknown bits, or parent_domain is a plain PD"));
	cq = create(
		context, attr,
		(attr->wc_flags & TIMESTAMPS ? STP_CQ_TIMESTAMPS : 0) |
			(flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN ? STP_CQ_IGNORE_OVERRUN : 0));
	if (!cq)
		return NULL;
	cq->parent_domain = to_stp(pd, parent);
	if (parent)
		stp_pd_hold(parent);
	stp_cq_set_readers(&cq->ex);
	return &cq->ex;
}

int stp_resize_cq(struct ibv_cq *ibv, int entries)
{
	struct stp_verbs_cq *cq = to_stp(cq, ibv);
	struct stp_ring_map ring;
	int error;

	if (CHECK_HANDLE("ibv_resize_cq", cq, ibv))
		return ENOENT;
	stp_lock(&cq->lock);
	error = COMMAND(ibv->context, resize_cq, cq->handle, entries, &ring);
	if (!error)
		attach_ring(cq, ring);
	stp_unlock(&cq->lock);
	return stp_explained_cq("ibv_resize_cq", error, entries);
}

int stp_destroy_cq(struct ibv_cq *ibv)
{
	struct stp_verbs_cq *cq = to_stp(cq, ibv);
	struct stp_event_counts events;
	int error;

	if (CHECK_HANDLE("ibv_destroy_cq", cq, ibv))
		return ENOENT;
	error = COMMAND(ibv->context, destroy, cq->handle, &events);
	if (error)
		return stp_explained("ibv_destroy_cq", error);
	stp_await_acks(&ibv->mutex, &ibv->cond, &ibv->comp_events_completed, events.completion);
	stp_await_acks(&ibv->mutex, &ibv->cond, &ibv->async_events_completed, events.async);
	if (cq->parent_domain)
		stp_release(&cq->parent_domain->users);
	stp_release(&to_stp(context, ibv->context)->users);
	free(cq);
	return 0;
}

int stp_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	if (CHECK_HANDLE("ibv_req_notify_cq", cq, cq))
		return ENOENT;
	return stp_explained("ibv_req_notify_cq",
			     COMMAND(cq->context, arm_cq, to_stp(cq, cq)->handle, solicited_only));
}
