/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Shares out what a receiver can hold. A quarter goes to first windows, which a sender may use
 * with no grant; the rest is granted in blocks, and streams that must wait take equal turns.
 */
#ifndef STP_ENGINE_SCHEDULED_GRANTS_H
#define STP_ENGINE_SCHEDULED_GRANTS_H

#include "libstp/engine/base/list.h"

struct stp_grant_pool {
	u32 capacity;
	u32 free;
	u32 free_credit;
	u32 active;	   /* streams with bytes still to come */
	u32 active_credit; /* the sum of theirs */
	struct stp_list waiting;
};

/* One stream's account. */
struct stp_grant {
	struct stp_list node;
	u64 limit;    /* the sender may send the bytes below this offset */
	u64 received; /* how many have come */
	u64 wanted;   /* the limit that would let all that is declared come */
	u64 finished; /* the end of the last transfer that has ended */
	u32 credit;   /* the limit always runs this far ahead of `finished` */
	u32 charged;  /* what is outstanding beyond the credit, and so lent by the pool */
	bool active;
};

void stp_grant_pool_init(struct stp_grant_pool *pool, u32 budget);

void stp_grant_open(struct stp_grant_pool *pool, struct stp_grant *grant, bool with_credit);
void stp_grant_close(struct stp_grant_pool *pool, struct stp_grant *grant);

/* Takes account of new `received`, `finished` and `wanted`. Returns whether it granted a block. */
bool stp_grant_update(struct stp_grant_pool *pool, struct stp_grant *grant);

/* Gives up on a silent sender using its blocks, until the next update. */
void stp_grant_forfeit(struct stp_grant_pool *pool, struct stp_grant *grant);

/* Grants a block to the stream that has waited longest and returns it, or NULL if it cannot. */
struct stp_grant *stp_grant_serve(struct stp_grant_pool *pool);

#endif
