/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The local contexts that this one exchanges areas with. */
#ifndef STP_USER_SHM_PEERS_H
#define STP_USER_SHM_PEERS_H

#include "rx_ring.h"
#include "libstp/control/messages.h"
#include "libstp/os/fds.h"
#include "tx_ring.h"

struct stp_shm_peer {
	struct stp_list node;
	struct stp_rx_ring rx_ring;  /* has no area until the peer sends one */
	struct stp_tx_ring *tx_ring; /* NULL until a route needs it */
	struct stp_process process;
	u64 id;
	u32 routes;
	bool is_gone;
	bool is_unwatched; /* the present stpd does not yet know that it is our peer */
	bool is_due;	   /* to be asked about in this round */
	int queued_area;   /* the tx ring's, while it is early or stpd has yet to pass it on */
	struct stp_file_id rx_area; /* a ring may be offered again through the next stpd */
};

struct stp_shm_peers {
	struct stp_list list;
	struct stp_engine *engine;
	const struct stp_context_page *own_page;
	u64 own_id;
	/* Asks stpd, as stp_control_call(). Anything may happen to the peers meanwhile. */
	int (*call)(struct stp_shm_peers *peers, struct stp_request *request,
		    const struct stp_fds *send, struct stp_reply *reply, struct stp_fds *received);
	bool has_unwatched;
	u32 farewells; /* grows when stpd reports a peer gone, and when it is replaced */
	u32 threshold;
	struct stp_widths widths;
};

/* No route may be used afterwards. */
void stp_shm_peers_free(struct stp_shm_peers *peers);

/* Makes a ring to context `id`, if there is none. It is early until it has been attached. */
int stp_shm_peers_prepare(struct stp_shm_peers *peers, u64 id);

/* Also has stpd hand it over. After -EAGAIN, too many are on their way to their receivers. */
int stp_shm_peers_attach(struct stp_shm_peers *peers, u64 id);

/* Completes a route to it, or fails with EINPROGRESS if there is no ring that will do. */
int stp_shm_peers_get_route(struct stp_shm_peers *peers, u64 id, bool may_be_early,
			    struct stp_route *route);
void stp_shm_peers_put_route(struct stp_route *route);

/* Takes the area, page and doorbell of a new rx ring's notification. Keeps no descriptor.
 * Returns false if it ran short of descriptors or memory. */
bool stp_shm_peers_add_rx_ring(struct stp_shm_peers *peers, u64 id, const struct stp_fds *fds);

/* These make the peers known to a new stpd. The second is to be repeated until it returns true. */
void stp_shm_peers_mark_unwatched(struct stp_shm_peers *peers);
bool stp_shm_peers_watch(struct stp_shm_peers *peers);

/* Delivers all that is waiting in every rx ring. */
void stp_shm_peers_drain(struct stp_shm_peers *peers);

/* The same for a connected QP's peer, and takes the ACK that the peer may still be holding. */
void stp_shm_peer_catch_up(struct stp_qp *qp);

/* Delivers what the peer left behind, its unsent ACKs included, and lets it go. */
void stp_shm_peers_remove(struct stp_shm_peers *peers, u64 id);

/* Takes a batch from each rx ring and helps with each split copy. Returns whether there was any.
 */
bool stp_shm_peers_poll(struct stp_shm_peers *peers);

bool stp_shm_peers_have_pending(const struct stp_shm_peers *peers);

void stp_shm_peers_revoke(struct stp_shm_peers *peers, const struct stp_qp *qp, u32 key);

/* Peers get them again as they need them. */
void stp_shm_peers_revoke_write_grants(struct stp_shm_peers *peers);

#endif
