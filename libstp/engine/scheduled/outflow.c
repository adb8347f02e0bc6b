// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "outflow.h"

#include "libstp/engine/verbs/qp.h"

#define MAX_UNREQUESTED	       (256 * 1024)
#define MAX_REORDER_DISTANCE   256
#define MIN_PROBE_DELAY	       (500 * STP_USEC)
#define FIRST_PROBE_DELAY      (4 * STP_MSEC)
#define MAX_PROBE_DELAY	       (24 * STP_MSEC) /* well inside the least acknowledgement timeout */
#define PROBES_BEFORE_COLLAPSE 6
#define PROBES_BEFORE_REST     32
#define LEAST_UNDECLARED       2
#define GRANT_PER_REQUEST      4096

static u32 packet_size(const struct stp_terms *terms)
{
	return (terms->max_datagram - STP_DATA_HEADERS - (terms->data_crc ? STP_ICRC_SIZE : 0)) &
	       ~3U;
}

void stp_outflow_init(struct stp_outflow *out, const struct stp_terms *terms, u8 stream)
{
	*out = (struct stp_outflow){
		.terms = terms,
		.stream = stream,
		.limit = stream == STP_STREAM_REQUEST ? terms->peer_credit : 0,
		.probe_at = STP_NEVER,
	};
	stp_list_init(&out->transfers.list);
	stp_flight_init(&out->flight, packet_size(terms));
}

void stp_outflow_free(struct stp_outflow *out)
{
	stp_transfers_clear(&out->transfers);
	stp_flight_free(&out->flight);
}

static void plan_probe(struct stp_qp *qp, struct stp_outflow *out)
{
	u64 rtt = out->flight.congestion.smoothed_rtt;
	u64 delay = rtt ? stp_max(2 * rtt, MIN_PROBE_DELAY) : FIRST_PROBE_DELAY;

	/* Many may be waiting their turn for a grant, and their probes would crowd out the Data. */
	if (!out->flight.count && !out->flight.lost.count && out->unsent < out->declared)
		delay = stp_max(delay, out->flight.congestion.has_lost ? FIRST_PROBE_DELAY
								       : MAX_PROBE_DELAY);
	out->probe_at = STP_NEVER;
	if (out->arrived == out->transfers.end || out->unanswered_probes >= PROBES_BEFORE_REST)
		return;
	out->probe_at =
		qp->engine->now + stp_min(delay << out->probes, stp_max(delay, MAX_PROBE_DELAY));
	stp_qp_wake_at(qp, out->probe_at);
}

void stp_outflow_revive(struct stp_qp *qp, struct stp_outflow *out)
{
	out->unanswered_probes = 0;
	if (out->probe_at == STP_NEVER)
		plan_probe(qp, out);
}

void stp_outflow_append(struct stp_qp *qp, struct stp_outflow *out, struct stp_transfer *transfer,
			u64 length)
{
	stp_transfers_append(&out->transfers, transfer, length);
	stp_outflow_revive(qp, out);
}

bool stp_outflow_may_declare(const struct stp_outflow *out)
{
	const struct stp_list *node = out->transfers.list.prev;
	u64 allowed = LEAST_UNDECLARED + (out->limit - out->arrived) / GRANT_PER_REQUEST;

	if (out->transfers.count < allowed)
		return true;
	for (; allowed; allowed--, node = node->prev)
		if (stp_container_of(node, struct stp_transfer, node)->end <= out->declared)
			return true;
	return false;
}

void stp_outflow_expire(struct stp_qp *qp, struct stp_outflow *out)
{
	if (!stp_qp_is_due(qp, out->probe_at))
		return;
	out->probe_owed = out->arrived < out->transfers.end;
	out->probes = stp_min(out->probes + 1, 8);
	if (++out->unanswered_probes == PROBES_BEFORE_COLLAPSE)
		stp_congestion_collapse(&out->flight.congestion);
	plan_probe(qp, out);
	stp_qp_schedule(qp);
}

static struct stp_packet *add_numbered(struct stp_qp *qp, struct stp_outflow *out, u8 opcode,
				       u64 offset, u32 length)
{
	struct stp_packet *packet = stp_tx_add(qp, opcode, out->flight.next_number,
					       (struct stp_piece){ length, STP_PAYLOAD_SPANS });

	if (packet) {
		packet->stream = out->stream;
		packet->offset = offset;
		packet->cookie = out->terms->peer_cookie;
	}
	return packet;
}

static void send_probe(struct stp_qp *qp, struct stp_outflow *out)
{
	if (!add_numbered(qp, out, STP_OP_REQUEST_STATE, out->transfers.end, 0))
		return;
	out->probe_number = out->flight.next_number++;
	out->probe_owed = false;
	stp_count(qp->engine, STP_CTR_PROBES, 1);
}

static u32 burst_size(const struct stp_outflow *out)
{
	const struct stp_congestion *congestion = &out->flight.congestion;
	u32 packets = stp_min(STP_BURST_BYTES / out->terms->max_datagram, STP_BURST_PACKETS);

	if (stp_congestion_spreads(congestion))
		packets = stp_min(packets,
				  stp_congestion_stride(congestion) / congestion->packet_size);
	return packets * congestion->packet_size;
}

/*
 * Offloaded sends are cheap only when large, so a burst that the grant or the window would cut
 * short waits for more room, unless little is in flight to bring it.
 */
static u32 trim(const struct stp_outflow *out, u32 wanted, u32 window, u64 granted)
{
	u32 allowed = stp_min(window - window % out->flight.congestion.packet_size, granted);

	if (stp_min(window, granted) >= wanted)
		return wanted;
	return allowed >= out->flight.bytes / 2 ? allowed : 0;
}

/* Chooses the next burst: a repair if there is one, else new bytes. NULL if there is none. */
static struct stp_transfer *plan_burst(struct stp_outflow *out, struct stp_burst *burst)
{
	struct stp_flight *flight = &out->flight;
	u64 window = stp_excess(flight->congestion.window, flight->bytes);
	struct stp_range range = { out->unsent, out->transfers.end };
	struct stp_transfer *transfer;
	u32 wanted;

	if (flight->lost.count && flight->lost.range[0].start < out->declared)
		range = flight->lost.range[0];
	transfer = stp_transfers_find(&out->transfers, range.start);
	if (!transfer || transfer->faulted)
		return NULL;
	wanted = stp_min(stp_min(range.end, transfer->end) - range.start, burst_size(out));
	burst->offset = range.start;
	burst->length = trim(out, wanted, window, stp_excess(out->limit, range.start));
	flight->congestion.window_limited |= window < wanted && range.start + window < out->limit;
	return burst->length ? transfer : NULL;
}

/* Cuts the burst to what fitted in the batch, and returns its last packet. */
static struct stp_packet *add_burst(struct stp_qp *qp, struct stp_outflow *out,
				    struct stp_transfer *transfer, struct stp_burst *burst)
{
	u8 opcode = out->terms->data_crc ? STP_OP_DATA_CRC : STP_OP_DATA;
	u32 size = out->flight.congestion.packet_size, done = 0;
	struct stp_packet *last = NULL;

	burst->number = out->flight.next_number;
	burst->sent_at = qp->engine->now;
	while (done < burst->length) {
		u64 offset = burst->offset + done;
		struct stp_packet *packet =
			add_numbered(qp, out, opcode, offset, stp_min(size, burst->length - done));

		if (!packet)
			break;
		transfer->faulted =
			!stp_tx_attach(qp, packet, &transfer->buffer, offset - transfer->start);
		if (transfer->faulted)
			break;
		out->flight.next_number++;
		done += packet->length;
		last = packet;
	}
	burst->length = done;
	return last;
}

static void record_burst(struct stp_qp *qp, struct stp_outflow *out, const struct stp_burst *burst)
{
	stp_flight_record(&out->flight, burst);
	out->unrequested += burst->length;
	if (burst->offset == out->unsent) {
		out->unsent += burst->length;
	} else {
		stp_ranges_remove_below(&out->flight.lost, burst->offset + burst->length);
		stp_count(qp->engine, STP_CTR_REPAIRED_BYTES, burst->length);
	}
	out->probes = 0;
	plan_probe(qp, out);
}

void stp_outflow_send(struct stp_qp *qp, struct stp_outflow *out)
{
	struct stp_transfer *transfer;
	struct stp_packet *last;
	struct stp_burst burst;
	bool more;

	if (!out->transfers.count)
		return;
	transfer = plan_burst(out, &burst);
	if (!transfer || !stp_flight_prepare(&out->flight)) {
		if (out->probe_owed)
			send_probe(qp, out);
		return;
	}
	last = add_burst(qp, out, transfer, &burst);
	if (!last)
		return;
	record_burst(qp, out, &burst);
	more = plan_burst(out, &burst);
	if (!more || out->probe_owed ||
	    out->unrequested + out->flight.congestion.packet_size >
		    stp_min(stp_congestion_stride(&out->flight.congestion), MAX_UNREQUESTED)) {
		last->ack_request = true;
		out->unrequested = 0;
		out->probe_owed = false;
	}
	/* The requester may have been waiting for these bytes to leave. */
	qp->engine->tx.more |= more || stp_sq_has_unsent(&qp->sq);
}

void stp_outflow_advance(struct stp_outflow *out, u64 offset)
{
	out->arrived = stp_max(out->arrived, offset);
	out->unsent = stp_max(out->unsent, offset);
	out->declared = stp_max(out->declared, offset);
	out->limit = stp_max(out->limit, offset);
	stp_flight_forget_below(&out->flight, out->arrived);
}

static bool read_report(const struct stp_outflow *out, const struct stp_packet *packet,
			struct stp_report *report)
{
	struct stp_range *range = report->received.range;
	u64 arrived = stp_offset_expand(packet->offset, out->arrived);
	u32 count = 1 + packet->length / STP_RANGE_SIZE;

	if (packet->length % STP_RANGE_SIZE || count > STP_MAX_RANGES)
		return false;
	range[0] = (struct stp_range){ 0, arrived };
	for (u32 i = 1; i < count; i++) {
		const u8 *field = packet->bytes + (size_t)(i - 1) * STP_RANGE_SIZE;

		range[i].start = arrived + stp_get_be(field, 4);
		range[i].end = arrived + stp_get_be(field + 4, 4);
		if (range[i].start <= range[i - 1].end || range[i].end <= range[i].start)
			return false;
	}
	report->received.count = count;
	report->declared = stp_offset_expand(packet->declared, out->arrived);
	report->highest_number = stp_psn_expand(packet->psn, out->flight.next_number);
	report->conclusive = report->highest_number == out->probe_number;
	return arrived <= out->unsent && range[count - 1].end <= out->unsent &&
	       stp_before(report->highest_number, out->flight.next_number);
}

/* A repair that turns out to be a duplicate was sent for a packet that was only late. */
static void learn_reordering(struct stp_outflow *out, u16 duplicates)
{
	if (duplicates != out->duplicates)
		out->flight.reorder_distance =
			stp_min(2ULL * out->flight.reorder_distance, MAX_REORDER_DISTANCE);
	out->duplicates = duplicates;
}

bool stp_outflow_take_state(struct stp_qp *qp, struct stp_outflow *out,
			    const struct stp_packet *packet)
{
	struct stp_report report = { .received.range = qp->engine->scratch.ranges };
	bool is_news;
	u64 arrived;

	if (!read_report(out, packet, &report))
		return false;
	arrived = report.received.range[0].end;
	out->limit = stp_max(out->limit, arrived + packet->window);
	out->declared = stp_max(out->declared, report.declared);
	out->unanswered_probes = 0;
	if (arrived < out->arrived || stp_before(report.highest_number, out->highest_number))
		return true;
	if (arrived > out->arrived)
		out->probes = 0;
	report.is_repeat = report.highest_number == out->highest_number;
	is_news = arrived > out->arrived || !report.is_repeat;
	out->highest_number = report.highest_number;
	learn_reordering(out, packet->duplicates);
	stp_flight_judge(&out->flight, &report, qp->engine->now);
	stp_outflow_advance(out, arrived);
	if (stp_outflow_is_stuck(out) && !out->flight.count)
		out->flight.congestion.packet_size =
			stp_min(out->flight.congestion.packet_size, stp_qp_mtu(qp));
	if (is_news || out->probe_at == STP_NEVER)
		plan_probe(qp, out);
	return true;
}
