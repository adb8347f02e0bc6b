// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finding peers, and their life. One that no route uses stays a while, for the other end's sake. */
#include "libstp/engine/transport/multicast.h"
#include "libstp/engine/verbs/qp.h"
#include "peer.h"

#define LINGER		 (10 * STP_SEC)
#define MOST_UNUSED	 4096
#define SWEPT_PER_CREATE 4

#define GRACE_PER_PAIR (2 * STP_MSEC)
#define LARGEST_CROWD  128

void stp_peers_init(struct stp_peers *peers, struct stp_engine *engine,
		    const struct stp_peers_config *config)
{
	peers->engine = engine;
	peers->config = *config;
	stp_list_init(&peers->unused);
	stp_list_init(&peers->referring);
	stp_credit_pool_init(&peers->credit, config->receive_budget);
}

static u32 bucket_of(const struct stp_peers *peers, const struct stp_gid *destination, u32 block)
{
	u64 mixed = (stp_get_be(destination->raw + 8, 8) ^ peers->engine->keys.salt) *
		    0x9e3779b97f4a7c15ULL;

	return ((mixed >> 32) + block) % STP_PEER_BUCKETS;
}

static struct stp_peer **bucket_for(struct stp_peers *peers, const struct stp_peer_key *key)
{
	return &peers->buckets[bucket_of(peers, &key->destination, key->dest_block)];
}

static u32 *crowd_of(const struct stp_peer *peer)
{
	return &peer->peers->crowds[bucket_of(peer->peers, &peer->key.destination, 0)];
}

u64 stp_peer_grace(const struct stp_peer *peer)
{
	u64 crowd = stp_min(*crowd_of(peer), LARGEST_CROWD);

	return crowd * stp_excess(crowd, 1) * GRACE_PER_PAIR;
}

static bool has_key(const struct stp_peer *peer, const struct stp_peer_key *key)
{
	return !stp_memcmp(&peer->key, key, sizeof(*key));
}

struct stp_peer *stp_peer_find(struct stp_peers *peers, const struct stp_peer_key *key)
{
	struct stp_peer *peer = peers->recent;

	if (likely(peer && has_key(peer, key)))
		return peer;
	peer = *bucket_for(peers, key);
	while (peer && !has_key(peer, key))
		peer = peer->bucket_next;
	peers->recent = peer;
	return peer;
}

static struct stp_peer_summary *take_summary(struct stp_peer_summaries *all)
{
	while (all->first_free < all->count && all->peer[all->first_free].is_used)
		all->first_free++;
	if (all->first_free == STP_MAX_PEER_SUMMARIES)
		return NULL;
	if (all->first_free == all->count)
		stp_write_once(&all->count, all->count + 1);
	return &all->peer[all->first_free];
}

void stp_peer_summarise(const struct stp_peer *peer)
{
	struct stp_peer_summary *summary = peer->summary;
	bool is_agreed = peer->state == STP_PEER_AGREED;

	if (!summary)
		return;
	summary->version = is_agreed ? STP_WIRE_VERSION : 0;
	summary->datagram_size = is_agreed ? peer->tx.mtu.size : 0;
	summary->window = is_agreed ? peer->tx.congestion.window : peer->link.bound.size;
	summary->credit = peer->tx.credit;
	summary->round_trip = peer->tx.congestion.smoothed_rtt;
	summary->repaired_bytes = peer->tx.repaired_bytes;
}

static void publish(struct stp_peer *peer)
{
	struct stp_peer_summaries *all = peer->peers->config.summaries;

	peer->summary = all && peer->key.dest_block < STP_BLOCK_OF_QP1 ? take_summary(all) : NULL;
	if (peer->summary)
		*peer->summary = (struct stp_peer_summary){
			.address = peer->key.destination,
			.first_qpn = peer->key.dest_block << STP_QPN_BLOCK_SHIFT,
			.is_used = true,
		};
	stp_peer_summarise(peer);
}

static void destroy(struct stp_peer *peer)
{
	struct stp_peers *peers = peer->peers;
	struct stp_peer_summaries *all = peers->config.summaries;
	struct stp_peer **link = bucket_for(peers, &peer->key);

	while (*link != peer)
		link = &(*link)->bucket_next;
	*link = peer->bucket_next;
	peers->recent = NULL;
	peers->count--;
	peers->num_unused--;
	if (peer->summary) {
		peer->summary->is_used = false;
		all->first_free = stp_min(all->first_free, peer->summary - all->peer);
	}
	stp_peer_tx_reset(peer, peer->tx.stream.end);
	stp_peer_rx_reset(peer);
	stp_list_remove(&peer->unused_node);
	stp_list_remove(&peer->referring_node);
	stp_link_retire(&peer->link);
	stp_engine_remove_timer(peer->engine, &peer->timer);
	stp_host_close_link(peers, &peer->route);
	stp_host_free(peer);
}

/* The other end learns of it from a Reset, and then sends its frames again. */
static void sweep(struct stp_peers *peers)
{
	for (u32 i = 0; i < SWEPT_PER_CREATE && peers->num_unused; i++) {
		struct stp_peer *peer =
			stp_container_of(peers->unused.next, struct stp_peer, unused_node);
		u64 rest = peers->engine->now - peer->used_at;

		if (rest > (peers->num_unused < MOST_UNUSED ? LINGER : LINGER / 100) &&
		    !peer->tx.stream.oldest) {
			destroy(peer);
			continue;
		}
		stp_list_remove(&peer->unused_node);
		stp_list_append(&peers->unused, &peer->unused_node);
	}
}

static void expire(struct stp_engine_timer *timer)
{
	struct stp_peer *peer = stp_container_of(timer, struct stp_peer, timer);

	if (peer->state == STP_PEER_AGREED)
		stp_peer_rx_expire(peer);
	if (peer->state == STP_PEER_AGREED)
		stp_peer_tx_expire(peer);
	if (peer->state != STP_PEER_AGREED)
		stp_handshake_expire(peer);
}

static void init(struct stp_peer *peer, struct stp_peers *peers, const struct stp_peer_key *key)
{
	struct stp_peer **bucket = bucket_for(peers, key);

	peer->peers = peers;
	peer->engine = peers->engine;
	peer->key = *key;
	peer->created_at = peers->engine->now;
	peer->used_at = peers->engine->now;
	stp_link_init(&peer->link, stp_plain_link_ops(peers));
	stp_bound_init(&peer->link.bound, peers->config.receive_budget);
	peer->link.threshold = peers->config.threshold;
	peer->link.drained_at = peers->engine->now;
	peer->tx.stream.spares = &peers->spares;
	stp_list_init(&peer->referring_node);
	stp_list_init(&peer->rx.held);
	stp_credit_init(&peer->rx.credit);
	stp_peer_tx_reset(peer, 0);
	stp_peer_rx_reset(peer);
	stp_handshake_init(peer);
	stp_list_append(&peers->unused, &peer->unused_node);
	peers->num_unused++;
	peers->count++;
	peer->bucket_next = *bucket;
	*bucket = peer;
	publish(peer);
}

static int create(struct stp_peers *peers, const struct stp_peer_key *key,
		  const struct stp_route *route, u32 qpn, struct stp_peer **created)
{
	struct stp_peer *peer;
	int error;

	sweep(peers);
	peer = stp_host_alloc(sizeof(*peer));
	if (!peer)
		return -ENOMEM;
	peer->route = *route;
	error = stp_engine_add_timer(peers->engine, &peer->timer, expire);
	if (error)
		goto free_peer;
	error = stp_host_open_link(peers, &peer->route, qpn);
	if (error)
		goto remove_timer;
	init(peer, peers, key);
	*created = peer;
	return 0;

remove_timer:
	stp_engine_remove_timer(peers->engine, &peer->timer);
free_peer:
	stp_host_free(peer);
	return error;
}

struct stp_peer *stp_peer_for_origin(struct stp_peers *peers, const struct stp_peer_key *key)
{
	const struct stp_origin origin = { .source = key->destination, .destination = key->source };
	struct stp_peer *peer = stp_peer_find(peers, key);
	struct stp_route route;

	if (peer) {
		peer->used_at = peers->engine->now;
		return peer;
	}
	if (peers->num_unused >= MOST_UNUSED)
		sweep(peers);
	if (peers->num_unused >= MOST_UNUSED || stp_host_route_back(peers, &origin, &route))
		return NULL;
	return create(peers, key, &route, key->dest_block << STP_QPN_BLOCK_SHIFT | 2, &peer) ? NULL
											     : peer;
}

struct stp_peer *stp_peer_for_qp1(struct stp_peer *peer)
{
	const struct stp_peer_key key = { peer->key.source, peer->key.destination, 0,
					  STP_BLOCK_OF_QP1 };
	struct stp_peer *qp1 = stp_peer_find(peer->peers, &key);

	if (!qp1) {
		/* Making one sweeps away those that have rested. */
		peer->used_at = peer->engine->now;
		if (create(peer->peers, &key, &peer->route, STP_GSI_QPN, &qp1))
			return NULL;
	}
	qp1->used_at = peer->engine->now;
	return qp1;
}

static struct stp_peer_key key_of(const struct stp_qp *qp, u32 qpn, const struct stp_route *route)
{
	struct stp_peer_key key = { route->ends.source, route->ends.destination,
				    stp_block_of(qp->qpn), stp_block_of(qpn) };

	if (stp_gid_is_multicast(&key.destination))
		key.dest_block = STP_BLOCK_OF_GROUP;
	else if (qpn == STP_GSI_QPN || qp->qpn == STP_GSI_QPN)
		key.dest_block = STP_BLOCK_OF_QP1;
	if (key.dest_block >= STP_BLOCK_OF_QP1)
		key.source_block = 0;
	return key;
}

/* One stream serves all the QPs, so it goes as far and as urgently as any of them asks. */
static void add_user(struct stp_peer *peer, const struct stp_route *route)
{
	struct stp_origin *ends = &peer->route.ends;

	if (!peer->users++) {
		stp_list_remove(&peer->unused_node);
		peer->peers->num_unused--;
		*crowd_of(peer) += peer->key.dest_block < STP_BLOCK_OF_QP1;
		*ends = route->ends;
	}
	ends->traffic_class = stp_max(ends->traffic_class, route->ends.traffic_class);
	ends->hop_limit = stp_max(ends->hop_limit, route->ends.hop_limit);
	peer->route.max_datagram = route->max_datagram;
	peer->route.interface = route->interface;
	peer->used_at = peer->engine->now;
	peer->peers->num_routes++;
}

int stp_peers_get_route(struct stp_peers *peers, const struct stp_qp *qp, u32 qpn,
			struct stp_route *route)
{
	struct stp_peer_key key = key_of(qp, qpn, route);
	struct stp_peer *peer = stp_peer_find(peers, &key);
	int error = peer ? 0 : create(peers, &key, route, qpn, &peer);

	if (error)
		return error;
	add_user(peer, route);
	/* This QP's peer may be the next context to have those numbers. */
	peer->link.is_gone = false;
	route->link = &peer->link;
	peer->handshake.source_qpn = qp->qpn;
	peer->handshake.dest_qpn = qpn;
	/* Datagrams turn to a foreign device again and again, and must not call it each time. */
	if (qp->type != STP_QP_UD || !peer->handshake.began_at ||
	    peers->engine->now - peer->handshake.began_at > LINGER)
		stp_handshake_start(peer);
	return 0;
}

void stp_peers_put_route(struct stp_peers *peers, struct stp_route *route)
{
	struct stp_peer *peer = stp_container_of(route->link, struct stp_peer, link);

	peers->num_routes--;
	if (--peer->users)
		return;
	*crowd_of(peer) -= peer->key.dest_block < STP_BLOCK_OF_QP1;
	peer->used_at = peers->engine->now;
	stp_list_append(&peers->unused, &peer->unused_node);
	peers->num_unused++;
}

void stp_peers_free(struct stp_peers *peers)
{
	struct stp_peer *peer, *next;

	stp_list_for_each_safe(peer, next, &peers->unused, unused_node)
		destroy(peer);
	stp_tx_spares_free(&peers->spares);
}

static void revoke_all(struct stp_peers *peers, struct stp_revocation which)
{
	struct stp_peer *peer, *next;

	stp_list_for_each_safe(peer, next, &peers->referring, referring_node) {
		stp_tx_stream_revoke(&peer->tx.stream, &which);
		if (!peer->tx.stream.references)
			stp_list_remove(&peer->referring_node);
	}
}

void stp_peers_revoke(struct stp_peers *peers, const struct stp_qp *qp, u32 key)
{
	revoke_all(peers, (struct stp_revocation){ .qp = qp, .key = key });
}

void stp_peers_revoke_range(struct stp_peers *peers, u64 start, u64 end)
{
	revoke_all(peers, (struct stp_revocation){ .start = start, .end = end });
}

void stp_peers_revoke_pages(struct stp_peers *peers, const void *pages)
{
	revoke_all(peers, (struct stp_revocation){ .pages = pages });
}

/* One that is stopped or silent is not waited for. */
static bool hurry(struct stp_peer *peer)
{
	struct stp_peer_tx *tx = &peer->tx;

	peer->rx.report_owed |= peer->rx.report_at != STP_NEVER;
	tx->probe_owed |= tx->stream.oldest && tx->unrequested;
	stp_link_want_flush(peer->engine, &peer->link);
	return tx->stream.oldest && !tx->answered_queries && !stp_peer_is_silent(peer);
}

bool stp_peers_hurry(struct stp_peers *peers)
{
	bool is_delivering = false;

	for (u32 i = 0; i < STP_PEER_BUCKETS; i++)
		for (struct stp_peer *peer = peers->buckets[i]; peer; peer = peer->bucket_next)
			is_delivering |= peer->state == STP_PEER_AGREED && hurry(peer);
	return is_delivering;
}

void stp_peers_take_leave(struct stp_peers *peers)
{
	for (u32 i = 0; i < STP_PEER_BUCKETS; i++)
		for (struct stp_peer *peer = peers->buckets[i]; peer; peer = peer->bucket_next)
			if (peer->state == STP_PEER_AGREED && peer->link.has_strayed)
				stp_handshake_take_leave(peer);
}

bool stp_peers_await_more(const struct stp_peers *peers)
{
	return peers->recent && peers->recent->tx.stream.oldest;
}
