/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sends notices to a context without ever waiting for it. */
#ifndef STPD_CONTEXTS_NOTICES_H
#define STPD_CONTEXTS_NOTICES_H

#include "libstp/control/messages.h"
#include "libstp/os/fds.h"
#include "utils/stpd/base/loop.h"

struct notices {
	struct watch socket;
	struct timer retry;
	struct stp_list backlog;
	u32 backlog_length;
	bool port_pending;
};

/* Takes over the event socket. */
void notices_init(struct notices *notices, int socket);
void notices_destroy(struct notices *notices);

/*
 * Whether the context is so far behind that it must be given no new peer. That bounds the backlog,
 * since a peer goes only once and changes to the port share one notice.
 */
bool notices_congested(const struct notices *notices);

/* Delivers now or later, in order. `fds` stay the caller's. Returns 0 or a negative errno. */
int notices_post(struct notices *notices, enum stp_notice_type type, u64 peer,
		 const struct stp_fds *fds);

/* Delivers now or never, and returns which. */
bool notices_offer(struct notices *notices, const struct stp_notice *notice);

#endif
