// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The life of a queue pair. */
#include <stdlib.h>

#include "mapped.h"

static bool belongs(const struct ibv_context *context, const struct ibv_qp_init_attr *attr)
{
	return attr->send_cq && attr->send_cq->context == context && attr->recv_cq &&
	       attr->recv_cq->context == context && (!attr->srq || attr->srq->context == context);
}

static bool has_wrong_handle(struct ibv_pd *pd, const struct ibv_qp_init_attr *attr)
{
	const char *call = "ibv_create_qp";

	return CHECK_HANDLE(call, pd, pd) || CHECK_HANDLE(call, cq, attr->send_cq) ||
	       CHECK_HANDLE(call, cq, attr->recv_cq) ||
	       (attr->srq && CHECK_HANDLE(call, srq, attr->srq));
}

static struct stp_qp_request make_request(struct ibv_pd *pd, const struct ibv_qp_init_attr *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;

	return (struct stp_qp_request){
		.pd = to_stp(pd, pd)->handle,
		.send_cq = to_stp(cq, attr->send_cq)->handle,
		.recv_cq = to_stp(cq, attr->recv_cq)->handle,
		.srq = attr->srq ? to_stp(srq, attr->srq)->handle : 0,
		.caps = {
			.max_send_wr = cap->max_send_wr,
			.max_recv_wr = attr->srq ? 0 : cap->max_recv_wr,
			.max_send_sge = stp_max(cap->max_send_sge, 1),
			.max_recv_sge = attr->srq ? 0 : stp_max(cap->max_recv_sge, 1),
			.max_inline = cap->max_inline_data,
		},
		.type = attr->qp_type,
		.signal_all = attr->sq_sig_all,
	};
}

static struct ibv_qp_cap public_caps(const struct stp_qp_caps *caps)
{
	return (struct ibv_qp_cap){ caps->max_send_wr, caps->max_recv_wr, caps->max_send_sge,
				    caps->max_recv_sge, caps->max_inline };
}

static void fill_public(struct ibv_qp *qp, struct ibv_pd *pd, const struct ibv_qp_init_attr *attr)
{
	qp->context = pd->context;
	qp->qp_context = attr->qp_context;
	qp->pd = pd;
	qp->send_cq = attr->send_cq;
	qp->recv_cq = attr->recv_cq;
	qp->srq = attr->srq;
	qp->qp_type = attr->qp_type;
	qp->state = IBV_QPS_RESET;
	pthread_mutex_init(&qp->mutex, NULL);
	pthread_cond_init(&qp->cond, NULL);
}

static bool is_supported(enum ibv_qp_type type)
{
	return type == IBV_QPT_RC || type == IBV_QPT_UC || type == IBV_QPT_UD;
}

static struct ibv_qp *refuse_type(enum ibv_qp_type type)
{
	return stp_refuse(NULL,
			  REFUSAL(EOPNOTSUPP, "ibv_create_qp",
				  "qp_type is %d, and the device has only RC, UC and UD", type));
}

struct ibv_qp *stp_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct stp_qp_request request;
	struct stp_created created;
	struct stp_verbs_qp *qp;
	int error;

	if (!is_supported(attr->qp_type))
		return refuse_type(attr->qp_type);
	if (!belongs(pd->context, attr))
		return stp_refuse(
			NULL, REFUSAL(EINVAL, "ibv_create_qp",
				      "send_cq, recv_cq and any srq must be of the PD's context"));
	if (has_wrong_handle(pd, attr))
		return NULL;
	qp = calloc(1, sizeof(*qp));
	request = make_request(pd, attr);
	request.element = (uintptr_t)qp;
	error = qp ? COMMAND(pd->context, create_qp, &request, &created) : ENOMEM;
	if (error)
		return stp_refuse(qp, stp_explained_qp(error, attr));

	stp_pd_hold(pd);
	fill_public(&qp->ibv, pd, attr);
	qp->ibv.qp_num = created.qpn;
	stp_identify(qp, pd->context, created.qpn);
	qp->device = device_of(pd->context);
	qp->handle = created.handle;
	qp->caps = request.caps;
	qp->signal_all = request.signal_all;
	qp->sq.opcodes = stp_wr_opcodes(request.type);
	stp_ring_attach(&qp->sq.ring, created.ring);
	qp->rq = attr->srq ? &to_stp(srq, attr->srq)->rq : &qp->own_rq;
	if (!attr->srq)
		stp_rq_attach(qp->rq, created.receive_ring, qp->caps.max_recv_wr,
			      qp->caps.max_recv_sge);
	attr->cap = public_caps(&qp->caps);
	return &qp->ibv;
}

/* The bits of send_ops_flags are those of the opcodes, but for the last two. */
static u64 builders_of(enum ibv_qp_type type)
{
	u64 opcodes = stp_wr_opcodes((enum stp_qp_type)type);

	if (opcodes >> STP_WR_ATOMIC_WRITE & 1)
		opcodes ^= 1 << STP_WR_ATOMIC_WRITE | IBV_QP_EX_WITH_ATOMIC_WRITE;
	if (opcodes >> STP_WR_FLUSH & 1)
		opcodes ^= 1 << STP_WR_FLUSH | (stp_driver_has_flush() ? STP_QP_EX_WITH_FLUSH : 0);
	return opcodes;
}

static int check_extensions(const struct ibv_context *context,
			    const struct ibv_qp_init_attr_ex *attr)
{
	const char *call = "ibv_create_qp_ex";
	const u32 known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
			  IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	u64 lacking = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS
			      ? attr->send_ops_flags & ~builders_of(attr->qp_type)
			      : 0;

	if (attr->comp_mask & ~known)
		return REFUSAL(EOPNOTSUPP, call, "the device lacks bits 0x%x of comp_mask",
			       attr->comp_mask & ~known);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags)
		return REFUSAL(EOPNOTSUPP, call, "the device takes no create_flags");
	if (lacking)
		return REFUSAL(EOPNOTSUPP, call, "%s lacks bits 0x%llx of send_ops_flags",
			       stp_name_of_type(attr->qp_type), STP_LLU(lacking));
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || attr->pd->context != context)
		return REFUSAL(EINVAL, call,
			       "it needs IBV_QP_INIT_ATTR_PD and a PD of this context");
	return 0;
}

struct ibv_qp *stp_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	bool builds = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct ibv_qp *qp;
	int error;

	if (!is_supported(attr->qp_type))
		return refuse_type(attr->qp_type);
	error = check_extensions(context, attr);
	if (error)
		return stp_refuse(NULL, error);
	qp = stp_create_qp(attr->pd, (struct ibv_qp_init_attr *)attr);
	if (!qp || !builds)
		return qp;
	stp_qp_set_builders(&to_stp(qp, qp)->ex);
	if (stp_driver_mark_extended(qp))
		return qp;
	stp_destroy_qp(qp);
	return stp_refuse(NULL, REFUSAL(EOPNOTSUPP, "ibv_create_qp_ex",
					"the provider does not know this libibverbs' extended QP"));
}

static void forget_completions(struct stp_verbs_qp *qp)
{
	stp_cq_forget_qp(to_stp(cq, qp->ibv.send_cq), qp);
	if (qp->ibv.recv_cq != qp->ibv.send_cq)
		stp_cq_forget_qp(to_stp(cq, qp->ibv.recv_cq), qp);
}

static void forget_work(struct stp_verbs_qp *qp)
{
	forget_completions(qp);
	stp_store_release(&qp->sq.retired, qp->sq.ring.position);
	stp_store_release(&qp->own_rq.polled, qp->own_rq.ring.position);
}

#define FROM_VERBS(ours, theirs) .ours = attr->theirs,
#define TO_VERBS(ours, theirs)	 .theirs = now.ours,

int stp_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	struct stp_verbs_qp *qp = to_stp(qp, ibv);
	struct stp_qp_attr wanted = { STP_QP_SETTINGS(FROM_VERBS) };
	int error = 0;

	if (CHECK_HANDLE("ibv_modify_qp", qp, ibv))
		return ENOENT;
	if (mask & IBV_QP_RATE_LIMIT)
		return REFUSAL(EOPNOTSUPP, "ibv_modify_qp", "the device has no IBV_QP_RATE_LIMIT");
	if (mask & IBV_QP_AV || (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET))
		stp_mappings_free(qp);
	if (mask & IBV_QP_AV)
		error = stp_address_from_attr("ibv_modify_qp", ibv->pd, &attr->ah_attr,
					      &wanted.address);
	if (!error)
		error = stp_explained_transition(
			COMMAND(ibv->context, modify_qp, qp->handle, &wanted, mask), qp, &wanted,
			mask);
	if (error)
		return error;
	if (mask & IBV_QP_AV)
		qp->ah_attr = attr->ah_attr;
	if (mask & IBV_QP_STATE)
		stp_write_once(&qp->state, attr->qp_state);
	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		forget_work(qp);
	return 0;
}

int stp_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init)
{
	const struct stp_verbs_qp *qp = to_stp(qp, ibv);
	struct stp_qp_attr now;
	int error;

	(void)mask;
	if (CHECK_HANDLE("ibv_query_qp", qp, ibv))
		return ENOENT;
	error = COMMAND(ibv->context, query_qp, qp->handle, &now);
	if (error)
		return stp_explained("ibv_query_qp", error);
	*attr = (struct ibv_qp_attr){ .cap = public_caps(&qp->caps),
				      .ah_attr = qp->ah_attr,
				      STP_QP_REPORTS(TO_VERBS) };
	*init = (struct ibv_qp_init_attr){ ibv->qp_context, ibv->send_cq, ibv->recv_cq,	 ibv->srq,
					   attr->cap,	    ibv->qp_type, qp->signal_all };
	return 0;
}

int stp_destroy_qp(struct ibv_qp *ibv)
{
	struct stp_verbs_qp *qp = to_stp(qp, ibv);
	struct stp_event_counts events;
	int error;

	if (CHECK_HANDLE("ibv_destroy_qp", qp, ibv))
		return ENOENT;
	stp_mappings_free(qp);
	error = COMMAND(ibv->context, destroy, qp->handle, &events);
	if (error)
		return stp_explained("ibv_destroy_qp", error);
	stp_relay_explanations(ibv->context);
	forget_completions(qp);
	stp_await_acks(&ibv->mutex, &ibv->cond, &ibv->events_completed, events.async);
	stp_pd_release(ibv->pd);
	free(qp->leases);
	free(qp);
	return 0;
}
