/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Rings that the engine allocates and shares with the provider. */
#ifndef STP_ENGINE_VERBS_RING_MEMORY_H
#define STP_ENGINE_VERBS_RING_MEMORY_H

#include "host.h"

static inline int stp_ring_create(struct stp_ring *ring, u32 depth, u32 stride)
{
	struct stp_ring_map map = { .slots = stp_round_up_pow2(depth), .stride = stride };

	map.memory = stp_host_alloc_ring(stp_ring_bytes(map.slots, stride));
	stp_ring_attach(ring, map);
	return map.memory ? 0 : -ENOMEM;
}

static inline void stp_ring_destroy(struct stp_ring *ring)
{
	if (ring->header)
		stp_host_free_ring(ring->header, stp_ring_bytes(ring->mask + 1, ring->stride));
}

/* Consumer: drops what has been published, a ringful at most. */
static inline void stp_ring_discard(struct stp_ring *ring)
{
	for (u32 i = 0; i <= ring->mask && stp_ring_peek(ring); i++)
		stp_ring_consume(ring, 1);
}

#endif
