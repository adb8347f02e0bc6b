/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The window that protects the path. It shrinks when packets queue for long, or when more are
 * lost than a noisy link would explain. It is judged once for each round trip.
 */
#ifndef STP_CORE_SCHEDULED_CONGESTION_H
#define STP_CORE_SCHEDULED_CONGESTION_H

#include "libstp/core/base.h"

struct stp_congestion {
	u32 window; /* bytes */
	u32 packet_size;
	u64 smoothed_rtt; /* zero before the first sample */
	u64 base_rtt;
	bool slow_start;

	/* The round in progress. */
	bool window_limited;
	u64 round_rtt; /* the least seen */
	u64 delivered;
	u64 lost;
};

void stp_congestion_init(struct stp_congestion *congestion, u32 packet_size);
void stp_congestion_sample(struct stp_congestion *congestion, u64 rtt);
void stp_congestion_end_round(struct stp_congestion *congestion);

/* Several probes have gone unanswered. */
void stp_congestion_collapse(struct stp_congestion *congestion);

#endif
