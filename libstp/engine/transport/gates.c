// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The stages at the edges of the lists, which every transport shares. */
#include "libstp/engine/verbs/extension.h"
#include "libstp/engine/verbs/qp.h"
#include "replies.h"
#include "stages.h"

enum stp_counter stp_admission_flaw(const struct stp_qp *qp, const struct stp_packet *packet)
{
	const u16 full_member = 0x8000;
	u8 transport = packet->traits & (STP_IS_REQUEST | STP_IS_RESPONSE)
			       ? packet->opcode & STP_WIRE_TRANSPORT_MASK
			       : STP_WIRE_RC;

	if (unlikely(qp->type != STP_QP_UD && !stp_qp_is_from_peer(qp, packet->origin)))
		return STP_CTR_RX_WRONG_SOURCE;
	if (unlikely((packet->pkey | full_member) != STP_DEFAULT_PKEY))
		return STP_CTR_RX_BAD_PKEY;
	return likely(transport == stp_qp_transport(qp)) ? STP_ADMITTED : STP_CTR_RX_UNEXPECTED;
}

static void admit(struct stp_qp *qp, struct stp_batch *batch)
{
	enum stp_counter flaw = stp_admission_flaw(qp, batch->packets);

	if (likely(flaw == STP_ADMITTED)) {
		qp->epoch++;
		stp_qp_count_received(qp, batch->count,
				      stp_payload_bytes(batch->packets, batch->count));
		return;
	}
	stp_count(qp->engine, flaw, batch->count);
	batch->count = 0;
}

const struct stp_stage stp_admit_stage = { STP_STAGE_ADMIT, STP_CLASS_MASK, admit };

static void establish(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	qp->established = true;
	qp->lists_stale = true;
	stp_host_async_event(qp->engine, STP_EVENT_COMM_EST, qp->owner);
}

const struct stp_stage stp_establish_stage = { STP_STAGE_ESTABLISH, STP_IS_REQUEST | STP_IS_LONG,
					       establish };

static void blame(struct stp_qp *qp, const struct stp_packet *packet)
{
	if (packet->traits & STP_IS_REQUEST)
		stp_requester_fault(qp, packet->psn);
	else if (packet->traits & STP_IS_RESPONSE)
		stp_responder_fault(qp, packet->psn);
	else
		STP_EXTENSIONS_CALL(fault, qp, packet);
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

const struct stp_stage stp_emit_stage = { .id = STP_STAGE_EMIT, .run = emit };

static void retire(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	if (unlikely(qp->lost_completion)) {
		stp_host_async_event(qp->engine, STP_EVENT_QP_FATAL, qp->owner);
		stp_qp_fail(qp);
	} else if (unlikely(qp->responder.faulted)) {
		stp_responder_refuse(qp, STP_FORBIDDEN, qp->responder.nak_psn, NULL);
	} else {
		stp_requester_retire(qp);
	}
}

const struct stp_stage stp_retire_stage = { .id = STP_STAGE_RETIRE, .run = retire };
