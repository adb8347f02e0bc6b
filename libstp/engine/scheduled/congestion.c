// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "congestion.h"

#define FIRST_WINDOW	  (128 * 1024)
#define MAX_WINDOW	  (1U << 30)
#define MIN_PACKETS	  2
#define SHORT_PATH_TARGET (2500 * STP_USEC)
/* Delay may be only a peer that waits for a processor, so it leaves a flow this much. */
#define LEAST_FOR_DELAY (16 * 1024)
/* Noise loses less than one packet in so many, and never many more than that in a short time. */
#define LOSS_PRICE	      32
#define INNOCENT_LOST_PACKETS 4
#define ROUNDS_BEFORE_HASTE   6
#define LONGEST_CROWDING      (8 * STP_SEC)

void stp_congestion_init(struct stp_congestion *congestion, u32 packet_size)
{
	*congestion = (struct stp_congestion){
		.window = FIRST_WINDOW,
		.threshold = MAX_WINDOW,
		.packet_size = packet_size,
		.base_rtt = STP_NEVER,
		.round_rtt = STP_NEVER,
	};
}

void stp_congestion_sample(struct stp_congestion *c, u64 rtt)
{
	c->smoothed_rtt = c->smoothed_rtt ? (7 * c->smoothed_rtt + rtt) / 8 : rtt;
	c->base_rtt = stp_min(c->base_rtt, rtt);
	c->round_rtt = stp_min(c->round_rtt, rtt);
}

void stp_congestion_deliver(struct stp_congestion *c, u32 bytes)
{
	c->delivered += bytes;
	c->loss_debt = stp_excess(c->loss_debt, bytes);
}

void stp_congestion_lose(struct stp_congestion *c, u32 bytes)
{
	u32 innocent = LOSS_PRICE * INNOCENT_LOST_PACKETS * c->packet_size;

	c->has_lost = true;
	c->lost += bytes;
	c->loss_debt += LOSS_PRICE * bytes;
	c->overflowed |= c->loss_debt > innocent;
	c->loss_debt = stp_min(c->loss_debt, 2ULL * innocent);
}

static u32 smallest_window(const struct stp_congestion *c)
{
	return MIN_PACKETS * c->packet_size;
}

static void set_window(struct stp_congestion *c, u64 window)
{
	c->window = stp_max(stp_min(window, MAX_WINDOW), smallest_window(c));
}

/*
 * A flow that begins behind a standing queue takes it for part of the path, and would crowd out
 * those that know better. So on a short path the target does not depend on the base.
 */
static u64 target_rtt(const struct stp_congestion *c)
{
	return stp_max(SHORT_PATH_TARGET, c->base_rtt + c->base_rtt / 4);
}

static void shrink(struct stp_congestion *c, u64 window)
{
	set_window(c, window);
	c->threshold = c->window;
	c->calm_rounds = 0;
	c->is_stale = true;
}

static void yield_to_loss(struct stp_congestion *c)
{
	shrink(c, (u64)c->window * (c->lost > c->delivered ? 8 : 11) / 16);
}

static u32 delay_floor(const struct stp_congestion *c)
{
	return stp_max(LEAST_FOR_DELAY, smallest_window(c));
}

/*
 * Where the delay is great or the base in doubt, the window dips further, so that the queue runs
 * empty, and then doubles back. A base that falls meanwhile was wrong, and may still be.
 */
static void yield_to_delay(struct stp_congestion *c)
{
	u32 before = c->window, floor = delay_floor(c);
	u32 whole = c->threshold == MAX_WINDOW ? before : stp_max(before, c->threshold);
	bool in_doubt = target_rtt(c) > SHORT_PATH_TARGET && whole > c->dipped_from / 2 * 3;

	shrink(c, stp_max(whole * 11ULL / 16, floor));
	if (in_doubt || c->round_rtt >= 2 * target_rtt(c)) {
		set_window(c, stp_max(c->window / 4, floor));
		c->dipped_from = whole;
		c->dipped_target = target_rtt(c);
	}
	c->window = stp_min(c->window, before);
}

static void grow(struct stp_congestion *c)
{
	u64 step = stp_min((u64)c->packet_size << stp_excess(c->calm_rounds, ROUNDS_BEFORE_HASTE),
			   c->window / (c->has_overflowed ? 32 : 8));

	if (c->window < c->threshold)
		set_window(c, stp_min(2ULL * c->window, c->threshold));
	else
		set_window(c, c->window + stp_max(step, c->packet_size));
}

/*
 * Delay that outlasts our yielding belongs to the path: it has changed, or others keep its queue
 * full. The greater the delay, the sooner that is accepted.
 */
static void note_crowding(struct stp_congestion *c, u64 now)
{
	if (c->round_rtt <= target_rtt(c) || c->window > delay_floor(c)) {
		c->crowded_since = 0;
		return;
	}
	if (!c->crowded_since) {
		c->crowded_since = now;
		c->crowded_rtt = c->round_rtt;
	}
	c->crowded_rtt = stp_min(c->crowded_rtt, c->round_rtt);
	if (now - c->crowded_since > LONGEST_CROWDING >>
	    stp_min(c->crowded_rtt / target_rtt(c), 4)) {
		c->base_rtt = c->crowded_rtt;
		c->threshold = MAX_WINDOW;
		c->crowded_since = 0;
	}
}

static void judge_round(struct stp_congestion *c, u64 now)
{
	bool is_calm = true, is_late = false;

	if (c->round_rtt != STP_NEVER) {
		note_crowding(c, now);
		is_calm = c->round_rtt <= (c->base_rtt + target_rtt(c)) / 2;
		is_late = c->round_rtt > target_rtt(c);
		if (target_rtt(c) < c->dipped_target - c->dipped_target / 8)
			c->dipped_from = 0;
	}
	c->calm_rounds = is_calm ? stp_min(c->calm_rounds + c->window_limited, 32) : 0;
	c->has_overflowed |= c->overflowed;
	if (c->overflowed || (c->lost && !is_calm))
		yield_to_loss(c);
	else if (is_late && c->window > delay_floor(c))
		yield_to_delay(c);
	else if (c->window_limited && (!is_late || c->window + c->packet_size <= delay_floor(c)))
		grow(c);
}

void stp_congestion_end_round(struct stp_congestion *c, u64 now)
{
	if (c->is_stale)
		c->is_stale = false;
	else
		judge_round(c, now);
	c->window_limited = false;
	c->overflowed = false;
	c->round_rtt = STP_NEVER;
	c->delivered = 0;
	c->lost = 0;
}

void stp_congestion_collapse(struct stp_congestion *c)
{
	c->threshold = stp_max(c->threshold, c->window);
	set_window(c, stp_min(c->window, FIRST_WINDOW));
}
