// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The stages at the edges of the lists, which every transport shares. */
#include "libstp/engine/extensions/long/long.h"
#include "libstp/engine/verbs/qp.h"
#include "libstp/engine/scheduled/scheduled.h"
#include "replies.h"
#include "stages.h"

static void refuse(struct stp_qp *qp, struct stp_batch *batch, enum stp_counter reason)
{
	stp_count(qp->engine, reason, batch->count);
	batch->count = 0;
}

static void admit(struct stp_qp *qp, struct stp_batch *batch)
{
	const u16 full_member = 0x8000;
	const struct stp_packet *packet = batch->packets;
	u8 transport = packet->traits & (STP_IS_SCHEDULED | STP_IS_LONG | STP_IS_OPENING)
			       ? STP_WIRE_RC
			       : packet->opcode & STP_WIRE_TRANSPORT_MASK;

	if (unlikely(qp->type != STP_QP_UD && !stp_qp_is_from_peer(qp, packet->origin)))
		refuse(qp, batch, STP_CTR_RX_WRONG_SOURCE);
	else if (unlikely((packet->pkey | full_member) != STP_DEFAULT_PKEY))
		refuse(qp, batch, STP_CTR_RX_BAD_PKEY);
	else if (unlikely(transport != stp_qp_transport(qp)))
		refuse(qp, batch, STP_CTR_RX_UNEXPECTED);
	else
		stp_qp_count_received(qp, batch->count, stp_payload_bytes(packet, batch->count));
}

const struct stp_stage stp_admit_stage = { "admit", STP_CLASS_MASK, admit };

static void establish(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	qp->established = true;
	qp->lists_stale = true;
	stp_host_async_event(qp->engine, STP_EVENT_COMM_EST, qp->owner);
}

const struct stp_stage stp_establish_stage = { "establish",
					       STP_IS_REQUEST | STP_IS_SCHEDULED | STP_IS_LONG,
					       establish };

static void blame(struct stp_qp *qp, const struct stp_packet *packet)
{
	if (packet->traits & STP_IS_LONG ||
	    (packet->traits & STP_IS_SCHEDULED && packet->stream == STP_STREAM_LONG))
		stp_long_fault(qp);
	else if (packet->traits & STP_IS_SCHEDULED)
		stp_scheduled_fault(qp, packet);
	else if (packet->traits & STP_IS_RESPONSE)
		stp_responder_fault(qp, packet->psn);
	else
		stp_requester_fault(qp, packet->psn);
}

static void emit(struct stp_qp *qp, struct stp_batch *batch)
{
	u32 sent;

	if (!batch->count)
		return;
	sent = qp->route.link->ops->send(&qp->route, qp, batch->packets, batch->count);
	stp_qp_count_sent(qp, sent, stp_payload_bytes(batch->packets, sent));
	if (unlikely(sent < batch->count))
		blame(qp, &batch->packets[sent]);
}

const struct stp_stage stp_emit_stage = { .name = "emit", .run = emit };

static void retire(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	if (!qp->responder.ack_owed && !(qp->scheduled && stp_scheduled_owes_state(qp)))
		stp_ack_record_clear(qp->ack_record);
	if (unlikely(qp->lost_completion)) {
		stp_host_async_event(qp->engine, STP_EVENT_QP_FATAL, qp->owner);
		stp_qp_fail(qp);
	} else if (unlikely(qp->responder.faulted)) {
		stp_responder_refuse(qp, STP_FORBIDDEN, qp->responder.nak_psn, NULL);
	} else {
		stp_requester_retire(qp);
	}
}

const struct stp_stage stp_retire_stage = { .name = "retire", .run = retire };
