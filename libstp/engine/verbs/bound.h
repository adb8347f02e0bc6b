/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The one bound on what all the QPs of a link have in flight, where that link can lose packets. It
 * doubles each round trip until the first loss or CNP, halves at each, and then grows slowly.
 */
#ifndef STP_ENGINE_VERBS_BOUND_H
#define STP_ENGINE_VERBS_BOUND_H

#include "libstp/engine/base/base.h"

#define STP_FIRST_BOUND (32 * 1024)
#define STP_LEAST_BOUND (8 * 1024)

/* In bytes. */
struct stp_bound {
	u32 size;
	u32 slow_start_end;
	u32 most;
	u32 acknowledged; /* since it last grew */
	u64 in_flight;
	u64 shrunk_at;
	u64 moved_at; /* when anything was last acknowledged */
};

/* The other end's queue is unknown, and likely the size of ours. */
static inline void stp_bound_init(struct stp_bound *bound, u32 receive_budget)
{
	u32 most = stp_min(stp_max(receive_budget / 2, STP_FIRST_BOUND / 2), 4 << 20);

	*bound = (struct stp_bound){ stp_min(STP_FIRST_BOUND, most), most, most, 0, 0, 0, 0 };
}

static inline void stp_bound_grow(struct stp_bound *bound, u32 packets, u32 packet_size, u64 now)
{
	u64 bytes = (u64)packets * packet_size;

	bound->moved_at = now;
	if (bound->size < bound->slow_start_end) {
		bound->size = stp_min(bound->size + bytes, bound->slow_start_end);
		return;
	}
	bound->acknowledged = stp_min(bound->acknowledged + bytes, bound->size);
	if (bound->acknowledged == bound->size) {
		bound->acknowledged = 0;
		bound->size = stp_min(bound->size + packet_size, bound->most);
	}
}

/* One overflow is felt by many QPs at about the same time, and counts once. */
static inline void stp_bound_shrink(struct stp_bound *bound, u64 now)
{
	if (now - bound->shrunk_at < STP_MSEC)
		return;
	bound->shrunk_at = now;
	bound->size = stp_max(bound->size / 2, STP_LEAST_BOUND);
	bound->slow_start_end = bound->size;
}

#endif
