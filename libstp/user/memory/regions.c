// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "regions.h"

#include <unistd.h>

#include "libstp/os/memlock.h"
#include "watch.h"

/* By all of the process's contexts. As in the kernel, a page counts once for each region. */
static u64 pages_charged;

static u64 cost_of(const struct stp_context *context, const struct stp_region *region)
{
	u64 page = getpagesize();

	if (!context->engine.config.strict || region->access & STP_ACCESS_ON_DEMAND)
		return 0;
	return (region->address % page + region->length + page - 1) / page;
}

static u64 cost_of_key(const struct stp_context *context, u32 key)
{
	const struct stp_key *entry = stp_key_find(&context->engine.keys, key);

	return entry ? cost_of(context, &entry->region) : 0;
}

static void refund(struct stp_context *context, u64 pages)
{
	__atomic_fetch_sub(&pages_charged, pages, __ATOMIC_RELAXED);
	context->pages_charged -= pages;
}

static int charge(struct stp_context *context, u64 pages)
{
	u64 total = __atomic_add_fetch(&pages_charged, pages, __ATOMIC_RELAXED);
	u64 limit = pages ? stp_memlock_limit() : UINT64_MAX;

	context->pages_charged += pages;
	if (total <= limit / getpagesize())
		return 0;
	refund(context, pages);
	return limit ? -ENOMEM : -EPERM;
}

static void *pages_of_key(const struct stp_context *context, u32 key)
{
	const struct stp_key *entry = stp_key_find(&context->engine.keys, key);

	return entry ? entry->region.pages : NULL;
}

static int set_region(struct stp_context *context, struct stp_pd *pd,
		      const struct stp_region *region, u32 *key)
{
	void *old_pages = pages_of_key(context, *key);
	int error;

	if (!stp_extents_reserve(&context->watch.extents))
		return -ENOMEM;
	error = *key ? stp_region_reregister(pd, region, *key)
		     : stp_region_register(pd, region, key);
	if (!error)
		stp_watch_replace(context, old_pages, stp_key_find(&context->engine.keys, *key));
	return error;
}

int stp_regions_register(struct stp_context *context, struct stp_pd *pd,
			 const struct stp_region *region, u32 *key)
{
	u64 before = cost_of_key(context, *key), after = cost_of(context, region);
	u64 growth = stp_excess(after, before);
	int error = !region->length && context->engine.config.strict ? -EINVAL
								     : charge(context, growth);

	if (error)
		return error;
	error = set_region(context, pd, region, key);
	refund(context, error ? growth : stp_excess(before, after));
	return error;
}

int stp_regions_deregister(struct stp_context *context, u32 key)
{
	u64 cost = cost_of_key(context, key);
	void *pages = pages_of_key(context, key);
	int error = stp_region_deregister(&context->engine, key);

	if (error)
		return error;
	stp_watch_replace(context, pages, NULL);
	refund(context, cost);
	return 0;
}

int stp_regions_check_whole(const struct stp_context *context, u32 key)
{
	const struct stp_key *entry = stp_key_find(&context->engine.keys, key);

	return entry && stp_key_has_holes(entry) ? -EFAULT : 0;
}

void stp_regions_refund_all(struct stp_context *context)
{
	refund(context, context->pages_charged);
}
