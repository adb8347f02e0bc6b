// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "taps.h"

#include "inspect.h"

/* NULL unless the QP has that tap, and the tap has those flags. */
static struct stp_tap *tap_of(const struct stp_qp *qp, u32 index, u32 flags)
{
	struct stp_tap *tap = qp->taps & 1 << index ? qp->engine->inspection.taps[index] : NULL;

	return tap && (tap->spec.flags & flags) == flags ? tap : NULL;
}

static struct stp_record *begin(const struct stp_qp *qp, struct stp_tap *tap,
				enum stp_record_kind kind, u32 payload)
{
	struct stp_record *record = stp_record_reserve(&tap->ring, payload);

	if (record) {
		record->kind = kind;
		record->time = stp_host_timestamp(qp->engine);
		record->process = qp->user->process;
		record->qpn = qp->qpn;
	}
	return record;
}

int stp_payload_copy(const struct stp_packet *packet, u8 *to, u32 length)
{
	if (length && packet->form == STP_PAYLOAD_BYTES) {
		stp_memcpy(to, packet->bytes, length);
		return 0;
	}
	for (const struct stp_span *next = packet->spans; length; next++) {
		struct stp_span span = *next;

		span.length = stp_min(span.length, length);
		if (span.length && stp_host_read(&span, to))
			return -EFAULT;
		to += span.length;
		length -= span.length;
	}
	return 0;
}

static int keep_payload(const struct stp_qp *qp, struct stp_record *record,
			const struct stp_packet *packet, u32 length)
{
	struct stp_span to = { .address = (uintptr_t)record->payload, .length = length };

	if (record->kind != STP_RECORD_RECEIVED || packet->form == STP_PAYLOAD_BYTES)
		return stp_payload_copy(packet, record->payload, length);
	if (packet->form == STP_PAYLOAD_REFERENCE)
		return stp_host_pull_part(qp->engine, packet, 0, &to, 1);
	return -EFAULT;
}

static void write_packet(const struct stp_qp *qp, struct stp_tap *tap, enum stp_record_kind kind,
			 const struct stp_packet *packet, const struct stp_origin *ends,
			 bool is_local)
{
	bool is_mad = packet->dest_qpn == STP_GSI_QPN;
	u32 kept = stp_min(packet->length, is_mad ? STP_MAD_SIZE : tap->spec.payload);
	struct stp_record *record = begin(qp, tap, kind, kept);

	if (!record)
		return;
	if (kept && keep_payload(qp, record, packet, kept))
		kept = 0;
	stp_record_describe(record, packet, ends);
	record->packet.kept = kept;
	record->packet.is_local = is_local;
	record->packet.mtu_shift = qp->mtu_shift;
	stp_record_publish(&tap->ring, kept);
}

void stp_tap_outgoing(const struct stp_qp *qp, const struct stp_route *route,
		      struct stp_batch batch, enum stp_record_kind kind)
{
	for (u32 i = 0; i < STP_MAX_TAPS; i++) {
		struct stp_tap *tap = tap_of(qp, i, kind == STP_RECORD_DROPPED ? STP_TAP_DROPS : 0);

		for (u32 n = 0; tap && n < batch.count; n++)
			write_packet(qp, tap, kind, &batch.packets[n], &route->ends,
				     stp_link_is_local(route->link));
	}
}

static void tap_transmit(struct stp_qp *qp, struct stp_batch *batch)
{
	stp_tap_outgoing(qp, &qp->route, *batch, STP_RECORD_SENT);
}

const struct stp_stage stp_transmit_tap_stage = { .id = STP_STAGE_TRANSMIT_TAP,
						  .run = tap_transmit };

/* On a local link only a datagram carries its addresses. */
static struct stp_origin origin_of(const struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_origin origin = *packet->origin;

	if (origin.peer && !(packet->traits & STP_HAS_DETH)) {
		origin.source = qp->route.ends.destination;
		origin.destination = qp->route.ends.source;
	}
	return origin;
}

static void tap_incoming(const struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_origin origin = origin_of(qp, packet);
	bool is_local = origin.peer || (qp->type != STP_QP_UD && qp->route.link &&
					stp_link_is_local(qp->route.link));
	bool is_from_here = is_local || stp_gid_equal(&origin.source, &origin.destination);

	for (u32 i = 0; i < STP_MAX_TAPS; i++) {
		struct stp_tap *tap = tap_of(qp, i, 0);

		if (tap && !(is_from_here && tap->spec.flags & STP_TAP_ONCE))
			write_packet(qp, tap, STP_RECORD_RECEIVED, packet, &origin, is_local);
	}
}

static void tap_receive(struct stp_qp *qp, struct stp_batch *batch)
{
	for (u32 n = 0; n < batch->count; n++)
		tap_incoming(qp, &batch->packets[n]);
}

const struct stp_stage stp_receive_tap_stage = { STP_STAGE_RECEIVE_TAP, STP_CLASS_MASK,
						 tap_receive };

void stp_tap_completion(struct stp_qp *qp, const struct stp_cqe *cqe)
{
	for (u32 i = 0; i < STP_MAX_TAPS; i++) {
		struct stp_tap *tap = tap_of(qp, i, STP_TAP_COMPLETIONS);
		struct stp_record *record = tap ? begin(qp, tap, STP_RECORD_COMPLETION, 0) : NULL;

		if (!record)
			continue;
		record->completion.wr_id = cqe->wr_id;
		record->completion.length = cqe->length;
		record->completion.immediate = cqe->immediate;
		record->completion.status = cqe->status;
		record->completion.opcode = cqe->opcode;
		record->completion.flags = cqe->flags;
		stp_record_publish(&tap->ring, 0);
	}
}
