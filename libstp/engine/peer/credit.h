/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Shares out what a receiver's queue can hold. Any peer may send its unscheduled bytes unasked.
 * One that has more says Request_To_Send and is granted a share of the rest. Where the shares would
 * be too small to send efficiently, the peers take turns.
 */
#ifndef STP_ENGINE_PEER_CREDIT_H
#define STP_ENGINE_PEER_CREDIT_H

#include "libstp/engine/base/list.h"

struct stp_credit_pool {
	u32 budget;
	u32 lent;
	u32 requesting;
	u32 senders[2]; /* how many peers have sent in this period, and in the one before */
	u64 period;
	struct stp_list waiting;
};

/* One peer's account. */
struct stp_credit {
	struct stp_list node;
	u64 received; /* the end of the furthest bytes that have come */
	u64 period;   /* in which it last sent */
	u32 lent;     /* so much more it may send, while it is requesting */
	u32 turn;     /* for so many more bytes its grant is renewed, though others wait */
	bool is_requesting;
};

void stp_credit_pool_init(struct stp_credit_pool *pool, u32 budget);
void stp_credit_init(struct stp_credit *credit);

/* Takes account of what has come. Returns whether it has made a new grant. */
bool stp_credit_update(struct stp_credit_pool *pool, struct stp_credit *credit, u64 received,
		       bool is_requesting, u64 now);

/* Takes back the grant of a peer that has finished, fallen silent or gone. */
void stp_credit_release(struct stp_credit_pool *pool, struct stp_credit *credit);

/* Grants a turn to the peer that has waited longest and returns it, or NULL if it cannot yet. */
struct stp_credit *stp_credit_serve(struct stp_credit_pool *pool);

/* The peer may send the bytes below this offset. */
u64 stp_credit_limit(const struct stp_credit_pool *pool, const struct stp_credit *credit);

/* What each of so many peers may send unasked after a pause. */
u32 stp_credit_after_pause(const struct stp_credit_pool *pool, u32 num_peers);

#endif
