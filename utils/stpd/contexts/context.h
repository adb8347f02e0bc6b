/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The open device contexts, and what they share with each other. Failures are a negative errno. */
#ifndef STPD_CONTEXTS_CONTEXT_H
#define STPD_CONTEXTS_CONTEXT_H

#include <sys/socket.h>

#include "libstp/control/report.h"
#include "notifications.h"
#include "utils/stpd/counters/totals.h"
#include "utils/stpd/device/instance.h"

struct context {
	u64 id;
	u32 slot;
	pid_t pid;
	bool udp_only;
	bool has_sent_last_acks;
	bool is_relayed;
	int port_error; /* a positive errno, or zero if it has a socket to receive from */
	struct instance *instance;
	const struct stp_context_page *page;
	u32 max_qp_entries; /* that the page has */
	bool has_whole_page;
	struct counter_slot counter_slot;
	int page_fd;
	int doorbell;
	struct notifications notifications;
	bool is_peer[STP_MAX_CONTEXTS + 1]; /* by slot */
};

/*
 * Serves OPEN and RESUME. If it succeeds, it takes its descriptors out of `fds`, and leaves those
 * of the reply in `to_send`, for the caller to close.
 */
int context_open(const struct stp_request *request, const struct ucred *client, struct stp_fds *fds,
		 struct stp_fds *to_send, struct context **result);
void context_close(struct context *context);

/* Returns a further block of QP numbers. */
int context_add_block(struct context *context);

/* Hands `peer` a ring that `context` writes. From then on each hears of the other's end. */
int context_attach(struct context *context, struct context *peer, int ring);

/* Does only the latter. */
void context_watch(struct context *context, struct context *peer);

struct context *context_in_slot(u32 slot);
struct context *context_with_qpn(u32 qpn);

void contexts_announce_port(const struct instance *instance);

#endif
