// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "scheduled.h"

#include "landing.h"
#include "libstp/engine/extensions/debug/taps.h"
#include "libstp/engine/extensions/long/long.h"
#include "libstp/engine/transport/replies.h"
#include "libstp/engine/verbs/windows.h"

static bool is_read(const struct stp_work *work)
{
	return work->wqe.opcode == STP_WR_READ;
}

bool stp_scheduled_begin(struct stp_qp *qp, struct stp_work *work)
{
	struct stp_transfer *transfer = stp_transfer_create(&work->buffer, work->psn);
	struct stp_scheduled *s = qp->scheduled;

	if (!transfer)
		return false;
	transfer->work = work;
	if (is_read(work)) {
		stp_inflow_append(&s->in[STP_STREAM_RESPONSE], transfer, work->length);
		stp_inflow_regrant(&s->in[STP_STREAM_RESPONSE]);
	} else {
		stp_outflow_append(qp, &s->out[STP_STREAM_REQUEST], transfer, work->length);
	}
	work->stream_offset = transfer->start;
	return true;
}

bool stp_scheduled_request(struct stp_qp *qp, const struct stp_work *work)
{
	struct stp_packet *packet = stp_tx_add_bare(qp, STP_OP_REQUEST_TO_SEND, work->psn);
	struct stp_scheduled *s = qp->scheduled;

	if (!packet)
		return false;
	packet->solicited = work->wqe.flags & STP_SEND_SOLICITED;
	packet->stream = is_read(work) ? STP_STREAM_RESPONSE : STP_STREAM_REQUEST;
	packet->offset = work->stream_offset;
	packet->cookie = s->terms.peer_cookie;
	packet->sender_cookie = s->terms.cookie;
	packet->operation = work->kind->only;
	packet->message_length = work->length;
	packet->address = work->wqe.remote.address;
	packet->rkey = work->wqe.rkey;
	packet->immediate = work->wqe.immediate;
	if (!is_read(work))
		stp_outflow_revive(qp, &s->out[STP_STREAM_REQUEST]);
	else if (qp->requester.rewound)
		s->in[STP_STREAM_RESPONSE].state_owed = true;
	return true;
}

void stp_scheduled_end(struct stp_qp *qp, const struct stp_work *work)
{
	struct stp_outflow *out = &qp->scheduled->out[STP_STREAM_REQUEST];
	u64 end = work->stream_offset + work->length;

	if (is_read(work))
		return;
	stp_outflow_advance(out, end);
	out->limit = stp_max(out->limit, end + out->terms->peer_credit);
	stp_transfers_drop_oldest(&out->transfers);
}

/* A transfer whose memory is gone fails only once it is the oldest, to keep completions in order.
 */
static void report_send_faults(struct stp_qp *qp)
{
	struct stp_outflow *out = qp->scheduled->out;
	const struct stp_transfer *request =
		stp_transfers_oldest(&out[STP_STREAM_REQUEST].transfers);
	const struct stp_transfer *response =
		stp_transfers_oldest(&out[STP_STREAM_RESPONSE].transfers);

	if (unlikely(request && request->faulted))
		request->work->status = STP_WC_LOC_PROT_ERR;
	if (unlikely(response && response->faulted))
		stp_responder_fault(qp, response->psn);
}

void stp_scheduled_fault(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_outflow *out = &qp->scheduled->out[packet->stream];

	stp_transfers_find(&out->transfers, packet->offset)->faulted = true;
	report_send_faults(qp);
}

void stp_scheduled_flush(struct stp_qp *qp)
{
	const struct stp_transfer *transfer;

	if (!qp->scheduled)
		return;
	stp_list_for_each(transfer, &qp->scheduled->in[STP_STREAM_REQUEST].transfers.list, node)
		if (transfer->has_receive)
			stp_receive_fail(qp, transfer->wr_id, STP_WC_WR_FLUSH_ERR);
	stp_scheduled_destroy(qp);
}

void stp_scheduled_forget_reads(struct stp_qp *qp)
{
	struct stp_outflow *out = &qp->scheduled->out[STP_STREAM_RESPONSE];

	stp_outflow_advance(out, out->transfers.end);
	stp_transfers_clear(&out->transfers);
}

static enum stp_verdict accept_read(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_outflow *out = &qp->scheduled->out[STP_STREAM_RESPONSE];
	struct stp_sge source;
	struct stp_buffer buffer = { &source, qp->pd, 1, STP_ACCESS_REMOTE_READ };
	struct stp_transfer *transfer;
	enum stp_verdict verdict;

	if (!qp->attr.max_dest_reads && qp->engine->config.strict)
		return STP_INVALID;
	verdict = stp_target_check(qp, packet, packet->message_length, buffer.access, &source);
	if (verdict)
		return verdict;
	if (stp_scheduled_is_receiving(qp))
		return STP_TRY_AGAIN;
	transfer = stp_transfer_create(&buffer, qp->responder.expected_psn);
	if (!transfer)
		return STP_TRY_AGAIN;
	stp_outflow_append(qp, out, transfer, packet->message_length);
	qp->responder.msn++;
	stp_qp_schedule(qp);
	return STP_ACCEPTED;
}

static enum stp_verdict check_push(struct stp_qp *qp, const struct stp_packet *packet, u32 traits,
				   struct stp_buffer *buffer)
{
	struct stp_responder *r = &qp->responder;
	enum stp_verdict verdict;

	if (traits & STP_IS_WRITE) {
		*buffer = (struct stp_buffer){ &r->target, qp->pd, 1, STP_ACCESS_REMOTE_WRITE };
		verdict = stp_target_check(qp, packet, packet->message_length, buffer->access,
					   &r->target);
		return verdict || !(traits & STP_HAS_IMMEDIATE) ? verdict
								: stp_receive_claim(qp, 0);
	}
	verdict = stp_receive_claim(qp, packet->message_length);
	if (verdict)
		return verdict;
	if (traits & STP_HAS_IETH && !stp_window_can_invalidate(qp, packet->immediate, true))
		return STP_FORBIDDEN;
	*buffer = r->receive.buffer;
	return qp->placement || stp_buffer_allows(qp, buffer, packet->message_length)
		       ? STP_ACCEPTED
		       : STP_BAD_RECEIVE;
}

/*
 * A key that an unfinished SEND will invalidate must not be used ahead of it. Units land in order,
 * and so must neither overtake a WRITE nor be overtaken by one.
 */
static bool must_wait(const struct stp_inflow *in, bool directed)
{
	const struct stp_transfer *newest;

	if (!in->transfers.count)
		return false;
	newest = stp_container_of(in->transfers.list.prev, struct stp_transfer, node);
	return newest->arrival.traits & STP_HAS_IETH || newest->directed != directed;
}

static enum stp_verdict accept_push(struct stp_qp *qp, const struct stp_packet *packet, u32 traits)
{
	struct stp_inflow *in = &qp->scheduled->in[STP_STREAM_REQUEST];
	struct stp_responder *r = &qp->responder;
	bool directed = qp->placement && traits & STP_IS_SEND;
	struct stp_transfer *transfer;
	struct stp_buffer buffer;
	enum stp_verdict verdict;

	verdict = must_wait(in, directed) ? STP_TRY_AGAIN : check_push(qp, packet, traits, &buffer);
	if (verdict)
		return verdict;
	transfer = stp_transfer_create(&buffer, r->expected_psn);
	if (!transfer)
		return STP_TRY_AGAIN;
	transfer->directed = directed;
	transfer->arrival = (struct stp_arrival){ traits, packet->message_length, packet->immediate,
						  packet->solicited };
	if (traits & (STP_IS_SEND | STP_HAS_IMMEDIATE)) {
		transfer->has_receive = true;
		transfer->wr_id = r->receive.wr_id;
		r->has_receive = false;
	}
	stp_inflow_append(in, transfer, packet->message_length);
	return STP_ACCEPTED;
}

static enum stp_verdict accept_request(struct stp_qp *qp, const struct stp_packet *packet)
{
	const u32 whole_request = STP_IS_REQUEST | STP_IS_FIRST | STP_IS_LAST;
	u32 traits = stp_opcodes[packet->operation].traits;
	bool reads = traits & STP_IS_READ;
	const struct stp_transfers *transfers =
		reads ? &qp->scheduled->out[STP_STREAM_RESPONSE].transfers
		      : &qp->scheduled->in[STP_STREAM_REQUEST].transfers;

	if (packet->operation & STP_WIRE_TRANSPORT_MASK || traits & STP_IS_ATOMIC ||
	    (traits & whole_request) != whole_request || qp->responder.kind ||
	    !packet->message_length || packet->stream != reads ||
	    packet->offset != (transfers->end & STP_48_BITS))
		return STP_INVALID;
	stp_replies_hurry(qp);
	if (transfers->count == STP_MAX_TRANSFERS || qp->responder.faulted)
		return STP_TRY_AGAIN;
	return reads ? accept_read(qp, packet) : accept_push(qp, packet, traits);
}

static void take_request(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_scheduled *s = qp->scheduled;

	if (stp_responder_in_sequence(qp, packet))
		stp_responder_conclude(qp, accept_request(qp, packet), 1, packet);
	else if (packet->stream == STP_STREAM_RESPONSE)
		stp_outflow_revive(qp, &s->out[STP_STREAM_RESPONSE]);
}

static void finish_pushes(struct stp_qp *qp, struct stp_inflow *in)
{
	struct stp_transfer *transfer;

	while ((transfer = stp_inflow_finish_oldest(in))) {
		struct stp_cqe cqe = { .wr_id = transfer->wr_id, .source_qpn = qp->attr.dest_qpn };

		stp_qp_record_ack(qp, transfer->psn, ++qp->responder.msn);
		if (transfer->has_receive)
			stp_receive_complete(qp, &cqe, &transfer->arrival);
		stp_transfers_drop_oldest(&in->transfers);
	}
	transfer = stp_transfers_oldest(&in->transfers);
	if (likely(!transfer || !transfer->faulted))
		return;
	if (transfer->arrival.traits & STP_IS_WRITE) {
		stp_responder_refuse(qp, STP_FORBIDDEN, transfer->psn, NULL);
		return;
	}
	stp_explain_faulted_send(qp, transfer);
	transfer->has_receive = false;
	stp_receive_fail(qp, transfer->wr_id,
			 transfer->overflowed ? STP_WC_LOC_LEN_ERR : STP_WC_LOC_PROT_ERR);
	stp_responder_fail(
		qp, transfer->overflowed ? STP_NAK_INVALID_REQUEST : STP_NAK_REMOTE_OPERATION,
		transfer->psn);
}

static void finish_reads(struct stp_qp *qp, struct stp_inflow *in)
{
	struct stp_transfer *transfer;

	while (qp->scheduled && (transfer = stp_inflow_finish_oldest(in))) {
		u32 psn = transfer->psn;

		stp_transfers_drop_oldest(&in->transfers);
		stp_requester_advance(qp, psn + 1);
	}
	transfer = qp->scheduled ? stp_transfers_oldest(&in->transfers) : NULL;
	if (unlikely(transfer && transfer->faulted)) {
		transfer->work->status = STP_WC_LOC_PROT_ERR;
		stp_qp_schedule(qp);
	}
}

/* `known` is how much of the stream the packet's sender has shown that it knows of. */
static void hear_of_reads(struct stp_qp *qp, struct stp_inflow *in, u64 known)
{
	const struct stp_transfer *oldest = stp_transfers_oldest(&in->transfers);

	if (oldest && known > oldest->start && stp_requester_acknowledge(qp, oldest->psn)) {
		stp_requester_heard(qp);
		finish_reads(qp, in);
	}
}

static void take_data_or_probe(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_inflow *in = &qp->scheduled->in[packet->stream];
	u64 known = stp_offset_expand(packet->offset, stp_inflow_arrived(in)) + packet->length;
	bool is_probe = packet->opcode == STP_OP_REQUEST_STATE;

	stp_inflow_note(in, packet);
	if (!is_probe)
		stp_inflow_take_data(in, packet);
	if (packet->stream == STP_STREAM_RESPONSE) {
		/* A responder that may send Data, and of which only probes come, is getting
		 * nowhere. */
		if (!is_probe || stp_min(known, in->grant.limit) <= in->grant.received)
			hear_of_reads(qp, in, known);
		return;
	}
	if (unlikely(known > in->transfers.end)) {
		/* A probe means that the sender has waited, so our last NAK may have been lost. */
		qp->responder.nak_sent &= !is_probe || qp->responder.rnr_sent;
		stp_responder_note_gap(qp);
	}
	finish_pushes(qp, in);
}

/* The state of the request stream acknowledges every transfer that it covers. */
static void take_request_state(struct stp_qp *qp, const struct stp_outflow *out)
{
	const struct stp_transfer *transfer = stp_transfers_oldest(&out->transfers);
	u32 unfinished;

	if (!transfer || transfer->start >= out->declared)
		return;
	unfinished = transfer->psn;
	for (; transfer && transfer->end <= out->arrived;
	     transfer = stp_transfers_after(&out->transfers, transfer))
		unfinished = transfer->psn + 1;
	if (stp_requester_acknowledge(qp, unfinished) && !stp_outflow_is_stuck(out))
		stp_requester_heard(qp);
}

static void take_state(struct stp_qp *qp, const struct stp_packet *packet)
{
	struct stp_outflow *out = &qp->scheduled->out[packet->stream];
	const struct stp_transfer *oldest;

	if (!stp_outflow_take_state(qp, out, packet)) {
		stp_count(qp->engine, STP_CTR_RX_UNEXPECTED, 1);
		return;
	}
	stp_qp_schedule(qp);
	if (packet->stream == STP_STREAM_REQUEST) {
		take_request_state(qp, out);
		return;
	}
	while ((oldest = stp_transfers_oldest(&out->transfers)) && oldest->end <= out->arrived)
		stp_transfers_drop_oldest(&out->transfers);
}

static bool has_cookies(const struct stp_scheduled *s, const struct stp_packet *packet)
{
	if (packet->cookie != s->terms.cookie)
		return false;
	if (packet->opcode == STP_OP_REQUEST_TO_SEND)
		return packet->sender_cookie == s->terms.peer_cookie;
	return s->agreed && (packet->opcode != STP_OP_DATA || !s->terms.data_crc);
}

static void take_packet(struct stp_qp *qp, const struct stp_packet *packet)
{
	if (packet->stream == STP_STREAM_LONG) {
		stp_long_take_scheduled(qp, packet);
	} else if (unlikely(!has_cookies(qp->scheduled, packet) ||
			    !qp->scheduled->terms.peer_cookie)) {
		stp_count(qp->engine, STP_CTR_RX_BAD_COOKIE, 1);
	} else if (packet->opcode == STP_OP_REQUEST_TO_SEND) {
		if (unlikely(!qp->scheduled->agreed))
			stp_scheduled_agree(qp);
		take_request(qp, packet);
	} else if (packet->opcode == STP_OP_CLEAR_TO_SEND) {
		take_state(qp, packet);
	} else {
		take_data_or_probe(qp, packet);
	}
}

static void take_packets(struct stp_qp *qp, struct stp_batch *batch)
{
	stp_batch_consume(qp, batch, take_packet);
	for (u32 stream = 0; qp->scheduled && stream < STP_NUM_STREAMS; stream++) {
		struct stp_inflow *in = &qp->scheduled->in[stream];

		if (in->heard_at == qp->engine->now)
			stp_inflow_regrant(in);
	}
}

const struct stp_stage stp_scheduled_stage = { "scheduled", STP_IS_SCHEDULED, take_packets };

static void send_states(struct stp_qp *qp, struct stp_batch *batch)
{
	(void)batch;
	for (u32 stream = 0; !qp->lost_completion && stream < STP_NUM_STREAMS; stream++)
		stp_inflow_send_state(&qp->scheduled->in[stream]);
}

const struct stp_stage stp_grant_stage = { .name = "grant", .run = send_states };

/* A batch holds one burst, so the streams take turns. */
static void send_data(struct stp_qp *qp, struct stp_batch *batch)
{
	struct stp_scheduled *s = qp->scheduled;
	u32 before = batch->count;

	stp_outflow_send(qp, &s->out[s->turn]);
	if (batch->count == before)
		stp_outflow_send(qp, &s->out[!s->turn]);
	else
		qp->engine->tx.more |= s->out[!s->turn].transfers.count != 0;
	s->turn = !s->turn;
	report_send_faults(qp);
}

const struct stp_stage stp_data_stage = { .name = "data", .run = send_data };

static struct stp_inflow *inflow_of(const struct stp_qp *qp, const struct stp_packet *packet)
{
	if (packet->stream == STP_STREAM_LONG)
		return stp_long_inflow(qp, packet);
	return has_cookies(qp->scheduled, packet) ? &qp->scheduled->in[packet->stream] : NULL;
}

u32 stp_engine_predict(struct stp_engine *engine, const struct stp_packet *packet, u32 length,
		       struct stp_span *spans)
{
	struct stp_qp *qp = stp_engine_find_qp(engine, packet->dest_qpn);
	struct stp_transfer *transfer;
	struct stp_inflow *in;
	u64 offset, end;
	int count;

	if (!stp_is_data(packet->opcode) || !qp || !qp->scheduled ||
	    !stp_qp_is_from_peer(qp, packet->origin) || (qp->taps && stp_taps_want_payload(qp)))
		return 0;
	in = inflow_of(qp, packet);
	if (!in)
		return 0;
	offset = stp_offset_expand(packet->offset, stp_inflow_arrived(in));
	transfer = stp_transfers_find(&in->transfers, offset);
	if (!transfer || transfer->faulted || transfer->directed || offset < stp_inflow_highest(in))
		return 0;
	end = stp_min(stp_transfer_tail_start(transfer), in->grant.limit);
	count = stp_buffer_map(qp, &transfer->buffer, offset - transfer->start,
			       stp_min(length, stp_excess(end, offset)), spans);
	return count < 0 ? 0 : count;
}
