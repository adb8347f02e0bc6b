// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Puts the datagrams of a peer's stream in order, and keeps what its sender has to be told. */
#include "peer.h"

/* So many later numbers let the sender take a gap for a loss. */
#define LOSS_DISTANCE 3

/* A peer that holds a grant and says nothing for this long, and two round trips, loses it. */
#define SILENCE_BEFORE_FORFEIT (50 * STP_MSEC)

/* The most that waits behind losses, and the furthest that a peer may run ahead of one. */
#define BUDGETS_HELD  4ULL
#define BUDGETS_AHEAD 2ULL
#define MOST_AHEAD    (1ULL << 30)

/* After a long message, so many runs are looked at before they are received. */
#define PREDICTIONS 8

/* Bytes that came before their turn. */
struct held {
	struct stp_list node;
	u64 offset;
	u32 length;
	bool is_void;
	u8 bytes[];
};

static u32 size_of(const struct held *held)
{
	return sizeof(*held) + (held->is_void ? 0 : held->length);
}

static void discard(struct stp_peers *peers, struct held *held)
{
	peers->held_bytes -= size_of(held);
	stp_list_remove(&held->node);
	stp_host_free(held);
}

static void owe_report(struct stp_peer *peer)
{
	peer->rx.report_owed = true;
	peer->rx.report_at = peer->engine->now;
	stp_link_want_flush(peer->engine, &peer->link);
}

static u64 forfeit_at(const struct stp_peer *peer)
{
	return peer->used_at + SILENCE_BEFORE_FORFEIT + 2 * peer->tx.congestion.smoothed_rtt;
}

static void serve_waiting(struct stp_peers *peers)
{
	struct stp_credit *credit;

	while ((credit = stp_credit_serve(&peers->credit))) {
		struct stp_peer *peer = stp_container_of(credit, struct stp_peer, rx.credit);

		stp_count(peers->engine, STP_CTR_GRANTS, 1);
		peer->used_at = peers->engine->now;
		stp_peer_wake_at(peer, forfeit_at(peer));
		owe_report(peer);
	}
}

void stp_peer_rx_reset(struct stp_peer *peer)
{
	struct stp_peer_rx *rx = &peer->rx;
	struct held *held, *next;

	stp_list_for_each_safe(held, next, &rx->held, node)
		discard(peer->peers, held);
	stp_ranges_free(&rx->early);
	stp_reader_reset(&rx->reader);
	stp_credit_release(&peer->peers->credit, &rx->credit);
	*rx = (struct stp_peer_rx){ .report_at = STP_NEVER };
	stp_list_init(&rx->held);
	stp_ranges_init(&rx->early, STP_MAX_RANGES - 1);
	stp_credit_init(&rx->credit);
	serve_waiting(peer->peers);
}

void stp_peer_rx_expire(struct stp_peer *peer)
{
	struct stp_peer_rx *rx = &peer->rx;

	if (stp_peer_is_due(peer, rx->report_at))
		owe_report(peer);
	/* What is left of the grant of one that waits may be just what those before it lack. */
	if (rx->credit.is_requesting && (rx->credit.lent || !stp_list_linked(&rx->credit.node)) &&
	    stp_peer_is_due(peer, forfeit_at(peer))) {
		stp_credit_release(&peer->peers->credit, &rx->credit);
		serve_waiting(peer->peers);
	}
}

void stp_peer_describe_rx(const struct stp_peer *peer, struct stp_stream_report *report,
			  u32 most_ranges)
{
	struct stp_peers *peers = peer->peers;
	const struct stp_peer_rx *rx = &peer->rx;
	u64 window = stp_credit_limit(&peers->credit, &rx->credit) - rx->arrived;

	*report = (struct stp_stream_report){
		.highest_number = rx->highest_number,
		.window =
			stp_min(window, stp_min(BUDGETS_AHEAD * peers->credit.budget, MOST_AHEAD)),
		.idle_window = stp_credit_after_pause(&peers->credit, peers->count),
		.delay = peer->engine->now - rx->highest_at,
		.serial = rx->serial + 1,
		.marks = rx->marks,
		.padded_number = rx->padded_number,
		.duplicates = rx->duplicates,
		.num_ranges = stp_min(rx->early.count, most_ranges),
		.ranges = peers->range_fields,
	};
	for (size_t i = 0; i < report->num_ranges; i++) {
		u8 *field = peers->range_fields + i * STP_RANGE_SIZE;

		stp_put_be(field, 4, rx->early.range[i].start - rx->arrived);
		stp_put_be(field + 4, 4, rx->early.range[i].end - rx->arrived);
	}
}

void stp_peer_note_reported(struct stp_peer *peer)
{
	peer->rx.serial++;
	peer->rx.report_owed = false;
	peer->rx.report_at = STP_NEVER;
}

static void insert(struct stp_list *list, struct held *held)
{
	struct stp_list *later = list;

	if (!stp_list_empty(list) &&
	    stp_container_of(list->prev, struct held, node)->offset > held->offset)
		for (later = list->next;
		     stp_container_of(later, struct held, node)->offset <= held->offset;)
			later = later->next;
	stp_list_append(later, &held->node);
}

/* What cannot be held is as good as lost. `bytes` is NULL for a void. */
static void hold(struct stp_peer *peer, struct stp_range range, const u8 *bytes)
{
	struct stp_peers *peers = peer->peers;
	struct stp_peer_rx *rx = &peer->rx;
	u32 length = range.end - range.start;
	struct held *held = NULL;

	if (peers->held_bytes < stp_min(BUDGETS_HELD * peers->credit.budget, 2 * MOST_AHEAD) &&
	    stp_ranges_prepare(&rx->early, range))
		held = stp_host_alloc(sizeof(*held) + (bytes ? length : 0));
	if (!held) {
		stp_count(peer->engine, STP_CTR_RX_UNEXPECTED, 1);
		return;
	}
	*held = (struct held){ .offset = range.start, .length = length, .is_void = !bytes };
	if (bytes)
		stp_memcpy(held->bytes, bytes, length);
	peers->held_bytes += size_of(held);
	stp_count(peer->engine, STP_CTR_EARLY_BYTES, length);
	stp_ranges_add(&rx->early, range);
	insert(&rx->held, held);
}

/* The range may begin in bytes that have been read. */
static bool read_range(struct stp_peer *peer, struct stp_range range, const u8 *bytes)
{
	u64 from = peer->rx.arrived;

	if (range.end <= from)
		return true;
	peer->rx.arrived = range.end;
	return bytes ? stp_reader_take(peer, bytes + (from - range.start), range.end - from)
		     : stp_reader_take_void(peer, range.end - from);
}

static bool read_held(struct stp_peer *peer)
{
	struct stp_peer_rx *rx = &peer->rx;
	bool is_sound = true, was_unstaged = peer->peers->is_unstaged;
	struct held *held, *next;

	peer->peers->is_unstaged = false;
	stp_list_for_each_safe(held, next, &rx->held, node) {
		if (held->offset > rx->arrived || !is_sound)
			break;
		is_sound = read_range(
			peer, (struct stp_range){ held->offset, held->offset + held->length },
			held->is_void ? NULL : held->bytes);
		stp_peers_deliver(peer->peers);
		discard(peer->peers, held);
	}
	peer->peers->is_unstaged = was_unstaged;
	stp_ranges_remove_below(&rx->early, rx->arrived);
	return is_sound;
}

static bool take_bytes(struct stp_peer *peer, struct stp_range range, const u8 *bytes)
{
	struct stp_peer_rx *rx = &peer->rx;

	if (unlikely(range.end <= rx->arrived ||
		     (rx->early.count && stp_ranges_cover(&rx->early, range)))) {
		rx->duplicates++;
		stp_count(peer->engine, STP_CTR_DUPLICATE_DATA, 1);
		return true;
	}
	if (unlikely(range.start > rx->arrived)) {
		hold(peer, range, bytes);
		return true;
	}
	return read_range(peer, range, bytes) && (likely(!rx->early.count) || read_held(peer));
}

static bool take_predicted(struct stp_peer *peer, const u8 *data, u32 start, u32 end, u32 index)
{
	const struct stp_prediction *prediction = &peer->peers->prediction;
	u32 at = prediction->parts[index].at, length = prediction->parts[index].length;

	peer->rx.arrived += end - start;
	if (at > start && !stp_reader_take(peer, data + start, at - start))
		return false;
	stp_reader_take_placed(peer, length);
	return at + length == end || stp_reader_take(peer, data + at + length, end - at - length);
}

/* A report says nothing of a gap until the sender can take it for a loss. */
static void note_number(struct stp_peer *peer, u32 number)
{
	struct stp_peer_rx *rx = &peer->rx;
	bool follows_gap = number != rx->highest_number + 1;

	if (unlikely(rx->has_unreported_gap) &&
	    (follows_gap || !stp_before(number, rx->gap_number))) {
		rx->has_unreported_gap = false;
		owe_report(peer);
	}
	if (unlikely(follows_gap)) {
		rx->has_unreported_gap = true;
		rx->gap_number = number + LOSS_DISTANCE;
	}
	rx->highest_number = number;
	rx->highest_at = peer->engine->now;
}

static void note_datagram(struct stp_peer *peer, const struct stp_stream_header *header, u64 end)
{
	struct stp_peers *peers = peer->peers;
	struct stp_peer_rx *rx = &peer->rx;
	u32 number = stp_psn_expand(header->number, rx->highest_number);
	bool is_requesting = rx->credit.is_requesting;

	if (likely(stp_before(rx->highest_number, number))) {
		note_number(peer, number);
		is_requesting = header->flags & STP_STREAM_REQUEST_TO_SEND;
	}
	if (stp_credit_update(&peers->credit, &rx->credit, stp_max(rx->credit.received, end),
			      is_requesting, peer->engine->now)) {
		stp_count(peer->engine, STP_CTR_GRANTS, 1);
		stp_peer_wake_at(peer, forfeit_at(peer));
	}
	if (unlikely(!stp_list_empty(&peers->credit.waiting)))
		serve_waiting(peers);
	if (unlikely(header->flags & STP_STREAM_PADDED))
		rx->padded_number = number;
	if (header->flags & STP_STREAM_ACK_REQUEST) {
		owe_report(peer);
	} else if (rx->report_at == STP_NEVER) {
		rx->report_at = peer->engine->now + STP_REPORT_DELAY;
		stp_peer_wake_at(peer, rx->report_at);
	}
}

static bool has_right_crc(const u8 *data, u32 size)
{
	size -= STP_STREAM_CRC_SIZE;
	return ~stp_host_crc32c(~0U, data, size) == stp_get_be(data + size, STP_STREAM_CRC_SIZE);
}

/* With no connection we cannot know whether it should have a CRC, but one that it has must fit. */
static bool is_intact(const struct stp_peer *peer, const u8 *data, u32 size)
{
	if (peer && peer->handshake.peer_cookie && peer->handshake.has_crc)
		return has_right_crc(data, size);
	return !stp_get_be(data + size - STP_STREAM_CRC_SIZE, STP_STREAM_CRC_SIZE) ||
	       has_right_crc(data, size);
}

static void take_stream(struct stp_peer *peer, const struct stp_run *run, u32 index,
			const struct stp_stream_header *header)
{
	struct stp_peers *peers = peer->peers;
	const u8 *data = run->data + (size_t)index * run->segment_size;
	u32 start = stp_stream_header_size(header);
	u32 end = stp_run_segment_length(run, index) - STP_STREAM_CRC_SIZE;
	bool is_void = header->flags & STP_STREAM_VOID, is_sound = true;
	u32 length = is_void ? header->word : header->flags & STP_STREAM_PADDED ? 0 : end - start;
	u64 offset = stp_offset_expand(header->offset, peer->rx.arrived);

	/* A report alone takes no number, and needs no answer. */
	if (!length && !(header->flags & (STP_STREAM_ACK_REQUEST | STP_STREAM_PADDED)))
		return;
	if (unlikely((s64)offset < 0 || length > STP_BURST_BYTES ||
		     offset + length > peer->rx.arrived + MOST_AHEAD + STP_BURST_BYTES)) {
		stp_count(peer->engine, STP_CTR_RX_UNEXPECTED, 1);
		return;
	}
	if (unlikely((run->flow.traffic_class & STP_ECN_MARKED) == STP_ECN_MARKED)) {
		peer->rx.marks++;
		stp_count(peer->engine, STP_CTR_ECN_MARKS, 1);
	}
	note_datagram(peer, header, offset + length);
	if (header->flags & STP_STREAM_CHECKED && run->length > run->segment_size)
		peers->predictions = PREDICTIONS;
	if (index < peers->prediction.count)
		is_sound = take_predicted(peer, data, start, end, index);
	else if (length)
		is_sound = take_bytes(peer, (struct stp_range){ offset, offset + length },
				      is_void ? NULL : data + start);
	if (unlikely(!is_sound)) {
		stp_count(peer->engine, STP_CTR_RX_MALFORMED, 1);
		stp_prediction_undo(peers, run, index + 1);
		stp_peers_deliver(peers);
		stp_handshake_restart(peer, STP_PEER_REJOINING);
	}
}

static void drop(struct stp_peers *peers, enum stp_counter reason)
{
	stp_count(peers->engine, reason, 1);
}

void stp_peer_take_datagram(struct stp_peers *peers, const struct stp_run *run, u32 index)
{
	const u8 *data = run->data + (size_t)index * run->segment_size;
	u32 size = stp_run_segment_length(run, index);
	struct stp_stream_header header;
	struct stp_peer_key key;
	struct stp_peer *peer;

	/* Only the first datagram was expected to have sections, so a later one's are elsewhere. */
	if (index && index < peers->prediction.count && stp_stream_has_sections(data))
		stp_prediction_undo(peers, run, index);
	if (unlikely(!stp_stream_header_parse(&header, data,
					      stp_excess(size, STP_STREAM_CRC_SIZE)))) {
		stp_prediction_undo(peers, run, index);
		drop(peers, STP_CTR_RX_MALFORMED);
		return;
	}
	key = stp_peer_key_from(&peers->origin, header.dest_block, header.source_block);
	peer = stp_peer_find(peers, &key);
	if (index < peers->prediction.count &&
	    !stp_prediction_holds(peers, run, index, peer, &header))
		stp_prediction_undo(peers, run, index);
	if (index >= peers->prediction.count && unlikely(!is_intact(peer, data, size))) {
		drop(peers, STP_CTR_RX_BAD_ICRC);
	} else if (unlikely(!peer || !stp_handshake_admit(peer, header.connection))) {
		drop(peers, STP_CTR_RX_BAD_COOKIE);
		if (!index)
			stp_handshake_refuse(peers, &key, header.connection);
	} else if (unlikely(!stp_peer_take_report(peer, &header))) {
		stp_prediction_undo(peers, run, index);
		drop(peers, STP_CTR_RX_UNEXPECTED);
	} else {
		peer->used_at = peers->engine->now;
		take_stream(peer, run, index, &header);
	}
}
