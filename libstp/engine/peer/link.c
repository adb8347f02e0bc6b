// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A peer as the link of its QPs: what it lets them send, and what becomes of their packets. */
#include "libstp/engine/verbs/qp.h"
#include "peer.h"

/* For a packet of any path MTU. */
#define LEAST_ROOM (4096 + STP_PACKET_OVERHEAD)

/* After a pause this long, the receiver may have shared our credit out to others. */
#define PAUSE (64 * STP_MSEC)

/* A device that has never answered may have been out of reach, or be upgraded. */
#define CALL_PERIOD (60 * STP_SEC)

/* How far acknowledgements may take the stream past its window. */
#define MOST_OVERDRAWN (256 * 1024)

static struct stp_peer *peer_of(struct stp_link *link)
{
	return stp_container_of(link, struct stp_peer, link);
}

static struct stp_room socket_room(struct stp_peer *peer)
{
	return peer->route.link->ops->room(peer->route.link);
}

static struct stp_room plain_room(struct stp_link *link)
{
	struct stp_peer *peer = peer_of(link);
	struct stp_room room = socket_room(peer);

	link->drained_at = peer->route.link->drained_at;
	link->is_polled = room.bytes < STP_BURST_BYTES;
	if (unlikely(stp_handshake_holds_back(peer))) {
		room.bytes = 0;
		link->drained_at = peer->engine->now;
	}
	link->patience = stp_peer_pause(peer);
	link->excused_until = peer->created_at + stp_peer_grace(peer);
	/* One that has agreed before will do so again. */
	if (unlikely(peer->handshake.has_ever_agreed ||
		     peer->engine->now - peer->handshake.began_at > CALL_PERIOD))
		stp_handshake_start(peer);
	return room;
}

static u32 plain_send(const struct stp_route *route, const struct stp_qp *qp,
		      const struct stp_packet *packets, u32 count)
{
	struct stp_peer *peer = peer_of(route->link);
	struct stp_route direct = peer->route;

	direct.ends = route->ends;
	if (qp->type == STP_QP_RC && !(direct.ends.traffic_class & STP_ECN_MASK))
		direct.ends.traffic_class |= STP_ECN_CAPABLE;
	if (qp->type != STP_QP_RC && peer->handshake.hello_at != STP_NEVER &&
	    !peer->handshake.has_ever_agreed)
		peer->handshake.unreliable_bytes +=
			stp_payload_bytes(packets, count) + (u64)count * STP_BURST_CHARGE;
	stp_peer_summarise(peer);
	return direct.link->ops->send(&direct, qp, packets, count);
}

static void plain_insist(struct stp_link *link)
{
	stp_handshake_start(peer_of(link));
}

const struct stp_link_ops *stp_plain_link_ops(const struct stp_peers *peers)
{
	static const struct stp_link_ops for_now = { .room = plain_room,
						     .send = plain_send,
						     .insist = plain_insist };
	static const struct stp_link_ops for_good = { .room = plain_room, .send = plain_send };

	return peers->config.scheduled ? &for_now : &for_good;
}

void stp_peer_send_plain(struct stp_peer *peer, const struct stp_packet *packet)
{
	if (socket_room(peer).packets && !stp_engine_link_is_down(peer->engine))
		peer->route.link->ops->send(&peer->route, NULL, packet, 1);
}

static u32 retry_at(struct stp_peer *peer, u64 time)
{
	peer->tx.wake_at = time;
	stp_peer_wake_at(peer, time);
	return 0;
}

static u32 await_credit(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;

	if (!tx->is_requesting) {
		tx->lacks_credit = true;
		stp_link_want_flush(peer->engine, &peer->link);
	}
	stp_peer_await_report(peer);
	return 0;
}

static void note_pause(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;

	if (likely(peer->engine->now - tx->sent_at < PAUSE + 2 * tx->congestion.smoothed_rtt) ||
	    tx->stream.oldest || tx->is_requesting)
		return;
	tx->limit = tx->stream.end + tx->idle_credit;
	tx->credit = tx->idle_credit;
	stp_congestion_restart(&tx->congestion);
}

/*
 * The stream takes only what may leave at once, so nothing queues in it and the QPs' turns decide
 * the order. Offloaded sends are cheap only when large, so a burst that a window would cut short
 * waits for more, unless little is in flight to bring it.
 */
static u32 admit(struct stp_peer *peer, u32 wanted)
{
	struct stp_peer_tx *tx = &peer->tx;
	u64 unsent = tx->stream.end - tx->sent;
	u64 window = stp_excess(tx->congestion.window, tx->flight.bytes + unsent);
	u64 credit =
		stp_excess(tx->limit, tx->stream.end + (u64)tx->flight.count * STP_BURST_CHARGE);
	u64 enough = unsent ? 1 : stp_min(wanted, tx->flight.bytes / 2 + 1);

	tx->congestion.is_limited |= window < wanted && window <= credit;
	if (credit < enough)
		return await_credit(peer);
	if (window < enough || tx->flight.lost.count)
		return 0;
	if (!unsent && tx->congestion.next_departure > peer->engine->now)
		return retry_at(peer, tx->congestion.next_departure);
	if (unlikely(socket_room(peer).bytes < stp_min(unsent + wanted, STP_BURST_BYTES / 2) ||
		     !stp_flight_prepare(&tx->flight)))
		return retry_at(peer, peer->engine->now + STP_RETRY_DELAY);
	return stp_min(wanted, stp_min(stp_max(window, LEAST_ROOM), credit));
}

static u32 stream_bytes(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;
	u32 burst =
		stp_max(stp_min(stp_peer_burst_size(peer), stp_congestion_quantum(&tx->congestion)),
			LEAST_ROOM);

	note_pause(peer);
	if (tx->stream.end - tx->sent + LEAST_ROOM > burst)
		stp_peer_transmit(peer, true);
	if (tx->stream.end - tx->sent + LEAST_ROOM > burst)
		return retry_at(peer, peer->engine->now + STP_RETRY_DELAY);
	return admit(peer, burst - (tx->stream.end - tx->sent));
}

static bool is_overdrawn(const struct stp_peer_tx *tx)
{
	return tx->flight.bytes + (tx->stream.end - tx->sent) >
	       (u64)tx->congestion.window + MOST_OVERDRAWN;
}

/* An acknowledgement needs no window, as it only answers what the other end was let send. */
static struct stp_room stream_room(struct stp_link *link)
{
	struct stp_peer *peer = peer_of(link);
	u32 bytes = peer->state == STP_PEER_AGREED ? stream_bytes(peer) : 0;

	link->is_polled = !stp_tx_spares_reserve(&peer->peers->spares);
	if (unlikely(link->is_polled || is_overdrawn(&peer->tx)))
		return (struct stp_room){};
	link->max_reference = peer->tx.copy_only ? 0 : STP_BURST_BYTES;
	/* The wait for a connection counts only from when something first needs it. */
	if (bytes || !peer->tx.has_been_asked)
		link->drained_at = peer->engine->now;
	peer->tx.has_been_asked = true;
	return (struct stp_room){ STP_TX_PACKETS, bytes, STP_TX_PACKETS, bytes != 0 };
}

static u32 stream_send(const struct stp_route *route, const struct stp_qp *qp,
		       const struct stp_packet *packets, u32 count)
{
	struct stp_peer *peer = peer_of(route->link);
	struct stp_peer_tx *tx = &peer->tx;
	u64 start = tx->stream.end;
	u32 sent = 0;

	while (sent < count && !stp_tx_stream_add(&tx->stream, qp, &packets[sent], &route->ends))
		sent++;
	if (qp)
		peer->latest_qpn = qp->qpn;
	tx->copy_only = stp_excess(tx->copy_only, tx->stream.end - start);
	if (tx->stream.references && !stp_list_linked(&peer->referring_node))
		stp_list_append(&peer->peers->referring, &peer->referring_node);
	stp_link_want_flush(peer->engine, &peer->link);
	return sent;
}

static void stream_flush(struct stp_link *link)
{
	struct stp_peer *peer = peer_of(link);

	if (peer->state == STP_PEER_AGREED)
		stp_peer_transmit(peer, stp_link_has_backlog(link));
}

/* A stream that is owed no report would never find out, so a QP that waits for a Pong arms a probe.
 */
static bool stream_is_silent(struct stp_link *link)
{
	struct stp_peer *peer = peer_of(link);

	if (peer->state == STP_PEER_AGREED && link->pings.answered != link->pings.sent)
		stp_peer_await_report(peer);
	return stp_peer_is_silent(peer);
}

const struct stp_link_ops stp_stream_link_ops = {
	.room = stream_room,
	.send = stream_send,
	.flush = stream_flush,
	.is_silent = stream_is_silent,
};
