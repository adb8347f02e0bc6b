// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "credit.h"

#define PERIOD		  (64 * STP_MSEC)
#define LEAST_UNSCHEDULED 2048
#define MOST_AFTER_PAUSE  (128 * 1024)
#define LEAST_SHARE	  (64 * 1024)

/* Each new turn has to wake a sender, which takes as long as sending 100 KB does. */
#define TURN  (1024 * 1024)
#define ROUND (16 * TURN) /* but a crowd has shorter ones, so that none waits long */

void stp_credit_pool_init(struct stp_credit_pool *pool, u32 budget)
{
	*pool = (struct stp_credit_pool){ .budget = budget };
	stp_list_init(&pool->waiting);
}

void stp_credit_init(struct stp_credit *credit)
{
	*credit = (struct stp_credit){ .period = STP_NEVER };
	stp_list_init(&credit->node);
}

static void count_sender(struct stp_credit_pool *pool, struct stp_credit *credit, u64 now)
{
	u64 period = now / PERIOD;

	if (period != pool->period) {
		pool->senders[1] = period == pool->period + 1 ? pool->senders[0] : 0;
		pool->senders[0] = 0;
		pool->period = period;
	}
	pool->senders[0] += credit->period != period;
	credit->period = period;
}

static u32 num_senders(const struct stp_credit_pool *pool)
{
	return stp_max(stp_max(pool->senders[0], pool->senders[1]), 1);
}

/*
 * What each of so many peers may send unasked. Those that came earlier still hold a larger figure,
 * and only a share that falls with the square keeps the sum of all within the budget.
 */
static u32 unasked_share(const struct stp_credit_pool *pool, u32 peers)
{
	return stp_max(pool->budget / 2 / peers / peers, LEAST_UNSCHEDULED);
}

static u32 unscheduled(const struct stp_credit_pool *pool)
{
	return unasked_share(pool, num_senders(pool));
}

static u32 capacity(const struct stp_credit_pool *pool)
{
	u64 reserved = stp_excess(num_senders(pool), pool->requesting) * unscheduled(pool);

	return pool->budget - stp_min(reserved, pool->budget / 4);
}

static u32 fair_share(const struct stp_credit_pool *pool)
{
	return stp_max(capacity(pool) / stp_max(pool->requesting, 1),
		       stp_min(LEAST_SHARE, capacity(pool)));
}

static void set_lent(struct stp_credit_pool *pool, struct stp_credit *credit, u32 lent)
{
	pool->lent += lent - credit->lent;
	credit->lent = lent;
}

void stp_credit_release(struct stp_credit_pool *pool, struct stp_credit *credit)
{
	stp_list_remove(&credit->node);
	set_lent(pool, credit, 0);
	pool->requesting -= credit->is_requesting;
	credit->is_requesting = false;
}

bool stp_credit_update(struct stp_credit_pool *pool, struct stp_credit *credit, u64 received,
		       bool is_requesting, u64 now)
{
	u32 share, available;

	count_sender(pool, credit, now);
	set_lent(pool, credit, stp_excess(credit->lent, received - credit->received));
	credit->turn = stp_excess(credit->turn, received - credit->received);
	credit->received = received;
	if (!is_requesting) {
		stp_credit_release(pool, credit);
		return false;
	}
	pool->requesting += !credit->is_requesting;
	credit->is_requesting = true;
	share = fair_share(pool);
	if (stp_list_linked(&credit->node) || credit->lent > share - share / 8)
		return false;
	available = stp_excess(capacity(pool), pool->lent);
	if ((stp_list_empty(&pool->waiting) || credit->turn) &&
	    credit->lent + available >= share - share / 4) {
		set_lent(pool, credit, stp_min(share, credit->lent + available));
		return true;
	}
	if (credit->lent <= share / 4)
		stp_list_append(&pool->waiting, &credit->node);
	return false;
}

struct stp_credit *stp_credit_serve(struct stp_credit_pool *pool)
{
	struct stp_credit *credit = stp_list_first(&pool->waiting, struct stp_credit, node);
	u32 available = stp_excess(capacity(pool), pool->lent), share;

	if (!credit)
		return NULL;
	/* A slow sender may hold most of a large budget for a long time, so a part will do. */
	share = stp_min(stp_max(fair_share(pool), credit->lent),
			credit->lent + stp_max(available, LEAST_SHARE));
	if (share - credit->lent > available)
		return NULL;
	stp_list_remove(&credit->node);
	set_lent(pool, credit, share);
	credit->turn = stp_excess(stp_min(TURN, ROUND / pool->requesting), share);
	return credit;
}

u64 stp_credit_limit(const struct stp_credit_pool *pool, const struct stp_credit *credit)
{
	return credit->received + (credit->is_requesting ? credit->lent : unscheduled(pool));
}

u32 stp_credit_after_pause(const struct stp_credit_pool *pool, u32 num_peers)
{
	return stp_min(unasked_share(pool, stp_max(num_peers, 1)), MOST_AFTER_PAUSE);
}
