// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Cuts a peer's stream into datagrams, and hands the host a run of them at a time. */
#include "peer.h"

/* A piece shorter than this costs less to copy than to gather. */
#define LEAST_GATHERED 256

/* A report with more ranges goes in a datagram of its own. */
#define RIDING_RANGES 8
#define MOST_SECTIONS (STP_REPORT_SIZE + RIDING_RANGES * STP_RANGE_SIZE + STP_STREAM_WORD_SIZE)

/* After a reference has failed, long enough for a copy to find the same fault and report it. */
#define COPY_ONLY_BYTES (2 * 1024 * 1024)

struct run {
	struct stp_peer *peer;
	struct stp_stream_header header;
	u32 staged;
	u32 num_spans;
	u32 length;
	u32 count;
	u32 crc;
	u32 summed; /* the staged bytes below this are in `crc` */
	bool sums;
};

void stp_peer_tx_reset(struct stp_peer *peer, u64 offset)
{
	struct stp_peer_tx *tx = &peer->tx;
	struct stp_tx_stream stream;

	stp_peer_set_overdue(peer, false);
	stp_tx_stream_rebase(&tx->stream, offset);
	stp_flight_free(&tx->flight);
	stream = tx->stream;
	*tx = (struct stp_peer_tx){
		.stream = stream,
		.probe_at = STP_NEVER,
		.query_at = STP_NEVER,
		.wake_at = STP_NEVER,
		.repaired_bytes = tx->repaired_bytes,
		.next_number = 1,
		.round_end = 1,
	};
	stp_flight_init(&tx->flight);
}

void stp_peer_tx_open(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;

	tx->credit = peer->handshake.peer_credit;
	tx->idle_credit = tx->credit;
	tx->limit = tx->credit;
	stp_congestion_init(&tx->congestion, tx->mtu.size, peer->engine->now);
}

static u32 datagrams_per_run(u32 size)
{
	return stp_min(STP_BURST_BYTES / size, STP_BURST_PACKETS);
}

u32 stp_peer_burst_size(const struct stp_peer *peer)
{
	u32 size = peer->tx.mtu.size;

	return datagrams_per_run(size) * (size - STP_STREAM_OVERHEAD) - MOST_SECTIONS;
}

static void begin_run(struct run *run, struct stp_peer *peer, u8 flags, u64 offset)
{
	*run = (struct run){
		.peer = peer,
		.sums = peer->handshake.has_crc && !peer->peers->config.host_stores_crc,
		.header = { .dest_block = peer->key.dest_block,
			    .source_block = peer->key.source_block,
			    .number = peer->tx.next_number,
			    .connection = peer->connection,
			    .offset = offset,
			    .arrived = peer->rx.arrived,
			    .flags = flags },
	};
}

static void add_report(struct run *run, u32 most_ranges)
{
	run->header.flags |= STP_STREAM_CLEAR_TO_SEND;
	stp_peer_describe_rx(run->peer, &run->header.report, most_ranges);
}

static void add_report_if_short(struct run *run)
{
	const struct stp_peer_rx *rx = &run->peer->rx;

	if (rx->report_at != STP_NEVER && rx->early.count <= RIDING_RANGES)
		add_report(run, RIDING_RANGES);
}

static u8 *stage(struct run *run, u32 length)
{
	struct stp_peers *peers = run->peer->peers;
	struct stp_span *last = peers->gathered + run->num_spans - 1;
	u8 *bytes = peers->staging + run->staged;

	if (run->num_spans && !last->pages && !last->key &&
	    last->address + last->length == (uintptr_t)bytes)
		last->length += length;
	else
		peers->gathered[run->num_spans++] =
			(struct stp_span){ .address = (uintptr_t)bytes, .length = length };
	run->staged += length;
	run->length += length;
	return bytes;
}

static void sum_staged(struct run *run)
{
	if (run->sums && run->summed != run->staged)
		run->crc = stp_host_crc32c(run->crc, run->peer->peers->staging + run->summed,
					   run->staged - run->summed);
	run->summed = run->staged;
}

static u8 *begin_datagram(struct run *run)
{
	u8 *data;

	run->crc = ~0U;
	run->summed = run->staged;
	data = stage(run, stp_stream_header_size(&run->header));
	stp_stream_header_build(&run->header, data);
	return data;
}

static void end_datagram(struct run *run)
{
	sum_staged(run);
	stp_put_be(stage(run, STP_STREAM_CRC_SIZE), STP_STREAM_CRC_SIZE, run->sums ? ~run->crc : 0);
	run->count++;
}

/* A repair is always copied, so that bytes which keep changing cannot spoil its CRC again. */
static int add_span(struct run *run, const struct stp_span *span, bool is_repair)
{
	/* Whatever is copied after the last gathered span joins into one more. */
	if (is_repair || span->length < LEAST_GATHERED || run->num_spans + 2 > STP_RUN_SPANS)
		return stp_host_read(span, stage(run, span->length));
	sum_staged(run);
	run->peer->peers->gathered[run->num_spans++] = *span;
	run->length += span->length;
	return run->sums ? stp_host_crc32c_span(&run->crc, span) : 0;
}

static void abandon_extent(struct stp_peer_tx *tx, struct stp_extent *extent)
{
	stp_tx_stream_void(&tx->stream, extent);
	tx->copy_only = COPY_ONLY_BYTES;
}

/* A request that was sent twice may complete by its first copy, and its memory be used again. */
static bool is_acknowledged(const struct stp_extent *extent)
{
	return extent->is_request && stp_before(extent->psn, extent->qp->requester.oldest_psn);
}

static bool add_payload(struct run *run, u64 offset, u32 length, bool is_repair)
{
	struct stp_peer_tx *tx = &run->peer->tx;

	while (length) {
		struct stp_extent *extent = stp_tx_stream_find(&tx->stream, offset);
		struct stp_span span = extent->span;

		span.address += offset - extent->start;
		span.length = stp_min(length, stp_extent_end(extent) - offset);
		if (unlikely(is_acknowledged(extent) || add_span(run, &span, is_repair))) {
			abandon_extent(tx, extent);
			return false;
		}
		offset += span.length;
		length -= span.length;
	}
	return true;
}

/* Whatever the host fails to send is lost, and is found to be so like any other loss. */
static void send_run(struct run *run, u32 segment_size, bool has_report)
{
	struct stp_peer *peer = run->peer;
	struct stp_route route = peer->route;
	struct stp_counters *outer =
		stp_count_into(peer->engine, stp_run_tally(peer->engine, peer->latest_qpn));

	route.ends.traffic_class = (route.ends.traffic_class & ~STP_ECN_MASK) | STP_ECN_CAPABLE;
	if (likely(!stp_engine_link_is_down(peer->engine)))
		route.link->ops->send_run(&route, peer->peers->gathered, run->num_spans,
					  run->length, stp_min(segment_size, run->length));
	stp_count_into(peer->engine, outer);
	if (has_report)
		stp_peer_note_reported(peer);
}

static void record(struct stp_peer *peer, const struct run *run, u64 offset, u32 length, u32 stride)
{
	struct stp_peer_tx *tx = &peer->tx;

	stp_flight_record(&tx->flight, &(struct stp_burst){ offset, peer->engine->now, length, 0,
							    tx->next_number, run->count, stride });
	tx->next_number += run->count;
	tx->is_requesting = run->header.flags & STP_STREAM_REQUEST_TO_SEND;
	tx->unrequested = run->header.flags & STP_STREAM_ACK_REQUEST
				  ? 0
				  : tx->unrequested + length + STP_BURST_CHARGE;
	tx->sent_at = peer->engine->now;
	stp_congestion_pace(&tx->congestion, run->length, peer->engine->now);
}

static u32 send_void(struct stp_peer *peer, u64 offset, u32 length, u8 flags)
{
	struct run run;

	begin_run(&run, peer, flags | STP_STREAM_VOID | STP_STREAM_ACK_REQUEST, offset);
	run.header.word = length;
	begin_datagram(&run);
	end_datagram(&run);
	send_run(&run, run.length, false);
	record(peer, &run, offset, length, 0);
	return length;
}

/* The receiver may trust such headers, and so land the payload, before it has the datagram. */
static void vouch_for_headers(struct run *run, u8 *data, const struct stp_extent *headers)
{
	u32 size = stp_stream_header_size(&run->header);

	stp_put_be(data + size - STP_STREAM_WORD_SIZE, STP_STREAM_WORD_SIZE,
		   stp_stream_header_crc(data, size, (const u8 *)(uintptr_t)headers->span.address,
					 headers->span.length));
}

static u64 end_before_void(const struct stp_extent *extent, u64 end)
{
	for (; extent && extent->start < end; extent = extent->next)
		if (unlikely(extent->is_void))
			return extent->start;
	return end;
}

static bool wants_report(const struct stp_peer_tx *tx, u32 length, u8 flags)
{
	bool has_more = flags & STP_STREAM_REQUEST_TO_SEND;

	return (has_more && !tx->is_requesting) ||
	       tx->unrequested + length >=
		       stp_min(tx->congestion.window, tx->credit) / (has_more ? 8 : 4);
}

/* Sends bytes from `offset` on, and returns how many. After zero, an extent has become void. */
static u32 send_burst(struct stp_peer *peer, u64 offset, u64 end, u8 flags)
{
	struct stp_peer_tx *tx = &peer->tx;
	const struct stp_extent *first = stp_tx_stream_find(&tx->stream, offset);
	bool is_repair = offset < tx->sent, has_report;
	u32 size = tx->mtu.size, done = 0, length;
	struct run run;

	if (unlikely(first->is_void))
		return send_void(peer, offset, stp_min(end, stp_extent_end(first)) - offset, flags);
	length = end_before_void(first, stp_min(end, offset + stp_peer_burst_size(peer))) - offset;
	begin_run(&run, peer, flags, offset);
	add_report_if_short(&run);
	has_report = run.header.flags & STP_STREAM_CLEAR_TO_SEND;
	if (first->leads_reference && first->start == offset && length > size)
		run.header.flags |= STP_STREAM_CHECKED;
	while (done < length) {
		u32 room = size - stp_stream_header_size(&run.header) - STP_STREAM_CRC_SIZE;
		u32 part = stp_min(room, length - done);
		u8 *data;

		if (done + part == length && (is_repair || wants_report(tx, length, flags)))
			run.header.flags |= STP_STREAM_ACK_REQUEST;
		data = begin_datagram(&run);
		if (run.header.flags & STP_STREAM_CHECKED)
			vouch_for_headers(&run, data, first);
		if (!add_payload(&run, offset + done, part, is_repair))
			return 0;
		end_datagram(&run);
		done += part;
		run.header.flags &= ~(STP_STREAM_CLEAR_TO_SEND | STP_STREAM_CHECKED);
		run.header.number++;
		run.header.offset += part;
	}
	send_run(&run, size, has_report);
	record(peer, &run, offset, length, size - STP_STREAM_OVERHEAD);
	return length;
}

static bool may_record(struct stp_peer *peer)
{
	if (likely(stp_flight_prepare(&peer->tx.flight)))
		return true;
	peer->tx.wake_at = peer->engine->now + STP_RETRY_DELAY;
	stp_peer_wake_at(peer, peer->tx.wake_at);
	return false;
}

static void send_repairs(struct stp_peer *peer, u8 flags)
{
	struct stp_peer_tx *tx = &peer->tx;
	struct stp_ranges *lost = &tx->flight.lost;

	while (lost->count && tx->flight.bytes < tx->congestion.window && may_record(peer)) {
		struct stp_range range = lost->range[0];
		u64 most = stp_max(tx->congestion.window - tx->flight.bytes, tx->mtu.size);
		u32 length = send_burst(peer, range.start, stp_min(range.end, range.start + most),
					flags);

		stp_ranges_remove_below(lost, range.start + length);
		tx->repaired_bytes += length;
		stp_count(peer->engine, STP_CTR_REPAIRED_BYTES, length);
	}
	if (!lost->count)
		stp_link_wake(peer->engine, &peer->link);
}

/* Zeros would pass where data does not: a link may compress them, or reorder them unnoticed. */
static void add_filler(struct run *run, u32 length)
{
	u8 *filler = stage(run, length);
	u32 state = run->header.number;

	for (u32 i = 0; i < length; i++) {
		state = state * 1664525 + 1013904223;
		filler[i] = state >> 24;
	}
}

/* It takes a number, and holds no byte of the stream. */
static void send_probe(struct stp_peer *peer, u8 flags, u32 padded_size)
{
	struct stp_peer_tx *tx = &peer->tx;
	struct run run;

	begin_run(&run, peer, flags | (padded_size ? STP_STREAM_PADDED : STP_STREAM_ACK_REQUEST),
		  tx->sent);
	if (!padded_size)
		add_report_if_short(&run);
	begin_datagram(&run);
	if (padded_size)
		add_filler(&run, padded_size - STP_STREAM_OVERHEAD);
	end_datagram(&run);
	send_run(&run, run.length, run.header.flags & STP_STREAM_CLEAR_TO_SEND);
	tx->probe_number = tx->next_number++;
	tx->probed_at = peer->engine->now;
	tx->probe_owed = padded_size;
	tx->is_requesting = flags & STP_STREAM_REQUEST_TO_SEND;
	tx->unrequested = 0;
}

static void send_report(struct stp_peer *peer)
{
	u32 room = peer->tx.mtu.size - STP_STREAM_OVERHEAD - STP_REPORT_SIZE;
	struct run run;

	begin_run(&run, peer, 0, peer->tx.sent);
	add_report(&run, room / STP_RANGE_SIZE);
	begin_datagram(&run);
	end_datagram(&run);
	send_run(&run, run.length, true);
}

void stp_peer_transmit(struct stp_peer *peer, bool has_more)
{
	struct stp_peer_tx *tx = &peer->tx;
	u8 flags = has_more ? STP_STREAM_REQUEST_TO_SEND : 0;
	u32 first_number = tx->next_number, padded_size;
	/* No grant covers a padded probe, so it is only for a stream that has use for its result.
	 */
	bool is_filling = tx->stream.end - tx->sent > tx->mtu.size && tx->sent >= STP_BURST_BYTES;

	if (unlikely(tx->flight.lost.count))
		send_repairs(peer, flags);
	while (tx->sent < tx->stream.end && may_record(peer))
		tx->sent += send_burst(peer, tx->sent, tx->stream.end, flags);
	tx->stream.is_sealed = true;
	padded_size =
		is_filling ? stp_path_mtu_probe(&tx->mtu, tx->next_number, peer->engine->now) : 0;
	if (unlikely(padded_size))
		send_probe(peer, flags, padded_size);
	tx->probe_owed |= tx->lacks_credit && has_more && !tx->is_requesting;
	tx->lacks_credit = false;
	if (unlikely(tx->probe_owed)) {
		send_probe(peer, flags, 0);
		stp_count(peer->engine, STP_CTR_PROBES, 1);
	}
	if (peer->rx.report_owed)
		send_report(peer);
	if (tx->next_number != first_number) {
		tx->probe_at = STP_NEVER;
		stp_peer_await_report(peer);
	}
}
