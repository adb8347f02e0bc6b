// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "landing.h"

#include "libstp/engine/verbs/qp.h"

/*
 * Whether a byte of `later` has already landed at the start of `span`. Otherwise, and also if so,
 * shortens `span` to a stretch for which the answer holds.
 */
static bool has_landed_on(const struct stp_inflow *in, const struct stp_transfer *later,
			  struct stp_span *span)
{
	struct stp_span *theirs = in->qp->engine->scratch.other_spans;
	u64 offset = later->start, until;
	int count = stp_buffer_map(in->qp, &later->buffer, 0,
				   stp_transfer_tail_start(later) - offset, theirs);

	for (int i = 0; i < count; offset += theirs[i++].length) {
		u64 into = span->address - theirs[i].address;
		bool landed;

		if (theirs[i].address > span->address)
			span->length = stp_min(span->length, theirs[i].address - span->address);
		if (into >= theirs[i].length)
			continue;
		landed = stp_ranges_probe(&in->received, offset + into, &until);
		span->length = stp_min(span->length,
				       stp_min(theirs[i].length - into, until - offset - into));
		if (landed && stp_host_is_same_memory(span, theirs[i].pages))
			return true;
	}
	return false;
}

static bool is_overtaken(const struct stp_inflow *in, const struct stp_transfer *transfer,
			 struct stp_span *span)
{
	while ((transfer = stp_transfers_after(&in->transfers, transfer)) &&
	       transfer->start < stp_inflow_highest(in))
		if (has_landed_on(in, transfer, span))
			return true;
	return false;
}

static bool write_around_later(const struct stp_inflow *in, const struct stp_transfer *transfer,
			       struct stp_span span, const u8 *bytes)
{
	while (span.length) {
		struct stp_span stretch = span;

		if (!is_overtaken(in, transfer, &stretch) && stp_host_write(&stretch, bytes))
			return false;
		span.address += stretch.length;
		span.length -= stretch.length;
		bytes += stretch.length;
	}
	return true;
}

static bool write_bytes(const struct stp_inflow *in, const struct stp_transfer *transfer,
			u64 offset, const u8 *bytes, u32 length)
{
	struct stp_span *spans = in->qp->engine->scratch.spans;
	int count =
		stp_buffer_map(in->qp, &transfer->buffer, offset - transfer->start, length, spans);

	for (int i = 0; i < count; bytes += spans[i++].length)
		if (!write_around_later(in, transfer, spans[i], bytes))
			return false;
	return count >= 0;
}

bool stp_landing_put(const struct stp_inflow *in, struct stp_transfer *transfer, u64 offset,
		     const struct stp_packet *packet)
{
	u64 tail_start = stp_transfer_tail_start(transfer);
	u32 body = stp_min(packet->length, stp_excess(tail_start, offset));

	if (packet->form == STP_PAYLOAD_PLACED) {
		stp_count(in->qp->engine, STP_CTR_PLACED_BYTES, packet->length);
		return true;
	}
	stp_count(in->qp->engine, STP_CTR_COPIED_BYTES, packet->length);
	if (body < packet->length)
		stp_memcpy(transfer->tail + (offset + body - tail_start), packet->bytes + body,
			   packet->length - body);
	return write_bytes(in, transfer, offset, packet->bytes, body);
}

bool stp_landing_put_tail(const struct stp_inflow *in, const struct stp_transfer *transfer)
{
	u64 tail_start = stp_transfer_tail_start(transfer);

	stp_write_barrier();
	return write_bytes(in, transfer, tail_start, transfer->tail, transfer->end - tail_start);
}
