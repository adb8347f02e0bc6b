// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "qp.h"

#include "extension.h"

void stp_qp_unblock(struct stp_qp *qp)
{
	if (!stp_list_linked(&qp->blocked_node))
		return;
	stp_list_remove(&qp->blocked_node);
	if (stp_list_empty(&qp->route.link->blocked_qps))
		stp_list_remove(&qp->route.link->blocked_node);
}

void stp_qp_block(struct stp_qp *qp)
{
	struct stp_link *link = qp->route.link;

	if (!stp_list_linked(&qp->blocked_node)) {
		stp_list_append(&link->blocked_qps, &qp->blocked_node);
		stp_count(qp->engine, STP_CTR_TX_WAITS, 1);
	}
	if (link->is_polled && !stp_list_linked(&link->blocked_node))
		stp_list_append(&qp->engine->blocked_links, &link->blocked_node);
}

void stp_qp_set_route(struct stp_qp *qp, const struct stp_route *route)
{
	stp_qp_unblock(qp);
	if (qp->route.link) {
		qp->route.link->bound.in_flight -= qp->requester.charged;
		qp->requester.charged = 0;
		stp_host_put_route(qp->engine, &qp->route);
	}
	qp->route = route ? *route : (struct stp_route){};
}

void stp_qp_set_state(struct stp_qp *qp, enum stp_qp_state state)
{
	qp->attr.state = state;
	if (state != STP_QP_ERR)
		qp->flush_is_explained = false;
	qp->lists_stale = true;
}

void stp_qp_complete(struct stp_qp *qp, struct stp_cq *cq, struct stp_cqe *cqe, bool solicited)
{
	cqe->tag = qp->tag;
	cqe->qpn = qp->qpn;
	if (unlikely(cqe->status || stp_qp_is_inspected(qp))) {
		stp_count(qp->engine, STP_CTR_ERROR_COMPLETIONS,
			  cqe->status && cqe->status != STP_WC_WR_FLUSH_ERR);
		STP_EXTENSIONS_CALL(complete, qp, cqe);
	}
	if (unlikely(!stp_cq_push(cq, cqe, solicited))) {
		STP_EXTENSIONS_CALL(overrun, qp, cq);
		qp->lost_completion = true;
		stp_ack_record_clear(qp->ack_record);
		stp_qp_schedule(qp);
	}
}
