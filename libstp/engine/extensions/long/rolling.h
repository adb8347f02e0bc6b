/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Unregistered memory, of which a rolling window is ready for use. Blocks are aligned in the
 * address space, so a window never touches more pages than its size holds.
 */
#ifndef STP_ENGINE_EXTENSIONS_LONG_ROLLING_H
#define STP_ENGINE_EXTENSIONS_LONG_ROLLING_H

#include "libstp/engine/verbs/buffer.h"
#include "pager.h"

/* Offsets, in order: kept <= ready <= asked <= length. */
struct stp_rolling {
	struct stp_buffer buffer; /* stands for this memory wherever the engine takes a buffer */
	struct stp_mapper mapper; /* only ready bytes can be mapped */
	struct stp_qp *qp;	  /* runs when a job ends */
	struct stp_pager *pager;
	u64 address;
	u64 length;
	u64 kept;
	u64 ready;
	u64 asked;
	u64 moved_at; /* when a job last ended */
	u8 block_shift;
	bool is_resting; /* it readies nothing until the peer is heard again */
	bool is_busy;
	bool holds_blocks;
	bool has_failed;
};

/* `window` is a power of two. */
void stp_rolling_init(struct stp_rolling *rolling, struct stp_qp *qp, struct stp_pager *pager,
		      u64 address, u64 length, u32 window);

/* The bytes below `unneeded` may go, to make room for the next. No packet may still name them. */
void stp_rolling_advance(struct stp_rolling *rolling, u64 unneeded);

/* For each tick: gives back a window that has stood still for too long, and rests. */
void stp_rolling_expire(struct stp_rolling *rolling);

/* Gives everything back. Returns false while that is under way. */
bool stp_rolling_release(struct stp_rolling *rolling);

static inline u32 stp_rolling_window(const struct stp_rolling *rolling)
{
	return STP_PAGER_SLOTS << rolling->block_shift;
}

#endif
