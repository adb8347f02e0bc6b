/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A ring of fixed-size descriptors with one producer and one consumer, each with a private
 * struct stp_ring over the same memory. A slot begins with a stamp, which the producer sets last
 * to one past the slot's position: the consumer polls the slot itself. The producer reads the
 * consumer's position only when the ring looks full. Neither trusts what the other wrote.
 */
#ifndef STP_ENGINE_BASE_RING_H
#define STP_ENGINE_BASE_RING_H

#include "base.h"

struct stp_ring_header {
	u32 consumed STP_CACHE_ALIGNED;
	u32 wants_doorbell STP_CACHE_ALIGNED; /* the consumer asks to hear of each descriptor */
	u32 backlog; /* a hint from a send queue's producer: the requests that it still waits for */
};

/* Where a ring lies. Its memory starts zeroed. */
struct stp_ring_map {
	void *memory;
	u32 slots; /* a power of two */
	u32 stride;
};

struct stp_ring {
	struct stp_ring_header *header;
	u32 mask;
	u32 stride;
	u32 position;
	u32 consumed; /* the producer's last sight of the header's */
};

static inline size_t stp_ring_bytes(u32 slots, u32 stride)
{
	return sizeof(struct stp_ring_header) + (size_t)slots * stride;
}

static inline void stp_ring_attach(struct stp_ring *ring, struct stp_ring_map map)
{
	*ring = (struct stp_ring){ .header = map.memory,
				   .mask = map.slots - 1,
				   .stride = map.stride };
}

static inline struct stp_ring_map stp_ring_map(const struct stp_ring *ring)
{
	return (struct stp_ring_map){ ring->header, ring->mask + 1, ring->stride };
}

static inline void *stp_ring_slot(const struct stp_ring *ring, u32 position)
{
	return (u8 *)(ring->header + 1) + (size_t)(position & ring->mask) * ring->stride;
}

/* Producer: learns how far the consumer has come. A position that cannot be is ignored. */
static inline void stp_ring_refresh(struct stp_ring *ring)
{
	u32 consumed = stp_load_acquire(&ring->header->consumed);

	if (consumed - ring->consumed <= ring->position - ring->consumed)
		ring->consumed = consumed;
}

/* Producer: free slots, as of the last refresh. */
static inline u32 stp_ring_room(const struct stp_ring *ring)
{
	return ring->mask + 1 - (ring->position - ring->consumed);
}

/* Producer: the slot to fill, or NULL if the ring is full. */
static inline void *stp_ring_reserve(struct stp_ring *ring)
{
	if (unlikely(!stp_ring_room(ring))) {
		stp_ring_refresh(ring);
		if (!stp_ring_room(ring))
			return NULL;
	}
	return stp_ring_slot(ring, ring->position);
}

/* `slot` is the one at the ring's position. */
static inline void stp_ring_publish_slot(struct stp_ring *ring, void *slot)
{
	stp_store_release((u32 *)slot, ++ring->position);
}

static inline void stp_ring_publish(struct stp_ring *ring)
{
	stp_ring_publish_slot(ring, stp_ring_slot(ring, ring->position));
}

/* Consumer: the descriptor at `position`, or NULL if it has not been published. */
static inline void *stp_ring_peek_at(const struct stp_ring *ring, u32 position)
{
	u32 *stamp = stp_ring_slot(ring, position);

	return stp_load_acquire(stamp) == position + 1 ? stamp : NULL;
}

static inline void *stp_ring_peek(const struct stp_ring *ring)
{
	return stp_ring_peek_at(ring, ring->position);
}

static inline void stp_ring_consume(struct stp_ring *ring, u32 count)
{
	ring->position += count;
	stp_store_release(&ring->header->consumed, ring->position);
}

#endif
