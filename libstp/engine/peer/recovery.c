// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a sender learns from reports, and does about silence. */
#include "libstp/engine/transport/liveness.h"
#include "peer.h"

#define FIRST_PROBE_DELAY    (4 * STP_MSEC)
#define LEAST_PROBE_SLACK    (250 * STP_USEC)
#define MAX_PROBE_DELAY	     (24 * STP_MSEC) /* well inside the least timeout of a QP */
#define MAX_REORDER_DISTANCE 256

/* Silence is counted in queries, so that a stall of our own is none. */
#define QUERY_DELAY	       (12 * STP_MSEC)
#define QUERIES_BEFORE_SILENT  3
#define QUERIES_BEFORE_LEAVING 24
#define MOST_EXCUSED_QUERIES   32
#define MAX_QUERY_BACKOFF      3
#define MAX_ALIVE_BACKOFF      5

#define LOSSES_BEFORE_SHRINKING 3
#define LOSSES_BEFORE_SILENT	12

static bool is_awaiting(const struct stp_peer_tx *tx)
{
	return tx->highest_number + 1 != tx->next_number || tx->arrived != tx->sent ||
	       tx->flight.count;
}

/* How long the report of a datagram may take. */
static u64 longest_round_trip(const struct stp_congestion *c)
{
	return c->smoothed_rtt ? c->smoothed_rtt + stp_max(4 * c->rtt_variation, LEAST_PROBE_SLACK)
			       : FIRST_PROBE_DELAY;
}

static u64 probe_delay(const struct stp_peer_tx *tx)
{
	u64 delay = longest_round_trip(&tx->congestion);
	u64 most = MAX_PROBE_DELAY << stp_min(tx->answered_queries, MAX_ALIVE_BACKOFF);

	if (tx->unrequested)
		delay += 2 * STP_REPORT_DELAY;
	/* Many may be waiting for their turn, and their probes would crowd out the one that has it.
	 */
	if (!is_awaiting(tx))
		return stp_max(delay, MAX_PROBE_DELAY << stp_min(tx->probes, 2));
	return stp_min(delay << tx->probes, stp_max(delay, most));
}

static void query_after(struct stp_peer *peer, u64 delay)
{
	/* Once its QPs spend retries, it must have its chances before they run out. */
	if (!stp_peer_is_silent(peer))
		delay += stp_peer_grace(peer) / (QUERIES_BEFORE_SILENT + 1);
	peer->tx.query_at = peer->engine->now + delay;
	stp_peer_wake_at(peer, peer->tx.query_at);
}

void stp_peer_await_report(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;
	u64 now = peer->engine->now;

	if (tx->probe_at == STP_NEVER)
		tx->probe_at =
			now + stp_max(probe_delay(tx), peer->is_overdue ? stp_peer_pause(peer) : 0);
	if (tx->query_at == STP_NEVER && is_awaiting(tx))
		query_after(peer, QUERY_DELAY + 2 * tx->congestion.smoothed_rtt);
	stp_peer_wake_at(peer, stp_min(tx->probe_at, tx->query_at));
}

bool stp_peer_is_silent(const struct stp_peer *peer)
{
	if (peer->state != STP_PEER_AGREED)
		return peer->handshake.hellos > QUERIES_BEFORE_SILENT + 1 &&
		       !stp_handshake_is_in_grace(peer);
	return peer->tx.unanswered_queries > QUERIES_BEFORE_SILENT ||
	       peer->tx.front_losses > LOSSES_BEFORE_SILENT;
}

void stp_peer_take_absent(struct stp_peer *peer)
{
	if (!peer->link.is_gone) {
		peer->link.is_gone = true;
		stp_liveness_lose_link(peer->engine, &peer->link);
	}
	if (stp_peer_is_silent(peer))
		return;
	peer->tx.unanswered_queries = QUERIES_BEFORE_SILENT + 1;
	query_after(peer, QUERY_DELAY);
}

void stp_peer_take_alive(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;

	if (!tx->unanswered_queries)
		return;
	tx->unanswered_queries = 0;
	tx->excused_queries = 0;
	tx->answered_queries = stp_min(tx->answered_queries + 1, MAX_ALIVE_BACKOFF);
	query_after(peer, QUERY_DELAY << stp_min(tx->answered_queries, 2));
}

/* A query that is long overdue shows that this end has been stopped. */
static void note_stall(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;

	if (unlikely(tx->answered_queries ||
		     stp_excess(peer->engine->now, tx->query_at) > QUERY_DELAY))
		tx->flight.stalled_at = peer->engine->now;
}

/* The latest Query shows nothing if we may have dropped the peer's answer ourselves. */
static bool is_excused(const struct stp_peer *peer)
{
	const struct stp_peer_tx *tx = &peer->tx;

	return tx->unanswered_queries && tx->excused_queries < MOST_EXCUSED_QUERIES &&
	       peer->peers->overflowed_at >= tx->queried_at;
}

static void query(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;
	u32 backoff =
		stp_min(tx->unanswered_queries / (QUERIES_BEFORE_SILENT + 1), MAX_QUERY_BACKOFF);

	if (is_excused(peer))
		tx->excused_queries++;
	else
		tx->unanswered_queries++;
	tx->queried_at = peer->engine->now;
	note_stall(peer);
	stp_peer_set_overdue(peer, !stp_peer_is_silent(peer));
	query_after(peer, (QUERY_DELAY << backoff) + tx->congestion.smoothed_rtt);
	stp_handshake_query(peer);
	/* Its host does not speak for a process that has read everything, so ask that too. */
	if (tx->unanswered_queries > 1)
		tx->probe_at = peer->engine->now;
	if (tx->unanswered_queries == QUERIES_BEFORE_SILENT)
		stp_congestion_restart(&tx->congestion);
}

void stp_peer_tx_expire(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;

	if (stp_peer_is_due(peer, tx->query_at))
		query(peer);
	if (tx->unanswered_queries > QUERIES_BEFORE_LEAVING ||
	    tx->front_losses > 4 * LOSSES_BEFORE_SILENT) {
		stp_handshake_restart(peer, STP_PEER_PLAIN);
		return;
	}
	if (stp_peer_is_due(peer, tx->probe_at)) {
		tx->probe_at = STP_NEVER;
		tx->probe_owed = is_awaiting(tx) || stp_link_has_backlog(&peer->link) ||
				 peer->link.pings.answered != peer->link.pings.sent;
		tx->probes = stp_min(tx->probes + tx->probe_owed, 16);
		stp_peer_set_overdue(peer, tx->probe_owed && !stp_peer_is_silent(peer));
		tx->wake_at = peer->engine->now;
	}
	if (stp_peer_is_due(peer, tx->wake_at)) {
		tx->wake_at = STP_NEVER;
		stp_link_wake(peer->engine, &peer->link);
		stp_link_want_flush(peer->engine, &peer->link);
	}
}

static bool read_verdicts(const struct stp_peer *peer, const struct stp_stream_report *report,
			  u64 arrived, struct stp_verdicts *verdicts)
{
	const struct stp_peer_tx *tx = &peer->tx;
	struct stp_range *range = peer->peers->ranges;
	u32 count = 1 + report->num_ranges;

	if (count > STP_MAX_RANGES)
		return false;
	range[0] = (struct stp_range){ 0, arrived };
	for (u32 i = 1; i < count; i++) {
		const u8 *field = report->ranges + (size_t)(i - 1) * STP_RANGE_SIZE;

		range[i].start = arrived + stp_get_be(field, 4);
		range[i].end = arrived + stp_get_be(field + 4, 4);
		if (range[i].start <= range[i - 1].end || range[i].end <= range[i].start)
			return false;
	}
	verdicts->received.range = range;
	verdicts->received.count = count;
	verdicts->highest_number = stp_psn_expand(report->highest_number, tx->next_number);
	/* A steady trickle puts off the probe for ever, so age must prove a loss too. */
	verdicts->late_before =
		verdicts->highest_number == tx->probe_number
			? STP_NEVER
			: stp_excess(peer->engine->now, 2 * longest_round_trip(&tx->congestion));
	return range[count - 1].end <= tx->sent &&
	       stp_before(verdicts->highest_number, tx->next_number);
}

static void note_answer(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;

	note_stall(peer);
	/* One that waits for a grant goes on asking. */
	if (unlikely(peer->is_overdue))
		stp_peer_set_overdue(peer, tx->probes && stp_link_has_backlog(&peer->link));
	tx->unanswered_queries = 0;
	tx->excused_queries = 0;
	tx->answered_queries = 0;
	tx->query_at = STP_NEVER;
	tx->probe_at = STP_NEVER;
	peer->link.drained_at = peer->engine->now;
}

static void advance(struct stp_peer *peer, u64 arrived)
{
	struct stp_peer_tx *tx = &peer->tx;

	tx->arrived = arrived;
	tx->probes = 0;
	tx->front_losses = 0;
	stp_tx_stream_release(&tx->stream, arrived);
	if (unlikely(tx->flight.lost.count))
		stp_ranges_remove_below(&tx->flight.lost, arrived);
	note_answer(peer);
}

static bool has_lost_front(const struct stp_peer_tx *tx)
{
	return tx->flight.lost.count && tx->flight.lost.range[0].start == tx->arrived;
}

static void judge(struct stp_peer *peer, const struct stp_verdicts *verdicts)
{
	struct stp_peer_tx *tx = &peer->tx;
	bool had_lost_front = has_lost_front(tx);

	stp_flight_judge(&tx->flight, verdicts, &tx->congestion);
	/* An earlier report was wrong to say that the first missing byte had come. */
	if (unlikely(!tx->flight.count && tx->arrived != tx->sent && !has_lost_front(tx))) {
		u64 end = tx->flight.lost.count ? tx->flight.lost.range[0].start : tx->sent;

		stp_ranges_add(&tx->flight.lost, (struct stp_range){ tx->arrived, end });
	}
	if (likely(had_lost_front || !has_lost_front(tx)))
		return;
	/* Reports pass and these bytes do not, as where the path has become narrower. */
	if (++tx->front_losses % LOSSES_BEFORE_SHRINKING == 0 && stp_path_mtu_shrink(&tx->mtu))
		tx->probes = 0;
}

static void take_number(struct stp_peer *peer, const struct stp_stream_report *report, u32 number)
{
	struct stp_peer_tx *tx = &peer->tx;
	struct stp_peers *peers = peer->peers;
	u64 now = peer->engine->now, sent_at;

	note_answer(peer);
	tx->highest_number = number;
	sent_at = stp_flight_sent_at(&tx->flight, number);
	if (sent_at && now - sent_at > report->delay)
		stp_congestion_sample(&tx->congestion, now - sent_at - report->delay, now);
	if (number == tx->probe_number)
		sent_at = tx->probed_at;
	if (sent_at)
		peers->answer_time += stp_min(now - sent_at, STP_SEC) / 8 - peers->answer_time / 8;
}

static void take_signals(struct stp_peer_tx *tx, const struct stp_stream_report *report)
{
	/* A repair that turns out to be a duplicate was sent for a datagram that was only late. */
	if (unlikely(report->duplicates != tx->duplicates))
		tx->flight.reorder_distance =
			stp_min(2ULL * tx->flight.reorder_distance, MAX_REORDER_DISTANCE);
	if (unlikely(report->marks != tx->marks))
		stp_congestion_mark(&tx->congestion);
	tx->duplicates = report->duplicates;
	tx->marks = report->marks;
	tx->report_serial = report->serial;
	tx->credit = report->window;
	tx->idle_credit = report->idle_window;
	tx->limit = tx->arrived + report->window;
}

static bool take_whole_report(struct stp_peer *peer, const struct stp_stream_report *report)
{
	struct stp_peer_tx *tx = &peer->tx;
	struct stp_verdicts verdicts;

	if (unlikely(!read_verdicts(peer, report, tx->arrived, &verdicts)))
		return false;
	/* Serials are short, so they only order reports that tell of the same number. */
	if (stp_before(verdicts.highest_number, tx->highest_number) ||
	    (verdicts.highest_number == tx->highest_number &&
	     (u16)(tx->report_serial - report->serial) < 0x100))
		return true;
	if (verdicts.highest_number != tx->highest_number)
		take_number(peer, report, verdicts.highest_number);
	take_signals(tx, report);
	stp_path_mtu_take_report(&tx->mtu, verdicts.highest_number, report->padded_number);
	judge(peer, &verdicts);
	tx->congestion.datagram_size = tx->mtu.size;
	if (!stp_before(verdicts.highest_number, tx->round_end)) {
		stp_congestion_end_round(&tx->congestion, peer->engine->now);
		tx->round_end = tx->next_number;
	}
	stp_peer_summarise(peer);
	stp_link_wake(peer->engine, &peer->link);
	if (unlikely(tx->flight.lost.count))
		stp_link_want_flush(peer->engine, &peer->link);
	return true;
}

bool stp_peer_take_report(struct stp_peer *peer, const struct stp_stream_header *header)
{
	struct stp_peer_tx *tx = &peer->tx;
	u64 arrived = stp_offset_expand(header->arrived, tx->arrived);
	bool has_report = header->flags & STP_STREAM_CLEAR_TO_SEND, is_sound = true;

	if ((s64)(arrived - tx->arrived) < 0 || (arrived == tx->arrived && !has_report))
		return true;
	if (unlikely(arrived > tx->sent))
		return false;
	if (arrived > tx->arrived)
		advance(peer, arrived);
	if (has_report)
		is_sound = take_whole_report(peer, &header->report);
	if (is_awaiting(tx) || peer->is_overdue)
		stp_peer_await_report(peer);
	return is_sound;
}
