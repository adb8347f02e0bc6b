/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The persistent regions that a QP has mapped. The provider performs WRITEs, READs and atomics in
 * them itself, on either host, and the engine only completes those. Whatever is not plainly
 * allowed goes to the engine as usual, which is what gives every error its status.
 *
 * Locks, in order: the QP's opening_lock, the context's mappers_lock, the QP's send queue, the
 * context's keys_lock.
 */
#ifndef STP_PROVIDER_MAPPED_H
#define STP_PROVIDER_MAPPED_H

#include <linux/futex.h>

#include "provider.h"

#define STP_CACHED_KEYS 8

struct stp_mapping {
	u32 key; /* zero in a free place */
	u32 valid_state;
	struct stp_region region;
	struct stp_lease *lease;
	const u32 *owner;
};

struct stp_local_key {
	u32 key;
	u32 unmappings; /* the device's count when the region was found whole */
	struct stp_region region;
};

/* The send queue's lock covers it. */
struct stp_mappings {
	u32 sent_until; /* the position past the latest request that the engine had to send */
	u32 generation; /* of the process, which changes in the child of a fork */
	struct stp_mapping regions[STP_MAX_MAPPINGS];
	struct stp_local_key keys[STP_CACHED_KEYS];
	struct stp_list node; /* among the context's mappers */
	struct stp_verbs_qp *qp;
};

extern u32 stp_process_generation;

/* Under the send queue's lock. Returns whether any of the drafts still needs the engine. */
bool stp_mapped_perform(struct stp_verbs_qp *qp);

/*
 * Under the same lock, with no draft. Performs a WRITE of one SGE, if it is short, before its draft
 * is written, which must then succeed and be marked as performed.
 */
bool stp_mapped_write_ahead(struct stp_verbs_qp *qp, const struct ibv_send_wr *wr);

/* Under the same lock. */
void stp_mapping_drop(struct stp_mapping *mapping);

static inline bool stp_mapping_is_live(const struct stp_mapping *mapping)
{
	return mapping->key &&
	       (!mapping->owner || stp_read_once(mapping->owner) & FUTEX_TID_MASK) &&
	       stp_read_once(&mapping->lease->state) == mapping->valid_state;
}

/* Under the opening_lock. Returns whether the region that has been opened is now mapped. */
bool stp_mappings_add(struct stp_verbs_qp *qp, const struct stp_direct_open_region *open);

/* Before the QP leaves its peer. */
void stp_mappings_free(struct stp_verbs_qp *qp);
void stp_mappings_free_all(struct stp_verbs_context *context);

/* The provider's own table of memory regions, by which it checks local keys. */
void stp_keys_add(struct stp_verbs_mr *mr);
/* On return no request is being performed with the key. */
void stp_keys_remove(struct stp_verbs_mr *mr);
bool stp_keys_look_up(struct stp_verbs_qp *qp, u32 key, struct stp_region *region);

/* Whether no part of the region has been unmapped since it was registered. */
bool stp_key_is_whole(struct ibv_context *context, u32 key);

#endif
