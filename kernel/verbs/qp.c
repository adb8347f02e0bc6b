// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The life of a queue pair. QP1 is a UD QP like any other, but for its number. */
#include "extensions/calls.h"
#include "extensions/named.h"
#include "libstp/engine/transport/qp_life.h"
#include "libstp/engine/verbs/queue_sizes.h"
#include "verbs.h"

#define QPS_PER_BLOCK	(1U << STP_QPN_BLOCK_SHIFT)
#define CIRCLE_FOR(qps) round_up((qps)*9 / 8 + QPS_PER_BLOCK / 8, QPS_PER_BLOCK)

static void report(struct stp_reporter *reporter, u8 event)
{
	struct ib_qp *qp = &container_of(reporter, struct stp_kqp, reporter)->ib;

	if (qp->event_handler)
		qp->event_handler(&(struct ib_event){ .device = qp->device,
						      .element.qp = qp,
						      .event = event },
				  qp->qp_context);
}

/*
 * Each pair of blocks is a peer, so numbers come from as few blocks as leave some to spare. They
 * are dealt in a circle, so that a late packet seldom finds its QP's successor. The first and last
 * blocks of all have numbers with a meaning, and are never used.
 */
static u32 choose_qpn(struct stp_dev *dev)
{
	u32 circle = CIRCLE_FOR(dev->engine->num_qps), qpn;

	if (!dev->first_qpn) {
		u32 choices = (STP_24_BITS - CIRCLE_FOR(STP_MAX_QPS)) / QPS_PER_BLOCK - 1;

		dev->first_qpn = (1 + get_random_u32() % choices) * QPS_PER_BLOCK;
	}
	do {
		if (dev->next_qpn >= circle)
			dev->next_qpn = 0;
		qpn = dev->first_qpn + dev->next_qpn++;
	} while (stp_engine_find_qp(dev->engine, qpn));
	return qpn;
}

static int enrol(struct stp_dev *dev, struct stp_kqp *qp, struct stp_qp_init *init)
{
	int error;

	if (init->qpn != STP_GSI_QPN)
		init->qpn = choose_qpn(dev);
	else if (stp_engine_find_qp(dev->engine, init->qpn))
		return -EBUSY;
	error = stp_qp_create(init, &qp->inner);
	if (error)
		return error;
	qp->ib.qp_num = init->qpn;
	qp->doorbell.qp = qp->inner;
	list_add_tail(&qp->node, &dev->qps);
	return 0;
}

static void forget_completions(struct stp_kqp *qp)
{
	if (qp->is_user)
		return;
	stp_kcq_forget(stp_from_ib(cq, qp->ib.send_cq), qp);
	stp_kcq_forget(stp_from_ib(cq, qp->ib.recv_cq), qp);
}

static int dismiss(struct stp_dev *dev, struct stp_kqp *qp)
{
	stp_dev_take_arrivals(dev);
	stp_qp_destroy(qp->inner);
	stp_reporter_withdraw(&qp->reporter);
	list_del(&qp->node);
	return 0;
}

static void end_mmaps(struct stp_kqp *qp)
{
	stp_mmap_end(&qp->send_mmap);
	stp_mmap_end(&qp->receive_mmap);
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_kqp *qp = stp_from_ib(qp, ib);

	if (READ_ONCE(qp->inner->num_groups))
		return -EBUSY;
	stp_qp_record_remove(&dev->accounts, &qp->record, ib->qp_num);
	end_mmaps(qp);
	STP_COMMAND(dev, dismiss(dev, qp));
	stp_sharing_forget_qp(dev, qp);
	forget_completions(qp);
	return 0;
}

static noinline_for_stack int make(struct stp_dev *dev, struct stp_kqp *qp,
				   struct stp_qp_init *init, struct ib_udata *udata)
{
	size_t send = stp_sq_ring_size(&init->caps), own_copy = stp_sq_work_size(&init->caps);
	size_t receive =
		init->srq ? 0 : stp_rq_ring_size(init->caps.max_recv_wr, init->caps.max_recv_sge);
	struct stp_supply supply = {};
	int error = udata ? stp_mmap_begin(&qp->send_mmap, udata, send + own_copy) : 0;

	if (!error && udata && !init->srq)
		error = stp_mmap_begin(&qp->receive_mmap, udata, receive);
	stp_supply_plan(&supply, send, true);
	stp_supply_plan(&supply, own_copy, false);
	if (!init->srq)
		stp_supply_plan(&supply, receive, true);
	if (!error)
		error = STP_SUPPLIED_COMMAND(dev, &supply, enrol(dev, qp, init));
	if (error)
		end_mmaps(qp);
	return error;
}

static int lend_rings(struct stp_kqp *qp, struct ib_udata *udata)
{
	struct stp_rings_response response = { stp_mmap_offer(&qp->send_mmap,
							      &qp->inner->sq.ring) };

	if (!qp->inner->shares_rq)
		response.receive_ring = stp_mmap_offer(&qp->receive_mmap, &qp->inner->rq->ring);
	return stp_respond(udata, &response);
}

static struct stp_qp_init describe_init(struct stp_kqp *qp, const struct ib_qp_init_attr *attr)
{
	bool is_gsi = attr->qp_type == IB_QPT_GSI;

	return (struct stp_qp_init){
		.pd = stp_from_ib(pd, qp->ib.pd)->inner,
		.send_cq = stp_from_ib(cq, attr->send_cq)->inner,
		.recv_cq = stp_from_ib(cq, attr->recv_cq)->inner,
		.srq = attr->srq ? stp_from_ib(srq, attr->srq)->inner : NULL,
		.counters = &qp->record.counters,
		.tally = is_gsi ? NULL : &qp->record.account->counters,
		.summary = &qp->record.summary,
		.user = &qp->record.account->user,
		.caps = { attr->cap.max_send_wr, attr->cap.max_recv_wr, attr->cap.max_send_sge,
			  attr->cap.max_recv_sge, attr->cap.max_inline_data },
		.owner = stp_reporter_init(&qp->reporter, report),
		.qpn = is_gsi ? STP_GSI_QPN : 0,
		.type = is_gsi ? STP_QP_UD : attr->qp_type,
		.signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR,
	};
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_kqp *qp = stp_from_ib(qp, ib);
	struct stp_create_qp_command command = { .tag = (uintptr_t)qp };
	int error = udata ? stp_command_read(&command, sizeof(command), udata) : 0;
	struct stp_qp_init init;

	if (error)
		return error;
	if (attr->qp_type < IB_QPT_GSI || attr->qp_type > IB_QPT_UD || attr->create_flags)
		return -EOPNOTSUPP;
	if (!attr->send_cq || !attr->recv_cq)
		return -EINVAL;
	qp->record = (struct stp_qp_record){ stp_account_of(dev, udata), attr->qp_type };
	init = describe_init(qp, attr);
	init.tag = command.tag;
	qp->caps = init.caps;
	qp->is_user = udata;
	error = stp_qp_caps_fit(&init.caps, init.srq) ? make(dev, qp, &init, udata) : -EINVAL;
	if (error)
		return error;
	stp_client_ring_attach(&qp->send, &qp->inner->sq.ring);
	stp_client_ring_attach(&qp->receive, &qp->inner->rq->ring);
	error = stp_qp_record_add(&dev->accounts, &qp->record, ib->qp_num);
	if (!error && udata)
		error = lend_rings(qp, udata);
	if (error)
		destroy_qp(ib, udata);
	return error;
}

#define FROM_VERBS(ours, theirs) .ours = attr->theirs,
#define TO_VERBS(ours, theirs)	 .theirs = now.ours,

static int modify(struct stp_dev *dev, struct stp_qp *qp, const struct stp_qp_attr *attr, u32 mask)
{
	if (mask & STP_ATTR_STATE && (attr->state == STP_QP_ERR || attr->state == STP_QP_RESET))
		stp_dev_take_arrivals(dev);
	return stp_qp_modify(qp, attr, mask);
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct stp_qp_attr wanted = { STP_QP_SETTINGS(FROM_VERBS) };
	struct stp_dev *dev = to_stp_dev(ib->device);
	struct stp_kqp *qp = stp_from_ib(qp, ib);
	int error;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	if (mask & IB_QP_AV)
		wanted.address = stp_address_from(&attr->ah_attr);
	/* QP1 has had its port since it was made. */
	if (ib->qp_type == IB_QPT_GSI && mask & IB_QP_STATE && attr->qp_state == IB_QPS_INIT) {
		wanted.port = STP_PORT;
		mask |= IB_QP_PORT;
	}
	if (mask & IB_QP_PATH_MTU && mask & IB_QP_RQ_PSN)
		stp_call_conclude(dev, ib->qp_num, &wanted);
	error = STP_COMMAND(dev, modify(dev, qp->inner, &wanted, mask));
	if (!error && mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET)
		forget_completions(qp);
	return error;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct stp_dev *dev = to_stp_dev(ib->device);
	const struct stp_kqp *qp = stp_from_ib(qp, ib);
	const struct stp_qp_caps *caps = &qp->caps;
	struct stp_qp_attr now;

	stp_dev_enter(dev);
	stp_qp_query(qp->inner, &now);
	stp_dev_leave(dev);
	*attr = (struct ib_qp_attr){ .cap = { caps->max_send_wr, caps->max_recv_wr,
					      caps->max_send_sge, caps->max_recv_sge,
					      caps->max_inline },
				     STP_QP_REPORTS(TO_VERBS) };
	stp_address_describe(&now.address, &attr->ah_attr);
	*init = (struct ib_qp_init_attr){
		.event_handler = ib->event_handler,
		.qp_context = ib->qp_context,
		.send_cq = ib->send_cq,
		.recv_cq = ib->recv_cq,
		.srq = ib->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->inner->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ib->qp_type,
		.port_num = STP_PORT,
	};
	return 0;
}

const struct ib_device_ops stp_qp_ops = {
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, stp_kqp, ib),
};
