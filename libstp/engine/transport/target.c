// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "target.h"

#include "libstp/engine/verbs/extension.h"
#include "message.h"
#include "replies.h"
#include "requester.h"
#include "stages.h"

/* A READ that is still to be answered must not see the bytes of a later request. */
static bool find_for_request(struct stp_qp *qp, const struct stp_packet *packet,
			     struct stp_target *target)
{
	struct stp_responder *r = &qp->responder;
	bool is_next = !((packet->psn ^ r->expected_psn) & STP_24_BITS);

	if (!(packet->traits & (STP_IS_SEND | STP_IS_WRITE)) ||
	    (qp->sink && packet->traits & STP_IS_SEND))
		return false;
	if (qp->type == STP_QP_UC
		    ? !is_next && !(packet->traits & STP_IS_FIRST)
		    : !is_next || r->sync_ticket || r->faulted || stp_replies_pending(qp))
		return false;
	if (stp_message_locate(qp, packet, target) != STP_ACCEPTED)
		return false;
	r->is_placing = packet->traits & STP_IS_WRITE;
	return true;
}

bool stp_target_find(struct stp_qp *qp, const struct stp_packet *packet, struct stp_target *target)
{
	if (qp->type == STP_QP_UD || !stp_qp_is_receiving(qp) || stp_qp_is_inspected(qp) ||
	    qp->lost_completion || stp_admission_flaw(qp, packet) != STP_ADMITTED)
		return false;
	target->qp = qp;
	/* A program that sees these bytes must also see all that landed before them. */
	stp_write_barrier();
	if (packet->traits & STP_IS_REQUEST)
		return find_for_request(qp, packet, target);
	if (packet->traits & STP_IS_RESPONSE)
		return stp_requester_locate(qp, packet, target);
	return STP_EXTENSIONS_ASK(find_target, qp, packet, target);
}
