// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arrivals.h"

#include "libstp/engine/verbs/qp.h"
#include "rings.h"

void stp_take_arrivals(struct stp_context *context, struct stp_qp *qp)
{
	if (qp->attr.state < STP_QP_RTR || qp->attr.state == STP_QP_ERR)
		return;
	if (qp->type == STP_QP_UD) {
		if (qp->requester.has_sent_early)
			stp_rings_await_early(context);
		stp_shm_peers_drain(&context->shm);
		stp_receiver_drain(&context->receiver);
	} else if (stp_link_is_local(qp->route.link)) {
		stp_shm_peer_catch_up(qp);
	} else {
		stp_receiver_drain(&context->receiver);
	}
}
