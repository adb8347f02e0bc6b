// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "grants.h"

#define MAX_CREDIT (128 * 1024)
#define MIN_CREDIT 1024
#define MIN_SHARE  (64 * 1024)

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
	pool->active += (u32)active - grant->active;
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

static u32 fair_share(const struct stp_grant_pool *pool)
{
	return stp_max(pool->capacity / stp_max(pool->active, 1),
		       stp_min(MIN_SHARE, pool->capacity / 2));
}

/* What the stream may have now, and the least that is worth a packet. */
static u32 entitlement(const struct stp_grant_pool *pool, const struct stp_grant *grant, u32 *least)
{
	u64 needed = stp_excess(grant->wanted, grant->limit);
	u64 outstanding = grant->limit - grant->received - grant->credit;
	u32 share = fair_share(pool);

	*least = stp_max(stp_min(needed, share / 4), 1);
	return stp_min(needed, stp_excess(share, outstanding));
}

static bool lend(struct stp_grant_pool *pool, struct stp_grant *grant, u32 entitled, u32 least)
{
	u32 block = stp_min(entitled, pool->free);

	if (pool->free < least)
		return false;
	pool->free -= block;
	grant->charged += block;
	grant->limit += block;
	return true;
}

bool stp_grant_update(struct stp_grant_pool *pool, struct stp_grant *grant)
{
	u32 repaid, entitled, least;

	grant->limit = stp_max(grant->limit, grant->received + grant->credit);
	repaid = stp_excess(grant->charged, grant->limit - grant->received - grant->credit);
	grant->charged -= repaid;
	pool->free += repaid;
	set_active(pool, grant, grant->received < grant->wanted);

	entitled = entitlement(pool, grant, &least);
	if (entitled < least || stp_list_linked(&grant->node))
		return false;
	if (stp_list_empty(&pool->waiting) && lend(pool, grant, entitled, least))
		return true;
	stp_list_append(&pool->waiting, &grant->node);
	return false;
}

struct stp_grant *stp_grant_serve(struct stp_grant_pool *pool)
{
	struct stp_grant *grant;

	while ((grant = stp_list_first(&pool->waiting, struct stp_grant, node))) {
		u32 least, entitled = entitlement(pool, grant, &least);

		if (entitled && !lend(pool, grant, entitled, stp_min(least, entitled)))
			return NULL;
		stp_list_remove(&grant->node);
		if (entitled)
			return grant;
	}
	return NULL;
}
