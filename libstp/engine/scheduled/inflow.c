// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "inflow.h"

#include "landing.h"
#include "libstp/engine/extensions/placement/placement.h"
#include "libstp/engine/verbs/qp.h"

/* A sender that waits or has lost packets probes far more often than this. */
#define SILENCE_BEFORE_FORFEIT (500 * STP_MSEC)
#define LOSS_DISTANCE	       3
/* Clear_To_Send gives offsets in 32 bits from the first missing byte. */
#define MAX_SPREAD (1ULL << 31)

void stp_inflow_init(struct stp_inflow *in, struct stp_qp *qp, const struct stp_terms *terms,
		     u8 stream)
{
	*in = (struct stp_inflow){ .qp = qp, .terms = terms, .stream = stream };
	stp_list_init(&in->transfers.list);
	stp_ranges_init(&in->received, STP_MAX_RANGES);
	stp_ranges_add(&in->received, (struct stp_range){});
	stp_grant_open(&qp->engine->grants, &in->grant, stream == STP_STREAM_REQUEST);
}

static void owe_state(struct stp_inflow *in)
{
	in->state_owed = true;
	stp_qp_schedule(in->qp);
}

static void announce_grant(struct stp_inflow *in)
{
	struct stp_engine *engine = in->qp->engine;

	stp_count(engine, STP_CTR_GRANTS, 1);
	owe_state(in);
	stp_qp_wake_at(in->qp, engine->now + SILENCE_BEFORE_FORFEIT);
}

static void serve_waiting(struct stp_engine *engine)
{
	struct stp_grant *grant;

	while ((grant = stp_grant_serve(&engine->grants)))
		announce_grant(stp_container_of(grant, struct stp_inflow, grant));
}

void stp_inflow_free(struct stp_inflow *in)
{
	stp_transfers_clear(&in->transfers);
	stp_ranges_free(&in->received);
	stp_grant_close(&in->qp->engine->grants, &in->grant);
	serve_waiting(in->qp->engine);
}

void stp_inflow_regrant(struct stp_inflow *in)
{
	const struct stp_transfer *oldest = stp_transfers_oldest(&in->transfers);
	struct stp_engine *engine = in->qp->engine;

	in->grant.finished = oldest ? oldest->start : in->transfers.end;
	in->grant.wanted = stp_min(in->transfers.end, stp_inflow_arrived(in) + MAX_SPREAD);
	if (stp_grant_update(&engine->grants, &in->grant))
		announce_grant(in);
	else if (in->grant.active)
		stp_qp_wake_at(in->qp, engine->now + SILENCE_BEFORE_FORFEIT);
	serve_waiting(engine);
}

void stp_inflow_expire(struct stp_inflow *in)
{
	struct stp_engine *engine = in->qp->engine;

	if (!in->grant.active || !stp_qp_is_due(in->qp, in->heard_at + SILENCE_BEFORE_FORFEIT))
		return;
	stp_grant_forfeit(&engine->grants, &in->grant);
	serve_waiting(engine);
}

void stp_inflow_append(struct stp_inflow *in, struct stp_transfer *transfer, u64 length)
{
	/* A sender that holds an unused grant needs no news of each further transfer. */
	if (in->grant.limit <= in->transfers.end + in->grant.credit)
		owe_state(in);
	stp_transfers_append(&in->transfers, transfer, length);
	in->heard_at = in->qp->engine->now;
}

/* A report says nothing of a gap until the sender can take it for a loss. */
static void advance(struct stp_inflow *in, u32 number)
{
	bool follows_gap = number != in->highest_number + 1;

	if (unlikely(in->has_unreported_gap) &&
	    (follows_gap || !stp_before(number, in->report_at))) {
		in->has_unreported_gap = false;
		owe_state(in);
	}
	if (unlikely(follows_gap)) {
		in->has_unreported_gap = true;
		in->report_at = number - 1 + LOSS_DISTANCE;
	}
	in->highest_number = number;
}

void stp_inflow_note(struct stp_inflow *in, const struct stp_packet *packet)
{
	u32 number = stp_psn_expand(packet->psn, in->highest_number);

	in->heard_at = in->qp->engine->now;
	if (stp_before(in->highest_number, number))
		advance(in, number);
	if (packet->ack_request || !packet->length)
		owe_state(in);
}

static void drop(const struct stp_inflow *in, enum stp_counter reason)
{
	stp_count(in->qp->engine, reason, 1);
}

void stp_inflow_take_data(struct stp_inflow *in, const struct stp_packet *packet)
{
	u64 offset = stp_offset_expand(packet->offset, stp_inflow_arrived(in));
	struct stp_range range = { offset, offset + packet->length };
	struct stp_transfer *transfer;

	if (unlikely(offset < stp_inflow_highest(in)) && stp_ranges_cover(&in->received, range)) {
		in->duplicates++;
		drop(in, STP_CTR_DUPLICATE_DATA);
		return;
	}
	transfer = stp_transfers_find(&in->transfers, offset);
	if (unlikely(!transfer || !packet->length || range.end > transfer->end ||
		     range.end > in->grant.limit || transfer->faulted ||
		     !stp_ranges_prepare(&in->received, range))) {
		drop(in, STP_CTR_RX_UNEXPECTED);
		return;
	}
	if (likely(!transfer->directed)) {
		transfer->faulted = !stp_landing_put(in, transfer, offset, packet);
		if (unlikely(transfer->faulted))
			return;
	} else if (!stp_sequence_take(in, offset, packet)) {
		drop(in, STP_CTR_RX_UNEXPECTED);
		return;
	}
	in->grant.received += stp_ranges_add(&in->received, range);
}

struct stp_transfer *stp_inflow_finish_oldest(struct stp_inflow *in)
{
	struct stp_transfer *oldest = stp_transfers_oldest(&in->transfers);

	if (!oldest || oldest->faulted || oldest->end > stp_inflow_arrived(in))
		return NULL;
	oldest->faulted = !oldest->directed && !stp_landing_put_tail(in, oldest);
	if (oldest->faulted)
		return NULL;
	stp_count(in->qp->engine, STP_CTR_SCHEDULED_TRANSFERS, 1);
	owe_state(in);
	return oldest;
}

void stp_inflow_send_state(struct stp_inflow *in)
{
	const struct stp_ranges *received = &in->received;
	u8 *fields = in->qp->engine->scratch.states[in->stream];
	struct stp_piece piece = { (received->count - 1) * STP_RANGE_SIZE, STP_PAYLOAD_BYTES };
	u64 arrived = stp_inflow_arrived(in);
	struct stp_packet *packet;

	if (!in->state_owed)
		return;
	packet = stp_tx_add(in->qp, STP_OP_CLEAR_TO_SEND, in->highest_number, piece);
	if (!packet)
		return;
	packet->stream = in->stream;
	packet->cookie = in->terms->peer_cookie;
	packet->offset = arrived;
	packet->window = in->grant.limit - arrived;
	packet->declared = in->transfers.end;
	packet->duplicates = in->duplicates;
	packet->bytes = fields;
	for (u32 i = 1; i < received->count; i++, fields += STP_RANGE_SIZE) {
		stp_put_be(fields, 4, received->range[i].start - arrived);
		stp_put_be(fields + 4, 4, received->range[i].end - arrived);
	}
	in->state_owed = false;
}
