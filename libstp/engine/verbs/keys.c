// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "keys.h"

#include "engine.h"

/* A freed entry rests until this many others are free, so that a stale key stays wrong. */
#define RESTING_ENTRIES 256

_Static_assert(STP_MAX_MRS + STP_MAX_MWS + RESTING_ENTRIES < 1 << STP_KEY_INDEX_BITS,
	       "the key table is too small");

int stp_pd_create(struct stp_engine *engine, struct stp_pd **pd)
{
	if (engine->num_pds == STP_MAX_PDS)
		return -ENOMEM;
	*pd = stp_host_alloc(sizeof(**pd));
	if (!*pd)
		return -ENOMEM;
	(*pd)->engine = engine;
	engine->num_pds++;
	return 0;
}

int stp_pd_destroy(struct stp_pd *pd)
{
	if (pd->users)
		return -EBUSY;
	pd->engine->num_pds--;
	stp_host_free(pd);
	return 0;
}

void stp_keys_free(struct stp_keys *keys)
{
	for (size_t i = 0; i < STP_ARRAY_SIZE(keys->page); i++)
		stp_host_free(keys->page[i]);
}

static bool take_index(struct stp_keys *keys, u32 *index)
{
	struct stp_key **page = &keys->page[keys->used >> STP_KEY_PAGE_BITS];

	if (keys->num_free > RESTING_ENTRIES) {
		*index = keys->first_free;
		keys->first_free = stp_key_at(keys, *index)->next_free;
		keys->num_free--;
		return true;
	}
	if (!*page)
		*page = stp_host_alloc(sizeof(**page) << STP_KEY_PAGE_BITS);
	if (!*page)
		return false;
	*index = keys->used++;
	return true;
}

static u32 fresh_key(struct stp_engine *engine, u32 index, u32 previous)
{
	const u32 index_mask = ((1 << STP_KEY_INDEX_BITS) - 1) << STP_KEY_TAG_BITS;
	u32 key;

	do {
		key = (stp_host_random(engine) & ~index_mask) |
		      ((index ^ engine->keys.salt) << STP_KEY_TAG_BITS & index_mask);
	} while (!(key >> STP_KEY_TAG_BITS) || key == previous);
	return key;
}

static u32 *population(struct stp_keys *keys, enum stp_key_kind kind)
{
	return kind >= STP_KEY_REGION ? &keys->num_regions : &keys->num_windows;
}

struct stp_key *stp_key_create(struct stp_pd *pd, enum stp_key_kind kind)
{
	struct stp_keys *keys = &pd->engine->keys;
	u32 *count = population(keys, kind);
	struct stp_key *entry;
	u32 index;

	if (*count == (kind >= STP_KEY_REGION ? STP_MAX_MRS : STP_MAX_MWS) ||
	    !take_index(keys, &index))
		return NULL;
	entry = stp_key_at(keys, index);
	*entry = (struct stp_key){
		.key = fresh_key(pd->engine, index, entry->key),
		.kind = kind,
		.pd = pd,
	};
	++*count;
	pd->users++;
	return entry;
}

void stp_key_destroy(struct stp_key *entry)
{
	struct stp_keys *keys = &entry->pd->engine->keys;
	u32 index = stp_key_index(keys, entry->key);

	--*population(keys, entry->kind);
	entry->pd->users--;
	entry->kind = STP_KEY_FREE;
	if (keys->num_free++)
		stp_key_at(keys, keys->last_free)->next_free = index;
	else
		keys->first_free = index;
	keys->last_free = index;
}

void stp_keys_clear(struct stp_keys *keys)
{
	for (u32 i = 0; i < keys->used; i++)
		if (stp_key_at(keys, i)->kind != STP_KEY_FREE)
			stp_key_destroy(stp_key_at(keys, i));
}

static bool region_is_valid(const struct stp_region *region)
{
	const u32 known = (STP_ACCESS_FLUSH_GLOBAL << 1) - 1;
	u32 access = region->access;

	if (access & (STP_ACCESS_REMOTE_WRITE | STP_ACCESS_REMOTE_ATOMIC) &&
	    !(access & STP_ACCESS_LOCAL_WRITE))
		return false;
	return !(access & ~known) && region->length <= ~region->iova &&
	       region->length <= ~region->address;
}

int stp_region_register(struct stp_pd *pd, const struct stp_region *region, u32 *key)
{
	struct stp_key *entry;

	if (!region_is_valid(region))
		return -EINVAL;
	entry = stp_key_create(pd, STP_KEY_REGION);
	if (!entry)
		return -ENOMEM;
	entry->region = *region;
	*key = entry->key;
	return 0;
}

/* Finds a region that no window depends on, and withdraws what peers were told of it. */
static int release_region(struct stp_engine *engine, u32 key, struct stp_key **entry)
{
	*entry = stp_key_find(&engine->keys, key);
	if (!*entry || (*entry)->kind != STP_KEY_REGION)
		return -EINVAL;
	if ((*entry)->windows || (*entry)->named)
		return -EBUSY;
	stp_host_revoke(engine, NULL, key);
	return 0;
}

int stp_region_reregister(struct stp_pd *pd, const struct stp_region *region, u32 key)
{
	struct stp_key *entry;
	int error = region_is_valid(region) ? release_region(pd->engine, key, &entry) : -EINVAL;

	if (error)
		return error;
	entry->pd->users--;
	pd->users++;
	entry->pd = pd;
	entry->region = *region;
	entry->may_have_holes = false;
	return 0;
}

int stp_region_deregister(struct stp_engine *engine, u32 key)
{
	struct stp_key *entry;
	int error = release_region(engine, key, &entry);

	if (!error)
		stp_key_destroy(entry);
	return error;
}

const struct stp_key *stp_key_region(const struct stp_key *entry)
{
	const struct stp_keys *keys = &entry->pd->engine->keys;

	return entry->kind < STP_KEY_REGION ? stp_key_at(keys, stp_key_index(keys, entry->parent))
					    : entry;
}

bool stp_key_avoids_holes(const struct stp_key *entry, u64 address, u64 length)
{
	const struct stp_key *region = stp_key_region(entry);

	return !region->may_have_holes || !length ||
	       region->pd->engine->config.is_mapped(region->region.pages, address, length);
}
