/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sends notifications to a context without ever waiting for it. */
#ifndef STPD_CONTEXTS_NOTIFICATIONS_H
#define STPD_CONTEXTS_NOTIFICATIONS_H

#include "libstp/control/messages.h"
#include "libstp/os/fds.h"
#include "utils/stpd/base/loop.h"

struct notifications {
	struct watch socket;
	struct timer retry;
	struct stp_list backlog;
	u32 backlog_length;
	bool port_pending;
	u32 unread_rings; /* sent since the socket was last seen empty */
	u64 unread_since;
	struct stp_list unread_node;
};

/* Takes over the event socket. */
void notifications_init(struct notifications *notifications, int socket);
void notifications_destroy(struct notifications *notifications);

/*
 * Whether the context is so far behind that it must be given no new peer. That bounds the backlog,
 * since a peer goes only once and changes to the port share one notification.
 */
bool notifications_congested(const struct notifications *notifications);

/*
 * Whether a ring may be posted now. Otherwise its sender is to wait, which it does for a context
 * that is only busy. The rings of a stopped one wait here, as long as there are descriptors to
 * spare.
 */
bool notifications_admit_ring(struct notifications *notifications);

/* Delivers now or later, in order. `fds` stay the caller's. Returns 0 or a negative errno. */
int notifications_post(struct notifications *notifications, enum stp_notification_type type,
		       u64 peer, const struct stp_fds *fds);

/* Delivers now or never. Returns 0 or a negative errno. */
int notifications_offer(struct notifications *notifications,
			const struct stp_notification *notification);

#endif
