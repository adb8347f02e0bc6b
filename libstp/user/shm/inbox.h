/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The receiving end of a channel. */
#ifndef STP_USER_SHM_INBOX_H
#define STP_USER_SHM_INBOX_H

#include "channel.h"
#include "libstp/engine/verbs/engine.h"
#include "process.h"

struct stp_inbox {
	struct stp_engine *engine;
	struct stp_process *process;
	struct stp_channel *channel;
	struct stp_ring ring;
	struct stp_origin origin;
	bool copies_alone; /* the sender never writes to our memory */

	/* The loan being delivered, which is always a batch of its own. */
	struct stp_loan *loan;
	u32 loan_room; /* for pieces, before the arena ends */
};

/* Takes over the mapping. `peer` names the sender. */
void stp_inbox_open(struct stp_inbox *inbox, struct stp_engine *engine, struct stp_process *process,
		    struct stp_channel *channel, u64 peer);
void stp_inbox_close(struct stp_inbox *inbox);

/* Gives the engine one batch, of which there must be at least a packet. */
void stp_inbox_deliver(struct stp_inbox *inbox);

/* The part of that which is for the express path. Returns whether it took any of the slots. */
bool stp_inbox_express(struct stp_inbox *inbox, u32 waiting);

static inline bool stp_inbox_has_mail(const struct stp_inbox *inbox)
{
	return inbox->channel && stp_ring_peek(&inbox->ring);
}

/* See stp_host_pull(). */
int stp_inbox_pull(const struct stp_packet *packet, const struct stp_span *spans, u32 count);
int stp_inbox_pull_part(const struct stp_packet *packet, u32 offset, const struct stp_span *spans,
			u32 count);

#endif
