/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The receiving end of an area. */
#ifndef STP_USER_SHM_RX_RING_H
#define STP_USER_SHM_RX_RING_H

#include "area.h"
#include "libstp/engine/verbs/engine.h"
#include "process.h"

struct stp_rx_ring {
	struct stp_engine *engine;
	struct stp_process *process;
	struct stp_shm_area *area;
	struct stp_ring ring;
	struct stp_origin origin;
	bool copies_alone; /* the sender never writes to our memory */

	/* The reference being delivered, which is always a batch of its own. */
	struct stp_reference *reference;
	u32 reference_room; /* for pieces, before the bounce buffer ends */
};

/* Takes over the mapping. `peer` names the sender. */
void stp_rx_ring_open(struct stp_rx_ring *rx_ring, struct stp_engine *engine,
		      struct stp_process *process, struct stp_shm_area *area, u64 peer);
void stp_rx_ring_close(struct stp_rx_ring *rx_ring);

/* Gives the engine one batch, of which there must be at least a packet. */
void stp_rx_ring_deliver(struct stp_rx_ring *rx_ring);

/* The part of that which is for the fast path. Returns whether it took any of the slots. */
bool stp_rx_ring_fast_path(struct stp_rx_ring *rx_ring, u32 waiting);

static inline bool stp_rx_ring_has_pending(const struct stp_rx_ring *rx_ring)
{
	return rx_ring->area && stp_ring_peek(&rx_ring->ring);
}

/* See stp_host_pull(). */
int stp_rx_ring_pull(const struct stp_packet *packet, const struct stp_span *spans, u32 count);
int stp_rx_ring_pull_part(const struct stp_packet *packet, u32 offset, const struct stp_span *spans,
			  u32 count);

#endif
