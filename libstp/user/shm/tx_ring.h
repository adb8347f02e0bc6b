/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sending end of an area, as a link. */
#ifndef STP_USER_SHM_TX_RING_H
#define STP_USER_SHM_TX_RING_H

#include "area.h"
#include "libstp/engine/verbs/engine.h"
#include "process.h"
#include "width.h"

#define STP_MAX_REFERENCES 32

/* As in tx.c, payload never takes the last slots, so that acknowledgements can pass it. */
#define STP_KEPT_SLOTS (STP_TX_PACKETS - STP_BURST_PACKETS)

/* Our own record of a reference, which lasts until its slot is consumed. */
struct stp_sent_reference {
	struct stp_reference *reference;
	const struct stp_qp *qp; /* NULL once revoked */
	u32 position;
	u32 length;
	u32 num_spans;
	struct stp_span spans[STP_MAX_SGE];
};

struct stp_tx_ring {
	struct stp_link link;
	struct stp_engine *engine;
	struct stp_process *process;
	struct stp_shm_area *area;
	struct stp_ring ring;
	u32 bounce_head, bounce_tail; /* running totals of bytes */
	u32 first_sent, num_sent;
	bool has_way_back;
	bool copies_what_fits;
	bool is_narrow;
	u32 narrow_from; /* the position at which it last became so */
	struct stp_widths *widths;
	u32 failed_references;
	u32 copy_only;			 /* bytes to send by copy, after a reference has failed */
	u32 bounce_heads[STP_SHM_SLOTS]; /* after each slot */
	struct stp_sent_reference sent[STP_MAX_REFERENCES];
};

/*
 * Takes over the mapping. Under a threshold of zero, which is the default, a wide ring copies even
 * a long message if that fits in it.
 */
struct stp_tx_ring *stp_tx_ring_create(struct stp_engine *engine, struct stp_process *process,
				       struct stp_shm_area *area, struct stp_widths *widths,
				       u32 threshold);
void stp_tx_ring_destroy(struct stp_tx_ring *tx_ring);

/* The receiver has gone: from now on packets vanish. */
void stp_tx_ring_abandon(struct stp_tx_ring *tx_ring);

/* Does the half of a copy that the receiver has left to us. Returns whether there was one. */
bool stp_tx_ring_help(struct stp_tx_ring *tx_ring);

/* See stp_host_revoke(). */
void stp_tx_ring_revoke(struct stp_tx_ring *tx_ring, const struct stp_qp *qp, u32 key);
/* The same for every reference that has bytes at these addresses. */
void stp_tx_ring_revoke_range(struct stp_tx_ring *tx_ring, u64 start, u64 end);

/* The rest is for the tx ring's own files. */

/* Learns what the receiver has consumed. */
void stp_tx_ring_reclaim(struct stp_tx_ring *tx_ring);

/* The link's `fast_path`. */
bool stp_tx_ring_fast_path(struct stp_qp *qp);

/*
 * Each slot's line must come from the receiver's cache, so this asks for several at once. It takes
 * a store: a prefetch leaves a shared line shared.
 */
static inline void stp_tx_ring_claim_slots(struct stp_tx_ring *tx_ring, u32 count)
{
	struct stp_shm_area *area = tx_ring->area;
	u32 first = tx_ring->ring.position;

	for (u32 i = 1; i < count; i++)
		stp_write_once(&stp_shm_area_slot(area, first + i)->length, 0);
}

static inline u32 stp_narrow_slots_left(const struct stp_tx_ring *tx_ring)
{
	return STP_NARROW_PACKETS - tx_ring->ring.position % STP_SHM_SLOTS;
}

static inline u32 stp_narrow_bytes_left(const struct stp_tx_ring *tx_ring)
{
	return STP_NARROW_BOUNCE - tx_ring->bounce_head % STP_BOUNCE_SIZE;
}

static inline u32 stp_slot_room(const struct stp_tx_ring *tx_ring)
{
	u32 room = stp_ring_room(&tx_ring->ring);

	return unlikely(tx_ring->is_narrow) ? stp_min(room, stp_narrow_slots_left(tx_ring)) : room;
}

/* A payload is never split, so up to one may be wasted at the end of a wide bounce buffer. */
static inline u32 stp_bounce_room(const struct stp_tx_ring *tx_ring)
{
	u32 used = tx_ring->bounce_head - tx_ring->bounce_tail;

	if (unlikely(tx_ring->is_narrow))
		return stp_min(stp_excess(STP_BOUNCE_SIZE, used), stp_narrow_bytes_left(tx_ring));
	return stp_excess(STP_BOUNCE_SIZE - STP_LOCAL_PAYLOAD, used);
}

static inline void *stp_bounce_take(struct stp_tx_ring *tx_ring, struct stp_slot *slot, u32 size)
{
	u32 offset = tx_ring->bounce_head % STP_BOUNCE_SIZE;

	size = (size + STP_CACHE_LINE - 1) & -STP_CACHE_LINE;
	if (size > STP_BOUNCE_SIZE - offset) {
		tx_ring->bounce_head += STP_BOUNCE_SIZE - offset;
		offset = 0;
	}
	tx_ring->bounce_head += size;
	slot->bounce_offset = offset;
	return tx_ring->area->bounce + offset;
}

#endif
