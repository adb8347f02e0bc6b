/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Congestion control, after Copa (Arun and Balakrishnan, NSDI 2018). The window moves toward the
 * size at which the flow keeps `target` bytes in the path's queue. Beside a flow that never lets
 * that queue empty, the target grows and shrinks as TCP's window would.
 *
 * Three things are added. Delay below a floor is ignored, since hosts in software cannot time more
 * finely. The window also yields to ECN marks, and to more loss than a noisy link would explain.
 */
#ifndef STP_ENGINE_PEER_CONGESTION_H
#define STP_ENGINE_PEER_CONGESTION_H

#include "libstp/engine/base/base.h"

/* The least of the samples in the present period and the one before. */
struct stp_recent_min {
	u64 value[2];
	u64 since;
};

struct stp_congestion {
	u32 window;
	u32 target;
	u32 datagram_size;
	u32 velocity;	  /* the window moves by so many targets in a round trip */
	u32 loss_debt;	  /* grows with each lost byte, and is paid off by those that arrive */
	u32 pipe;	  /* what the path held in the last round, apart from its queue */
	u64 smoothed_rtt; /* zero before the first sample */
	u64 rtt_variation;
	struct stp_recent_min base_rtt, standing_rtt;
	u64 greatest_delay; /* since the queue was last nearly empty */
	u64 first_delay;    /* when it began to compete */
	u64 next_departure;
	u8 rounds_queued;   /* since then */
	u8 rounds_steady;   /* in which the window has moved the same way */
	u8 recovery_rounds; /* left since it last yielded */
	bool is_rising;
	bool is_starting;
	bool has_competed; /* the target has met a loss */

	/* The round trip in progress. */
	u64 round_began;
	u64 delivered;
	u32 first_window;
	bool is_limited; /* by the window, in this round or the last */
	bool was_limited;
	bool has_yielded;
};

void stp_congestion_init(struct stp_congestion *c, u32 datagram_size, u64 now);
void stp_congestion_sample(struct stp_congestion *c, u64 rtt, u64 now);
void stp_congestion_deliver(struct stp_congestion *c, u32 bytes);
void stp_congestion_lose(struct stp_congestion *c, u32 bytes);

/* The path has marked a datagram. */
void stp_congestion_mark(struct stp_congestion *c);

/* A datagram that left after this round began has been heard of. */
void stp_congestion_end_round(struct stp_congestion *c, u64 now);

/* Nothing has been heard for a long while, so what was known of the path may be wrong. */
void stp_congestion_restart(struct stp_congestion *c);

/* Moves `next_departure` on. Nothing new may leave before then. */
void stp_congestion_pace(struct stp_congestion *c, u32 bytes, u64 now);

/* The most to send at once. */
u32 stp_congestion_quantum(const struct stp_congestion *c);

#endif
