// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "peers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shares.h"
#include "libstp/os/cancel.h"
#include "libstp/engine/verbs/qp.h"
#include "libstp/os/private_fds.h"
#include "libstp/os/shm.h"
#include "libstp/engine/transport/liveness.h"
#include "libstp/engine/transport/requester.h"
#include "write_grants.h"

static struct stp_shm_peer *find(const struct stp_shm_peers *peers, u64 id)
{
	struct stp_shm_peer *peer;

	stp_list_for_each(peer, &peers->list, node)
		if (peer->id == id)
			return peer;
	return NULL;
}

static struct stp_shm_peer *find_or_add(struct stp_shm_peers *peers, u64 id)
{
	struct stp_shm_peer *peer = find(peers, id);

	if (peer)
		return peer;
	peer = calloc(1, sizeof(*peer));
	if (!peer)
		return NULL;
	stp_process_init_unknown(&peer->process);
	peer->id = id;
	peer->queued_area = -1;
	stp_list_append(&peers->list, &peer->node);
	return peer;
}

static struct stp_shm_peer *meet(struct stp_shm_peers *peers, u64 id, int page_fd, int doorbell)
{
	struct stp_shm_peer *peer = find_or_add(peers, id);

	if (!peer || (!peer->process.is_known &&
		      stp_process_open(&peer->process, peers->own_page, page_fd, doorbell)))
		return NULL;
	return peer;
}

static bool is_early(const struct stp_shm_peer *peer)
{
	return peer->tx_ring && peer->tx_ring->link.is_early;
}

static void set_early(struct stp_tx_ring *tx_ring, bool is_so)
{
	tx_ring->engine->early_links += is_so - tx_ring->link.is_early;
	tx_ring->link.is_early = is_so;
}

static void destroy(struct stp_shm_peer *peer)
{
	stp_list_remove(&peer->node);
	stp_rx_ring_close(&peer->rx_ring);
	if (peer->tx_ring)
		stp_tx_ring_destroy(peer->tx_ring);
	stp_process_close(&peer->process);
	stp_private_fd_close(&peer->queued_area);
	free(peer);
}

void stp_shm_peers_free(struct stp_shm_peers *peers)
{
	struct stp_shm_peer *peer, *next;

	stp_list_for_each_safe(peer, next, &peers->list, node)
		destroy(peer);
}

static struct stp_shm_area *map_area(int fd)
{
	return stp_shm_map(fd, sizeof(struct stp_shm_area), PROT_READ | PROT_WRITE);
}

/* Of `queued_area`, which may be closed during the call. */
static int hand_over(struct stp_shm_peers *peers, struct stp_shm_peer *peer)
{
	struct stp_request request = { .type = STP_REQUEST_ATTACH, .peer = peer->id };
	struct stp_fds sent = { .count = 1 }, received = {};
	struct stp_reply reply;
	u32 farewells = peers->farewells;
	int error = stp_private_fd_copy(&sent.fd[0], peer->queued_area);

	if (!error)
		error = peers->call(peers, &request, &sent, &reply, &received);
	stp_private_fd_close(&sent.fd[0]);
	if (error)
		return error == -ETOOMANYREFS ? -EAGAIN : error;
	peer = find(peers, request.peer);
	if (!peer || peer->is_gone || !peer->tx_ring)
		error = -ENOENT;
	else if (received.count != 2 || !meet(peers, peer->id, received.fd[0], received.fd[1]))
		error = -ENOMEM;
	stp_fds_close(&received);
	if (error)
		return error;
	if (!reply.is_queued)
		stp_private_fd_close(&peer->queued_area);
	set_early(peer->tx_ring, false);
	stp_process_kick(&peer->process);
	/* The news of its end may have overtaken the reply. */
	peer->is_unwatched |= farewells != peers->farewells;
	peers->has_unwatched |= peer->is_unwatched;
	return 0;
}

/* Either ring may come first. */
static void join_rings(struct stp_shm_peer *peer)
{
	if (!peer->tx_ring || !peer->rx_ring.area)
		return;
	peer->rx_ring.origin.link = &peer->tx_ring->link;
	peer->tx_ring->has_way_back = true;
}

int stp_shm_peers_prepare(struct stp_shm_peers *peers, u64 id)
{
	STP_NO_CANCEL;
	struct stp_shm_peer *peer = find_or_add(peers, id);
	struct stp_shm_area *area;
	int fd;

	if (!peer || peer->tx_ring || peer->is_gone)
		return peer ? 0 : -ENOMEM;
	fd = stp_shm_create("stp-channel", sizeof(struct stp_shm_area));
	if (fd < 0 || stp_private_fd(&peer->queued_area, fd))
		return fd < 0 ? fd : -EMFILE;
	area = map_area(peer->queued_area);
	if (area)
		peer->tx_ring = stp_tx_ring_create(peers->engine, &peer->process, area,
						   &peers->widths, peers->threshold);
	if (!peer->tx_ring) {
		if (area)
			munmap(area, sizeof(*area));
		stp_private_fd_close(&peer->queued_area);
		return -ENOMEM;
	}
	set_early(peer->tx_ring, true);
	join_rings(peer);
	return 0;
}

int stp_shm_peers_attach(struct stp_shm_peers *peers, u64 id)
{
	STP_NO_CANCEL;
	int error = stp_shm_peers_prepare(peers, id);
	struct stp_shm_peer *peer = find(peers, id);

	if (error || !is_early(peer))
		return error;
	error = hand_over(peers, peer);
	peer = find(peers, id);
	if (error != -ENOENT || !peer || peer->is_gone)
		return error;
	/* It is about to resume with this stpd, or to be reported gone. */
	if (stp_process_is_alive(&peer->process))
		return -EAGAIN;
	stp_shm_peers_remove(peers, id);
	return -ENOENT;
}

int stp_shm_peers_get_route(struct stp_shm_peers *peers, u64 id, bool may_be_early,
			    struct stp_route *route)
{
	struct stp_shm_peer *peer = find(peers, id);

	if (peer && peer->is_gone)
		return -ENOENT;
	if (!peer || !peer->tx_ring || (is_early(peer) && !may_be_early))
		return -EINPROGRESS;
	peer->routes++;
	route->link = &peer->tx_ring->link;
	route->ends.peer = id;
	route->host_data = peer;
	return 0;
}

void stp_shm_peers_put_route(struct stp_route *route)
{
	struct stp_shm_peer *peer = route->host_data;

	if (!--peer->routes && peer->is_gone)
		destroy(peer);
}

/* It cannot see another process write, and would take those bytes for uninitialised. */
static bool is_under_valgrind(void)
{
	const char *preloaded = getenv("LD_PRELOAD");

	return preloaded && strstr(preloaded, "/vgpreload_core-");
}

bool stp_shm_peers_add_rx_ring(struct stp_shm_peers *peers, u64 id, const struct stp_fds *fds)
{
	struct stp_shm_peer *peer =
		fds->count == 3 ? meet(peers, id, fds->fd[1], fds->fd[2]) : NULL;
	struct stp_shm_area *area;

	if (peer && peer->rx_ring.area && stp_fd_is_file(fds->fd[0], peer->rx_area))
		return true;
	area = peer ? map_area(fds->fd[0]) : NULL;
	if (!area) {
		bool is_shortage = fds->count == 3 && (errno == EMFILE || errno == ENOMEM);

		stp_count(peers->engine, STP_CTR_RING_FAULTS, !is_shortage);
		return !is_shortage;
	}
	stp_rx_ring_close(&peer->rx_ring);
	stp_rx_ring_open(&peer->rx_ring, peers->engine, &peer->process, area, id);
	peer->rx_area = stp_file_id(fds->fd[0]);
	peer->rx_ring.copies_alone = id == peers->own_id || is_under_valgrind();
	join_rings(peer);
	return true;
}

static void drain(struct stp_shm_peer *peer)
{
	u32 first = peer->rx_ring.ring.position;

	while (peer->rx_ring.ring.position - first < STP_SHM_SLOTS &&
	       stp_rx_ring_has_pending(&peer->rx_ring))
		stp_rx_ring_deliver(&peer->rx_ring);
}

void stp_shm_peers_drain(struct stp_shm_peers *peers)
{
	struct stp_shm_peer *peer;

	stp_list_for_each(peer, &peers->list, node)
		drain(peer);
}

/* A living peer may give the entry to another QP at any moment, so its owner is checked last. */
static bool read_ack_for(const struct stp_qp *qp, const struct stp_qp_entry *entry, u32 *psn)
{
	u32 msn;

	return stp_ack_record_read(&entry->ack, psn, &msn) &&
	       entry->summary.path == STP_PATH_LOCAL && entry->summary.peer_qpn == qp->qpn &&
	       stp_load_acquire(&entry->qpn) == qp->attr.dest_qpn;
}

/* The record is read first, so that the responses which came before it are in the rx ring. */
void stp_shm_peer_catch_up(struct stp_qp *qp)
{
	struct stp_shm_peer *peer = qp->route.host_data;
	const struct stp_qp_entry *entry =
		stp_context_page_find_qp(peer->process.page, qp->attr.dest_qpn);
	u32 psn;
	bool has_ack = entry && read_ack_for(qp, entry, &psn);

	drain(peer);
	if (has_ack)
		stp_requester_take_recorded_ack(qp, psn);
}

static void take_recorded_acks(struct stp_shm_peers *peers, const struct stp_shm_peer *peer)
{
	const struct stp_context_page *page = peer->process.page;
	u32 count = stp_min(stp_read_once(&page->num_qp_entries), STP_MAX_QPS), psn;

	for (const struct stp_qp_entry *entry = page->qp_entries; count--; entry++) {
		struct stp_qp *qp =
			stp_engine_find_qp(peers->engine, stp_read_once(&entry->summary.peer_qpn));

		if (qp && qp->type == STP_QP_RC && qp->route.ends.peer == peer->id &&
		    read_ack_for(qp, entry, &psn))
			stp_requester_take_recorded_ack(qp, psn);
	}
}

void stp_shm_peers_remove(struct stp_shm_peers *peers, u64 id)
{
	struct stp_shm_peer *peer = find(peers, id);

	peers->farewells++;
	if (!peer)
		return;
	if (peer->tx_ring)
		set_early(peer->tx_ring, false);
	drain(peer);
	take_recorded_acks(peers, peer);
	stp_rx_ring_close(&peer->rx_ring);
	peer->is_gone = true;
	if (!peer->routes) {
		destroy(peer);
		return;
	}
	stp_tx_ring_abandon(peer->tx_ring);
	stp_liveness_lose_link(peers->engine, &peer->tx_ring->link);
}

void stp_shm_peers_mark_unwatched(struct stp_shm_peers *peers)
{
	struct stp_shm_peer *peer;

	stp_list_for_each(peer, &peers->list, node)
		peer->is_unwatched = !peer->is_gone;
	peers->farewells++;
	peers->has_unwatched = true;
}

static int watch(struct stp_shm_peers *peers, struct stp_shm_peer *peer)
{
	struct stp_request request = { .type = STP_REQUEST_WATCH, .peer = peer->id };
	struct stp_reply reply;

	return peer->queued_area < 0 ? peers->call(peers, &request, NULL, &reply, NULL)
				     : hand_over(peers, peer);
}

static struct stp_shm_peer *next_due(const struct stp_shm_peers *peers)
{
	struct stp_shm_peer *peer;

	stp_list_for_each(peer, &peers->list, node)
		if (peer->is_due)
			return peer;
	return NULL;
}

/* One that stpd does not know may be alive all the same, and about to resume. */
bool stp_shm_peers_watch(struct stp_shm_peers *peers)
{
	struct stp_shm_peer *peer;

	peers->has_unwatched = false;
	stp_list_for_each(peer, &peers->list, node)
		peer->is_due = peer->is_unwatched && !peer->is_gone;
	while ((peer = next_due(peers))) {
		u64 id = peer->id;
		int error;

		peer->is_due = false;
		peer->is_unwatched = false;
		error = watch(peers, peer);
		peer = find(peers, id);
		if (!error || !peer || peer->is_gone)
			continue;
		if (error == -ENOENT && !stp_process_is_alive(&peer->process)) {
			stp_shm_peers_remove(peers, id);
		} else {
			peer->is_unwatched = true;
			peers->has_unwatched = true;
		}
	}
	return !peers->has_unwatched;
}

bool stp_shm_peers_poll(struct stp_shm_peers *peers)
{
	struct stp_shm_peer *peer;
	bool worked = false;

	stp_list_for_each(peer, &peers->list, node) {
		if (peer->tx_ring && peer->tx_ring->num_sent)
			worked |= stp_tx_ring_help(peer->tx_ring);
		if (stp_rx_ring_has_pending(&peer->rx_ring)) {
			stp_rx_ring_deliver(&peer->rx_ring);
			worked = true;
		}
	}
	return worked;
}

bool stp_shm_peers_have_pending(const struct stp_shm_peers *peers)
{
	const struct stp_shm_peer *peer;

	stp_list_for_each(peer, &peers->list, node)
		if (stp_rx_ring_has_pending(&peer->rx_ring))
			return true;
	return false;
}

void stp_shm_peers_revoke_write_grants(struct stp_shm_peers *peers)
{
	struct stp_shm_peer *peer;

	stp_list_for_each(peer, &peers->list, node)
		stp_write_grants_revoke(&peer->rx_ring, NULL, 0);
}

void stp_shm_peers_revoke(struct stp_shm_peers *peers, const struct stp_qp *qp, u32 key)
{
	struct stp_shm_peer *peer;

	stp_list_for_each(peer, &peers->list, node) {
		stp_write_grants_revoke(&peer->rx_ring, qp, key);
		stp_shares_revoke(peer, qp, key);
		if (peer->tx_ring)
			stp_tx_ring_revoke(peer->tx_ring, qp, key);
	}
}
