/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Protection domains, and the table of keys for memory regions and windows. */
#ifndef STP_ENGINE_VERBS_KEYS_H
#define STP_ENGINE_VERBS_KEYS_H

#include "libstp/engine/abi/abi.h"
#include "libstp/engine/wire/packet.h"

struct stp_engine;
struct stp_named;
struct stp_qp;

struct stp_pd {
	struct stp_engine *engine;
	u32 users;
	u32 num_names;
	u32 closing; /* how many of those are */
	struct stp_named *names;
};

/* A key is 5 random bits, a salted index, and a tag that the user of a window may choose. */
#define STP_KEY_TAG_BITS   8
#define STP_KEY_INDEX_BITS 19
#define STP_KEY_PAGE_BITS  9

enum stp_key_kind {
	STP_KEY_FREE,
	STP_KEY_WINDOW_1,
	STP_KEY_WINDOW_2,
	STP_KEY_REGION,
	STP_KEY_FAST_REGION, /* a kernel client's, which its send queue registers */
};

struct stp_key {
	u32 key;
	u8 kind;
	bool bound; /* windows and fast regions only */
	/* Part of a region has been unmapped. A window's region may come to that at any time. */
	bool may_have_holes;
	bool is_closing; /* it takes no new request from a peer */
	u32 next_free;
	u32 windows; /* bound to this region */
	u32 parent;  /* the key of a bound window's region */
	struct stp_pd *pd;
	struct stp_qp *qp; /* the only one that a type 2 window serves */
	struct stp_named *named;
	struct stp_region region;
};

struct stp_keys {
	struct stp_key *page[1 << (STP_KEY_INDEX_BITS - STP_KEY_PAGE_BITS)];
	u32 salt;
	u32 used; /* entries below this index exist */
	u32 first_free, last_free, num_free;
	u32 num_regions, num_windows;
};

int stp_pd_create(struct stp_engine *engine, struct stp_pd **pd);
int stp_pd_destroy(struct stp_pd *pd);

/* Destroys every region and window. No QP may be left. */
void stp_keys_clear(struct stp_keys *keys);
void stp_keys_free(struct stp_keys *keys);

/* Returns NULL if `pd` or the table is full. The entry has a fresh key and nothing else. */
struct stp_key *stp_key_create(struct stp_pd *pd, enum stp_key_kind kind);
void stp_key_destroy(struct stp_key *entry);

int stp_region_register(struct stp_pd *pd, const struct stp_region *region, u32 *key);
/* The key stays the same. On failure the region is as it was. */
int stp_region_reregister(struct stp_pd *pd, const struct stp_region *region, u32 key);
int stp_region_deregister(struct stp_engine *engine, u32 key);

/* Whether a range of the host's addresses, within the key's, has stayed mapped. */
bool stp_key_avoids_holes(const struct stp_key *entry, u64 address, u64 length);

/* The region itself, or that of a bound window. */
const struct stp_key *stp_key_region(const struct stp_key *entry);

static inline bool stp_key_has_holes(const struct stp_key *entry)
{
	return unlikely(entry->may_have_holes) && stp_key_region(entry)->may_have_holes;
}

static inline struct stp_key *stp_key_at(const struct stp_keys *keys, u32 index)
{
	return &keys->page[index >> STP_KEY_PAGE_BITS][index & ((1 << STP_KEY_PAGE_BITS) - 1)];
}

static inline u32 stp_key_index(const struct stp_keys *keys, u32 key)
{
	return (key >> STP_KEY_TAG_BITS ^ keys->salt) & ((1 << STP_KEY_INDEX_BITS) - 1);
}

/* The live entry for `key`, whatever its tag; or NULL. */
static inline struct stp_key *stp_key_find_untagged(const struct stp_keys *keys, u32 key)
{
	u32 index = stp_key_index(keys, key);
	struct stp_key *entry;

	if (unlikely(index >= keys->used))
		return NULL;
	entry = stp_key_at(keys, index);
	return entry->kind != STP_KEY_FREE && !((entry->key ^ key) >> STP_KEY_TAG_BITS) ? entry
											: NULL;
}

static inline struct stp_key *stp_key_find(const struct stp_keys *keys, u32 key)
{
	u32 index = stp_key_index(keys, key);
	struct stp_key *entry;

	if (unlikely(index >= keys->used))
		return NULL;
	entry = stp_key_at(keys, index);
	return likely(entry->kind != STP_KEY_FREE && entry->key == key) ? entry : NULL;
}

static inline bool stp_region_contains(const struct stp_region *region, u64 address, u64 length)
{
	return address >= region->iova && length <= region->length &&
	       address - region->iova <= region->length - length;
}

STP_INLINE bool stp_region_allows(const struct stp_region *region, u32 access)
{
	return (region->access & access) == access;
}

/* Finds the host's address for a work request's `address`, if the region has all those bytes. */
STP_INLINE bool stp_region_locate(const struct stp_region *region, u64 address, u64 length,
				  u64 *host_address)
{
	*host_address = region->address + (address - region->iova);
	return stp_region_contains(region, address, length);
}

#endif
