/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The window that protects the path. It shrinks in proportion when packets queue for long, or when
 * more are lost than a noisy link would explain. It grows by steps that do not depend on its size,
 * so flows that share a queue converge on equal shares. It is judged once for each round trip.
 */
#ifndef STP_ENGINE_SCHEDULED_CONGESTION_H
#define STP_ENGINE_SCHEDULED_CONGESTION_H

#include "libstp/engine/base/base.h"

struct stp_congestion {
	u32 window;    /* bytes */
	u32 threshold; /* the window doubles up to this */
	u32 packet_size;
	u32 loss_debt;	  /* grows with each lost packet, and is paid off by those that arrive */
	u64 smoothed_rtt; /* zero before the first sample */
	u64 base_rtt;
	u64 crowded_since; /* every round since has had too much delay; or zero */
	u64 crowded_rtt;   /* the least in that time */
	u64 dipped_target; /* the round trip aimed at, and the window, before the last dip */
	u32 dipped_from;
	u8 calm_rounds; /* in a row, with little delay */
	bool has_lost;
	bool has_overflowed;

	/* The round in progress. */
	bool is_stale; /* its packets left before the window shrank */
	bool window_limited;
	bool overflowed;
	u64 round_rtt; /* the least seen */
	u64 delivered;
	u64 lost;
};

void stp_congestion_init(struct stp_congestion *congestion, u32 packet_size);
void stp_congestion_sample(struct stp_congestion *congestion, u64 rtt);

/* The fate of packets, in the order in which they were sent. */
void stp_congestion_deliver(struct stp_congestion *congestion, u32 bytes);
void stp_congestion_lose(struct stp_congestion *congestion, u32 bytes);

void stp_congestion_end_round(struct stp_congestion *congestion, u64 now);

/*
 * Whether the window should leave in many short bursts, which the reports then space out at the
 * path's rate. Long ones would overflow a short queue, and on a slow path delay themselves.
 */
static inline bool stp_congestion_spreads(const struct stp_congestion *congestion)
{
	return congestion->has_overflowed ||
	       (congestion->smoothed_rtt && congestion->base_rtt > STP_MSEC / 2);
}

/* The most to send before the receiver is asked for its state. */
static inline u32 stp_congestion_stride(const struct stp_congestion *congestion)
{
	if (!stp_congestion_spreads(congestion))
		return congestion->window / 4;
	return stp_max(congestion->window / 16, 2ULL * congestion->packet_size);
}

/* Several probes have gone unanswered. */
void stp_congestion_collapse(struct stp_congestion *congestion);

#endif
