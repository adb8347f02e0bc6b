/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * N contexts that all talk to each other have N * N areas, and only the pages that have been
 * touched take memory. So a context has just a few wide tx rings, which use the whole of their
 * areas. The rest are narrow: they rewind early, and so keep to the first few slots and the front
 * of the bounce buffer. Rings that send enough to rewind take turns at being wide.
 */
#ifndef STP_USER_SHM_WIDTH_H
#define STP_USER_SHM_WIDTH_H

#include "area.h"

#define STP_MAX_WIDE_RINGS 11
#define STP_NARROW_PAYLOAD 4096
#define STP_NARROW_BOUNCE  (3 * STP_LEAST_PAGE)
/* The slots within an area's first two pages. */
#define STP_NARROW_SLOTS                                                       \
	((u32)((2UL * STP_LEAST_PAGE - offsetof(struct stp_shm_area, slots)) / \
	       sizeof(struct stp_slot)))
/* For packets. A rewind takes one more, and the receiver looks at the one after that. */
#define STP_NARROW_PACKETS (STP_NARROW_SLOTS - 2)

struct stp_tx_ring;

/* The tx rings of one context. It starts zeroed. */
struct stp_widths {
	u32 num_rings;
	u32 num_wide;
	u64 next_turn;
	/* The oldest first. One that has been narrowed stays until its pages are freed. */
	struct stp_tx_ring *wide[STP_MAX_WIDE_RINGS];
};

/* These two may narrow any of the context's rings, so none may be filling a batch. */
void stp_width_join(struct stp_tx_ring *tx_ring);
/* Before a narrow ring's batch: if it is near its end, widens or rewinds it. */
void stp_width_make_room(struct stp_tx_ring *tx_ring);

/* For a ring that has lost its receiver. */
void stp_width_release(struct stp_tx_ring *tx_ring);
void stp_width_leave(struct stp_tx_ring *tx_ring);

#endif
