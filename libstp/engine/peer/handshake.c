// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Agreeing on a connection. Each end says Hello until it sees its own cookie come back. The first
 * Hello goes to the other's QP1, where a foreign device drops it, so such a device never sees an
 * opcode of ours. The sum of the two cookies names the connection in each datagram.
 */
#include "libstp/engine/verbs/qp.h"
#include "peer.h"

#define FIRST_HELLO_DELAY (4 * STP_MSEC)
#define MAX_HELLOS	  9

/* A stopped process is called at the pace of so many tries, which does not yet count as silence. */
#define HELLOS_WHILE_STOPPED 2

/* How long the first long messages wait for an answer, and a flood of unreliable ones. */
#define LONG_MESSAGE_HOLD (50 * STP_MSEC)
#define UNRELIABLE_HOLD	  (250 * STP_MSEC)

void stp_handshake_init(struct stp_peer *peer)
{
	struct stp_handshake *h = &peer->handshake;
	u32 old_cookie = h->cookie;

	while (h->cookie == old_cookie || !h->cookie)
		h->cookie = stp_host_random(peer->engine);
	h->peer_cookie = 0;
	h->hello_at = STP_NEVER;
}

static u32 own_max_datagram(const struct stp_peer *peer)
{
	return stp_max(stp_min(peer->route.max_datagram, STP_MAX_STREAM_DATAGRAM),
		       STP_MIN_STREAM_DATAGRAM);
}

static void send_hello(struct stp_peer *peer, u32 flags, u32 echo, bool to_qp1)
{
	const struct stp_peers *peers = peer->peers;
	const struct stp_handshake *h = &peer->handshake;
	const u8 opcode = to_qp1 ? STP_WIRE_UD | STP_OP_SEND_ONLY : STP_OP_HELLO;
	const struct stp_hello hello = {
		.flags = flags | (peers->config.data_crc ? STP_HELLO_CRC : 0),
		.source_qpn = h->source_qpn,
		.dest_qpn = h->dest_qpn,
		.cookie = h->cookie,
		.echo = echo,
		.credit = stp_credit_after_pause(&peers->credit, peers->count),
		.max_datagram = own_max_datagram(peer),
	};
	u8 mad[STP_MAD_SIZE];
	const struct stp_packet packet = {
		.traits = stp_opcodes[opcode].traits,
		.opcode = opcode,
		.dest_qpn = to_qp1 ? STP_GSI_QPN : h->dest_qpn,
		.length = to_qp1 ? STP_MAD_SIZE : STP_HELLO_SIZE,
		.bytes = mad,
		.qkey = STP_GSI_QKEY,
		.source_qpn = STP_GSI_QPN,
	};
	struct stp_peer *carrier = flags & STP_HELLO_QUERY ? stp_peer_for_qp1(peer) : peer;

	stp_hello_build(&hello, mad);
	if (carrier)
		stp_peer_send_plain(carrier, &packet);
}

static void answer(struct stp_peer *peer)
{
	send_hello(peer, peer->state == STP_PEER_AGREED ? STP_HELLO_AGREED : 0,
		   peer->handshake.peer_cookie, false);
}

static void call(struct stp_peer *peer)
{
	struct stp_handshake *h = &peer->handshake;
	u64 delay = FIRST_HELLO_DELAY << h->hellos;

	send_hello(peer, 0, h->peer_cookie, !h->peer_cookie);
	if (h->peer_cookie && h->hellos) {
		stp_handshake_query(peer);
		stp_peer_set_overdue(peer, true);
		delay = stp_max(delay, stp_peer_pause(peer));
	}
	h->hellos++;
	h->hello_at = peer->engine->now + delay;
	stp_peer_wake_at(peer, h->hello_at);
}

void stp_handshake_start(struct stp_peer *peer)
{
	struct stp_handshake *h = &peer->handshake;

	if (peer->state == STP_PEER_AGREED || h->hello_at != STP_NEVER ||
	    !peer->peers->config.scheduled || peer->key.dest_block >= STP_BLOCK_OF_QP1)
		return;
	if (!h->began_at) {
		peer->link.hold_until = peer->engine->now + LONG_MESSAGE_HOLD;
		stp_peer_wake_at(peer, peer->link.hold_until);
	}
	h->began_at = peer->engine->now;
	h->hellos = 0;
	call(peer);
}

bool stp_handshake_holds_back(struct stp_peer *peer)
{
	struct stp_handshake *h = &peer->handshake;

	if (h->hello_at == STP_NEVER ||
	    h->unreliable_bytes < peer->peers->config.receive_budget / 2)
		return false;
	if (!h->flood_held_until)
		h->flood_held_until = peer->engine->now + UNRELIABLE_HOLD;
	return !stp_peer_is_due(peer, h->flood_held_until);
}

static void enter(struct stp_peer *peer, enum stp_peer_state state)
{
	struct stp_link *link = &peer->link;

	peer->state = state;
	link->ops =
		state == STP_PEER_PLAIN ? stp_plain_link_ops(peer->peers) : &stp_stream_link_ops;
	link->max_payload = state == STP_PEER_PLAIN ? 0 : STP_BURST_BYTES;
	link->max_reference = 0;
	link->hold_until = 0;
	link->excused_until = 0;
	link->drained_at = peer->engine->now;
	stp_link_wake(peer->engine, link);
	stp_peer_summarise(peer);
}

static void agree(struct stp_peer *peer)
{
	struct stp_handshake *h = &peer->handshake;

	h->hello_at = STP_NEVER;
	h->has_ever_agreed = true;
	stp_peer_set_overdue(peer, false);
	peer->connection = h->cookie + h->peer_cookie;
	stp_path_mtu_init(&peer->tx.mtu, stp_min(h->peer_max_datagram, own_max_datagram(peer)));
	stp_peer_tx_open(peer);
	enter(peer, STP_PEER_AGREED);
	stp_link_want_flush(peer->engine, &peer->link);
	stp_count(peer->engine, STP_CTR_SCHEDULED_CONNECTIONS, 1);
}

/* A QP repairs for itself whatever is dropped here, and asks again what it had asked by a Ping. */
static void leave(struct stp_peer *peer, enum stp_peer_state state)
{
	stp_peer_tx_reset(peer, state == STP_PEER_PLAIN ? peer->tx.stream.end : peer->tx.arrived);
	stp_peer_rx_reset(peer);
	stp_handshake_init(peer);
	stp_link_forget_pings(&peer->link);
	enter(peer, state);
}

void stp_handshake_restart(struct stp_peer *peer, enum stp_peer_state meanwhile)
{
	leave(peer, meanwhile);
	if (peer->users || peer->tx.stream.oldest)
		stp_handshake_start(peer);
	else
		enter(peer, STP_PEER_PLAIN);
}

void stp_handshake_expire(struct stp_peer *peer)
{
	struct stp_handshake *h = &peer->handshake;

	if (peer->link.hold_until && stp_peer_is_due(peer, peer->link.hold_until))
		peer->link.hold_until = 0;
	stp_link_wake(peer->engine, &peer->link);
	if (!stp_peer_is_due(peer, h->hello_at))
		return;
	h->hello_at = STP_NEVER;
	stp_peer_set_overdue(peer, false);
	if (h->hellos == MAX_HELLOS && stp_handshake_is_in_grace(peer))
		h->hellos--;
	if (h->hellos < MAX_HELLOS && (peer->users || peer->tx.stream.oldest))
		call(peer);
	else if (peer->state == STP_PEER_REJOINING)
		leave(peer, STP_PEER_PLAIN);
}

bool stp_handshake_admit(struct stp_peer *peer, u32 connection)
{
	const struct stp_handshake *h = &peer->handshake;

	if (!h->peer_cookie || connection != h->cookie + h->peer_cookie)
		return false;
	if (unlikely(peer->state != STP_PEER_AGREED))
		agree(peer);
	return true;
}

static struct stp_peer *peer_for(struct stp_peers *peers, const struct stp_peer_key *key)
{
	struct stp_peer *peer = stp_peer_for_origin(peers, key);

	if (peer && !peer->handshake.dest_qpn) {
		peer->handshake.source_qpn = key->source_block << STP_QPN_BLOCK_SHIFT | 2;
		peer->handshake.dest_qpn = key->dest_block << STP_QPN_BLOCK_SHIFT | 2;
	}
	return peer;
}

void stp_handshake_refuse(struct stp_peers *peers, const struct stp_peer_key *key, u32 connection)
{
	struct stp_peer *peer = peer_for(peers, key);

	if (peer)
		send_hello(peer, STP_HELLO_RESET | (peers->config.scheduled ? 0 : STP_HELLO_PLAIN),
			   connection, false);
}

void stp_handshake_query(struct stp_peer *peer)
{
	const struct stp_handshake *h = &peer->handshake;

	send_hello(peer, STP_HELLO_QUERY, h->cookie + h->peer_cookie, true);
}

void stp_handshake_take_leave(struct stp_peer *peer)
{
	send_hello(peer, STP_HELLO_ABSENT, peer->connection, false);
}

static void take_offer(struct stp_peer *peer, const struct stp_hello *hello)
{
	struct stp_handshake *h = &peer->handshake;

	/* The other end may be a new process. If so, a probe draws a Reset that cannot be stale. */
	if (peer->state == STP_PEER_AGREED && hello->cookie != h->peer_cookie) {
		peer->tx.probe_owed = true;
		stp_link_want_flush(peer->engine, &peer->link);
		return;
	}
	if (peer->state != STP_PEER_AGREED) {
		h->peer_cookie = hello->cookie;
		h->peer_credit = hello->credit;
		h->peer_max_datagram = hello->max_datagram;
		h->has_crc = hello->flags & STP_HELLO_CRC || peer->peers->config.data_crc;
		if (hello->echo == h->cookie)
			agree(peer);
	}
	if (!(hello->flags & STP_HELLO_AGREED))
		answer(peer);
}

/* It has stopped in the middle of the handshake. Plain RoCEv2 would take that for its death. */
static void await_stopped(struct stp_peer *peer)
{
	struct stp_handshake *h = &peer->handshake;

	if (h->hello_at == STP_NEVER)
		return;
	h->hellos = stp_min(h->hellos, HELLOS_WHILE_STOPPED);
	if (peer->state == STP_PEER_PLAIN)
		enter(peer, STP_PEER_REJOINING);
}

static void take_news(struct stp_peer *peer, const struct stp_hello *hello)
{
	if (!peer || !peer->handshake.peer_cookie ||
	    hello->echo != peer->handshake.cookie + peer->handshake.peer_cookie)
		return;
	if (peer->state != STP_PEER_AGREED) {
		if (hello->flags & STP_HELLO_ALIVE)
			await_stopped(peer);
	} else if (hello->flags & STP_HELLO_ALIVE) {
		stp_peer_take_alive(peer);
	} else if (hello->flags & STP_HELLO_ABSENT) {
		stp_peer_take_absent(peer);
	} else if (hello->flags & STP_HELLO_PLAIN) {
		leave(peer, STP_PEER_PLAIN);
	} else if (hello->flags & STP_HELLO_RESET) {
		leave(peer, STP_PEER_REJOINING);
		/* A Reset also offers the next connection. */
		take_offer(peer, &(struct stp_hello){ .flags = hello->flags | STP_HELLO_AGREED,
						      .cookie = hello->cookie,
						      .credit = hello->credit,
						      .max_datagram = hello->max_datagram });
		peer->handshake.hellos = 0;
		call(peer);
	}
}

void stp_peers_receive_hello(struct stp_peers *peers, const struct stp_origin *origin,
			     const struct stp_hello *hello)
{
	const struct stp_peer_key key = stp_peer_key_from(origin, stp_block_of(hello->dest_qpn),
							  stp_block_of(hello->source_qpn));
	struct stp_peer *peer = stp_peer_find(peers, &key);

	if (peer && !(hello->flags & STP_HELLO_ABSENT))
		peer->link.is_gone = false;
	if (hello->max_datagram < STP_MIN_STREAM_DATAGRAM) {
		stp_count(peers->engine, STP_CTR_RX_MALFORMED, 1);
	} else if (hello->flags & (STP_HELLO_RESET | STP_HELLO_OF_HOST)) {
		take_news(peer, hello);
	} else if (peers->config.scheduled &&
		   (peer || hello->echo || stp_engine_find_qp(peers->engine, hello->dest_qpn))) {
		peer = peer_for(peers, &key);
		if (peer)
			take_offer(peer, hello);
	}
}
