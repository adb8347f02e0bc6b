/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The local contexts that this one exchanges channels with. */
#ifndef STP_USER_SHM_PEERS_H
#define STP_USER_SHM_PEERS_H

#include "inbox.h"
#include "libstp/os/fds.h"
#include "outbox.h"

struct stp_peer {
	struct stp_list node;
	struct stp_inbox inbox;	   /* has no channel until the peer sends one */
	struct stp_outbox *outbox; /* NULL until a route needs it */
	struct stp_process process;
	u64 id;
	u32 routes;
	bool is_gone;
};

struct stp_peers {
	struct stp_list list;
	struct stp_engine *engine;
	const struct stp_context_page *own_page;
	u64 own_id;
	const int *control; /* the connection to stpd */
	u32 threshold;
};

/* No route may be used afterwards. */
void stp_peers_free(struct stp_peers *peers);

/* Completes a route to context `id`, making a channel to it if there is none. */
int stp_peers_get_route(struct stp_peers *peers, u64 id, struct stp_route *route);
void stp_peers_put_route(struct stp_route *route);

/* Takes the channel, page and doorbell of an INBOX notice. Keeps no descriptor.
 * Returns false if it ran short of descriptors or memory. */
bool stp_peers_add_inbox(struct stp_peers *peers, u64 id, const struct stp_fds *fds);

/* Delivers all that is waiting in every inbox. */
void stp_peers_drain(struct stp_peers *peers);

/* The same for a connected QP's peer, and takes the ACK that the peer may still be holding. */
void stp_peer_catch_up(struct stp_qp *qp);

/* Delivers what the peer left behind, its unsent ACKs included, and lets it go. */
void stp_peers_remove(struct stp_peers *peers, u64 id);

/* Takes a batch from each inbox and helps with each offered copy. Returns whether there was any. */
bool stp_peers_poll(struct stp_peers *peers);

bool stp_peers_have_mail(const struct stp_peers *peers);

void stp_peers_revoke(struct stp_peers *peers, const struct stp_qp *qp, u32 key);

/* Peers get them again as they need them. */
void stp_peers_revoke_permits(struct stp_peers *peers);

#endif
