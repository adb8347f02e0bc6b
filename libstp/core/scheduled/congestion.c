// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "congestion.h"

#define FIRST_WINDOW	      (128 * 1024)
#define MAX_WINDOW	      (1U << 30)
#define MIN_PACKETS	      2
#define TOLERATED_DELAY	      (2 * STP_MSEC)
#define TOLERATED_LOSS	      16 /* one part in so many */
#define INNOCENT_LOST_PACKETS 2

void stp_congestion_init(struct stp_congestion *congestion, u32 packet_size)
{
	*congestion = (struct stp_congestion){
		.window = FIRST_WINDOW,
		.packet_size = packet_size,
		.base_rtt = STP_NEVER,
		.round_rtt = STP_NEVER,
		.slow_start = true,
	};
}

void stp_congestion_sample(struct stp_congestion *c, u64 rtt)
{
	c->smoothed_rtt = c->smoothed_rtt ? (7 * c->smoothed_rtt + rtt) / 8 : rtt;
	c->base_rtt = stp_min(c->base_rtt, rtt);
	c->round_rtt = stp_min(c->round_rtt, rtt);
}

static u32 smallest_window(const struct stp_congestion *c)
{
	return MIN_PACKETS * c->packet_size;
}

static void shrink(struct stp_congestion *c, u32 sixteenths)
{
	c->window = stp_max((u64)c->window * sixteenths / 16, smallest_window(c));
	c->slow_start = false;
}

static void grow(struct stp_congestion *c)
{
	u32 step = c->slow_start ? c->window : stp_max(2ULL * c->packet_size, c->window / 16);

	c->window = stp_min((u64)c->window + step, MAX_WINDOW);
}

void stp_congestion_end_round(struct stp_congestion *c)
{
	u64 delay = c->round_rtt == STP_NEVER ? 0 : c->round_rtt - c->base_rtt;
	u64 tolerated = TOLERATED_DELAY + c->base_rtt / 8;
	bool heavy_loss = c->lost > (u64)INNOCENT_LOST_PACKETS * c->packet_size &&
			  c->lost * TOLERATED_LOSS > c->lost + c->delivered;

	if (heavy_loss || (c->lost && delay > tolerated / 2)) {
		shrink(c, 11);
	} else if (delay > tolerated) {
		/* A delay that our own packets cannot explain means that the path has changed. */
		if (c->window == smallest_window(c))
			c->base_rtt = c->round_rtt;
		shrink(c, 13);
	} else if (c->window_limited) {
		grow(c);
	}
	c->window_limited = false;
	c->round_rtt = STP_NEVER;
	c->delivered = 0;
	c->lost = 0;
}

void stp_congestion_collapse(struct stp_congestion *c)
{
	c->window = stp_max(stp_min(c->window, FIRST_WINDOW), smallest_window(c));
	c->slow_start = true;
}
