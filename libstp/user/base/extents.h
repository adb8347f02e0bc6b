/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The parts of a context's regions that have been mapped ever since they were registered. A region
 * begins as one extent, and its `pages` is the tree of those that it has left. Nothing here calls
 * malloc(), from within which it is called.
 */
#ifndef STP_USER_BASE_EXTENTS_H
#define STP_USER_BASE_EXTENTS_H

#include "libstp/engine/verbs/keys.h"
#include "libstp/os/intervals.h"

struct stp_extents {
	struct stp_interval *all;
	struct stp_extent *spare;
	struct stp_extent_slab *slabs;
};

/* After a success, the next stp_extents_add() has the memory that it needs. */
bool stp_extents_reserve(struct stp_extents *extents);
void stp_extents_add(struct stp_extents *extents, struct stp_key *region);

/* `pages` is what a region had when it was deregistered or changed. */
void stp_extents_drop(struct stp_extents *extents, void *pages);

/* Takes a range out of every region. */
void stp_extents_cut(struct stp_extents *extents, u64 start, u64 end);

void stp_extents_free(struct stp_extents *extents);

/* See stp_engine_config.is_mapped. */
bool stp_extents_cover(void *pages, u64 address, u64 length);

#endif
