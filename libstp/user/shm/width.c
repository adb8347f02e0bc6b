// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "width.h"

#include <sys/mman.h>
#include <unistd.h>

#include "tx_ring.h"

/* What a context's tx rings may take between them, until only the fewest are wide. */
#define BUDGET		 (3584UL * 1024)
#define LEAST_WIDE_RINGS 3
#define NARROW_COST	 (2UL * STP_LEAST_PAGE + (size_t)STP_NARROW_BOUNCE)
#define WIDENING_COST	 (offsetof(struct stp_shm_area, shares) - NARROW_COST)

/* Changing places costs some hundred page faults. */
#define TURN (100 * STP_MSEC)

_Static_assert(BUDGET / WIDENING_COST == STP_MAX_WIDE_RINGS, "the list fits the budget");
_Static_assert(STP_NARROW_PACKETS >= 4 * STP_KEPT_SLOTS, "most slots are for requests");

static u32 places(const struct stp_widths *widths)
{
	return stp_max(stp_excess(BUDGET, widths->num_rings * NARROW_COST) / WIDENING_COST,
		       LEAST_WIDE_RINGS);
}

static void set_narrow(struct stp_tx_ring *tx_ring, bool is_narrow)
{
	tx_ring->is_narrow = is_narrow;
	tx_ring->link.max_payload = is_narrow ? STP_NARROW_PAYLOAD : STP_LOCAL_PAYLOAD;
}

/* Positions come round, so the old stamp of a slot that is passed over would become valid again. */
static void expire_stamps(struct stp_tx_ring *tx_ring, u32 first, u32 end)
{
	for (u32 i = first; i < end; i++)
		stp_write_once(&tx_ring->area->slots[i].stamp, tx_ring->ring.consumed);
}

/* Fails while the receiver is still in the previous lap, whose slots the rewind would pass. */
static bool rewind_slots(struct stp_tx_ring *tx_ring)
{
	struct stp_ring *ring = &tx_ring->ring;
	u32 index = ring->position % STP_SHM_SLOTS;
	struct stp_slot *slot = &tx_ring->area->slots[index];

	if (ring->position - ring->consumed > index)
		return false;
	expire_stamps(tx_ring, index + 1, STP_NARROW_SLOTS);
	slot->kind = STP_SLOT_REWIND;
	tx_ring->bounce_heads[STP_SHM_SLOTS - 1] = tx_ring->bounce_head;
	stp_store_release(&slot->stamp, ring->position + 1);
	ring->position = stp_shm_next_lap(ring->position);
	stp_process_kick(tx_ring->process);
	return true;
}

static void rewind_bounce(struct stp_tx_ring *tx_ring)
{
	bool is_empty = tx_ring->bounce_tail == tx_ring->bounce_head;

	tx_ring->bounce_head += -tx_ring->bounce_head % STP_BOUNCE_SIZE;
	if (is_empty)
		tx_ring->bounce_tail = tx_ring->bounce_head;
}

static bool narrow(struct stp_tx_ring *tx_ring)
{
	stp_tx_ring_reclaim(tx_ring);
	if (!rewind_slots(tx_ring))
		return false;
	rewind_bounce(tx_ring);
	set_narrow(tx_ring, true);
	tx_ring->narrow_from = tx_ring->ring.position;
	return true;
}

static void widen(struct stp_tx_ring *tx_ring)
{
	set_narrow(tx_ring, false);
	tx_ring->widths->wide[tx_ring->widths->num_wide++] = tx_ring;
}

/* It fails for a program that has locked its memory, and so wants to keep it. */
static void free_pages(const void *from, const void *to)
{
	uintptr_t page = getpagesize();
	uintptr_t start = ((uintptr_t)from + page - 1) & -page, end = (uintptr_t)to & -page;

	if (start < end)
		madvise((void *)start, end - start, MADV_REMOVE);
}

static bool give_up_place(const struct stp_tx_ring *tx_ring)
{
	struct stp_widths *widths = tx_ring->widths;
	u32 before = widths->num_wide;

	widths->num_wide = 0;
	for (u32 i = 0; i < before; i++)
		if (widths->wide[i] != tx_ring)
			widths->wide[widths->num_wide++] = widths->wide[i];
	return widths->num_wide != before;
}

void stp_width_release(struct stp_tx_ring *tx_ring)
{
	const struct stp_shm_area *area = tx_ring->area;

	if (!give_up_place(tx_ring))
		return;
	free_pages(area->slots + STP_NARROW_SLOTS, area->bounce);
	free_pages(area->bounce + (size_t)STP_NARROW_BOUNCE, area->shares);
}

/* Frees the places that narrowed rings no longer need. Returns how many rings are still wide. */
static u32 release_narrowed(struct stp_widths *widths)
{
	u32 still_wide = 0;

	for (u32 i = widths->num_wide; i--;) {
		struct stp_tx_ring *tx_ring = widths->wide[i];

		if (!tx_ring->is_narrow) {
			still_wide++;
			continue;
		}
		stp_tx_ring_reclaim(tx_ring);
		if (!stp_before(tx_ring->ring.consumed, tx_ring->narrow_from))
			stp_width_release(tx_ring);
	}
	return still_wide;
}

static void narrow_oldest(const struct stp_widths *widths, u32 count)
{
	for (u32 i = 0; count && i < widths->num_wide; i++)
		count -= !widths->wide[i]->is_narrow && narrow(widths->wide[i]);
}

static bool has_free_place(struct stp_widths *widths)
{
	narrow_oldest(widths, stp_excess(release_narrowed(widths), places(widths)));
	return widths->num_wide < places(widths);
}

void stp_width_join(struct stp_tx_ring *tx_ring)
{
	tx_ring->widths->num_rings++;
	if (has_free_place(tx_ring->widths))
		widen(tx_ring);
	else
		set_narrow(tx_ring, true);
}

void stp_width_leave(struct stp_tx_ring *tx_ring)
{
	give_up_place(tx_ring);
	tx_ring->widths->num_rings--;
}

static bool holds_place(const struct stp_tx_ring *tx_ring)
{
	for (u32 i = 0; i < tx_ring->widths->num_wide; i++)
		if (tx_ring->widths->wide[i] == tx_ring)
			return true;
	return false;
}

/* If there is no place, one may be free by the next time. */
static bool try_widening(struct stp_tx_ring *tx_ring)
{
	struct stp_widths *widths = tx_ring->widths;

	if (has_free_place(widths) && !holds_place(tx_ring)) {
		expire_stamps(tx_ring, STP_NARROW_SLOTS, STP_SHM_SLOTS);
		widen(tx_ring);
		return true;
	}
	if (tx_ring->engine->now >= widths->next_turn) {
		widths->next_turn = tx_ring->engine->now + TURN;
		narrow_oldest(widths, 1);
	}
	return false;
}

void stp_width_make_room(struct stp_tx_ring *tx_ring)
{
	bool lacks_slots = stp_narrow_slots_left(tx_ring) <= STP_KEPT_SLOTS;
	bool lacks_bytes =
		stp_narrow_bytes_left(tx_ring) < STP_NARROW_PAYLOAD + STP_PACKET_OVERHEAD;

	if (!(lacks_slots || lacks_bytes) || try_widening(tx_ring))
		return;
	stp_tx_ring_reclaim(tx_ring);
	if (lacks_slots)
		rewind_slots(tx_ring);
	if (lacks_bytes)
		rewind_bounce(tx_ring);
}
