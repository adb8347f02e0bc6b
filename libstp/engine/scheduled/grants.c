// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "grants.h"

#define MAX_CREDIT (128 * 1024)
#define MIN_CREDIT 1024
#define MIN_SHARE  (64 * 1024)
#define LONG_BLOCK (4 * 1024 * 1024)

void stp_grant_pool_init(struct stp_grant_pool *pool, u32 budget)
{
	*pool = (struct stp_grant_pool){ .free_credit = budget / 4,
					 .capacity = budget - budget / 4 };
	pool->free = pool->capacity;
	stp_list_init(&pool->waiting);
}

void stp_grant_open(struct stp_grant_pool *pool, struct stp_grant *grant, bool with_credit)
{
	u32 credit = with_credit ? stp_min(pool->free_credit / 4, MAX_CREDIT) : 0;

	if (credit < MIN_CREDIT)
		credit = 0;
	*grant = (struct stp_grant){ .limit = credit, .credit = credit };
	stp_list_init(&grant->node);
	pool->free_credit -= credit;
}

static void set_active(struct stp_grant_pool *pool, struct stp_grant *grant, bool active)
{
	u32 change = (u32)active - grant->active;

	pool->active += change;
	pool->active_credit += change * grant->credit;
	grant->active = active;
}

void stp_grant_forfeit(struct stp_grant_pool *pool, struct stp_grant *grant)
{
	stp_list_remove(&grant->node);
	set_active(pool, grant, false);
	pool->free += grant->charged;
	grant->charged = 0;
}

void stp_grant_close(struct stp_grant_pool *pool, struct stp_grant *grant)
{
	stp_grant_forfeit(pool, grant);
	pool->free_credit += grant->credit;
}

/* First windows are unequal, so a share includes the stream's own. */
static u32 fair_share(const struct stp_grant_pool *pool)
{
	return stp_max((pool->capacity + pool->active_credit) / stp_max(pool->active, 1),
		       stp_min(MIN_SHARE, pool->capacity / 2));
}

static u64 outstanding(const struct stp_grant *grant)
{
	return grant->limit - grant->received;
}

static u32 entitlement(const struct stp_grant *grant, u32 share)
{
	return stp_min(stp_excess(grant->wanted, grant->limit),
		       stp_excess(share, outstanding(grant)));
}

static u32 unused_credit(const struct stp_grant *grant)
{
	return stp_excess(grant->credit, outstanding(grant));
}

static u32 available(const struct stp_grant_pool *pool, const struct stp_grant *grant)
{
	return pool->free + unused_credit(grant);
}

static void lend(struct stp_grant_pool *pool, struct stp_grant *grant, u32 block)
{
	u32 charge = stp_excess(block, unused_credit(grant));

	pool->free -= charge;
	grant->charged += charge;
	grant->limit += block;
}

bool stp_grant_update(struct stp_grant_pool *pool, struct stp_grant *grant)
{
	u32 repaid, share, entitled, least;

	grant->limit = stp_max(grant->limit, grant->finished + grant->credit);
	repaid = stp_excess(grant->charged, stp_excess(outstanding(grant), grant->credit));
	grant->charged -= repaid;
	pool->free += repaid;
	set_active(pool, grant, grant->received < grant->wanted);

	share = fair_share(pool);
	entitled = entitlement(grant, share);
	least = stp_min(stp_excess(grant->wanted, grant->limit), stp_min(share / 4, LONG_BLOCK));
	if (!entitled || entitled < least || stp_list_linked(&grant->node))
		return false;
	if (stp_list_empty(&pool->waiting) && available(pool, grant) >= least) {
		lend(pool, grant, stp_min(entitled, available(pool, grant)));
		return true;
	}
	stp_list_append(&pool->waiting, &grant->node);
	return false;
}

struct stp_grant *stp_grant_serve(struct stp_grant_pool *pool)
{
	struct stp_grant *grant;

	while ((grant = stp_list_first(&pool->waiting, struct stp_grant, node))) {
		u32 share = fair_share(pool), turn = stp_min(entitlement(grant, share), share / 2);

		if (turn > available(pool, grant))
			return NULL;
		stp_list_remove(&grant->node);
		if (turn) {
			lend(pool, grant, turn);
			return grant;
		}
	}
	return NULL;
}
