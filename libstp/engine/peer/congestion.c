// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "congestion.h"

#define FIRST_WINDOW   (64 * 1024)
#define MAX_WINDOW     (1U << 30)
#define DEFAULT_TARGET (16 * 1024)
#define HASTY_TARGET   (160 * 1024)
#define DELAY_FLOOR    (500 * STP_USEC)
#define BASE_PERIOD    (10 * STP_SEC)

#define ROUNDS_BEFORE_HASTE	3
#define ROUNDS_BEFORE_COMPETING 8
#define RECOVERY_ROUNDS		16

/* Noise loses less than one datagram in so many, and never many more than that in a short time. */
#define LOSS_PRICE	24
#define INNOCENT_LOSSES 6

/* One burst takes no longer than this at the bottleneck. */
#define QUANTUM		 (2 * STP_MSEC)
#define RECOVERY_QUANTUM (200 * STP_USEC)

/* A sender whose timer was late may catch up by this much. */
#define PACING_SLACK (500 * STP_USEC)

static u64 least(const struct stp_recent_min *min)
{
	return stp_min(min->value[0], min->value[1]);
}

static void add_sample(struct stp_recent_min *min, u64 sample, u64 period, u64 now)
{
	if (now - min->since > period) {
		min->value[1] = min->value[0];
		min->value[0] = sample;
		min->since = now;
	}
	min->value[0] = stp_min(min->value[0], sample);
}

void stp_congestion_init(struct stp_congestion *c, u32 datagram_size, u64 now)
{
	const struct stp_recent_min unknown = { { STP_NEVER, STP_NEVER }, now };

	*c = (struct stp_congestion){
		.window = FIRST_WINDOW,
		.first_window = FIRST_WINDOW,
		.target = DEFAULT_TARGET,
		.datagram_size = datagram_size,
		.velocity = 1,
		.base_rtt = unknown,
		.standing_rtt = unknown,
		.is_starting = true,
		.round_began = now,
	};
}

static u64 queueing_delay(const struct stp_congestion *c)
{
	return stp_excess(stp_excess(least(&c->standing_rtt), least(&c->base_rtt)), DELAY_FLOOR);
}

static void set_window(struct stp_congestion *c, u64 window)
{
	c->window = stp_max(stp_min(window, MAX_WINDOW), 4ULL * c->datagram_size);
}

void stp_congestion_sample(struct stp_congestion *c, u64 rtt, u64 now)
{
	u64 error = stp_max(rtt, c->smoothed_rtt) - stp_min(rtt, c->smoothed_rtt);

	c->rtt_variation = c->smoothed_rtt ? (3 * c->rtt_variation + error) / 4 : rtt / 2;
	c->smoothed_rtt = c->smoothed_rtt ? (7 * c->smoothed_rtt + rtt) / 8 : rtt;
	add_sample(&c->base_rtt, rtt, BASE_PERIOD, now);
	add_sample(&c->standing_rtt, rtt, c->smoothed_rtt / 4, now);
	c->greatest_delay = stp_max(c->greatest_delay, queueing_delay(c));
	if (queueing_delay(c) <= c->greatest_delay / 3) {
		c->rounds_queued = 0;
		c->greatest_delay = 0;
		c->target = DEFAULT_TARGET;
		c->has_competed = false;
	}
}

static bool is_over_target(const struct stp_congestion *c)
{
	return c->smoothed_rtt && c->window * (queueing_delay(c) / STP_USEC) >
					  c->target * (least(&c->standing_rtt) / STP_USEC);
}

static void slow_down(struct stp_congestion *c)
{
	c->velocity = 1;
	c->rounds_steady = 0;
}

/* What the window moves by in a round trip. A queue too short to show as delay takes small steps.
 */
static u32 stride(const struct stp_congestion *c, bool should_rise)
{
	return stp_min(c->target, should_rise && c->recovery_rounds ? c->window / 16 : c->window);
}

void stp_congestion_deliver(struct stp_congestion *c, u32 bytes)
{
	bool should_rise = !is_over_target(c);
	u64 step;

	c->delivered += bytes;
	c->loss_debt = stp_excess(c->loss_debt, bytes);
	c->is_starting &= should_rise;
	if (c->velocity > 1 &&
	    (should_rise != c->is_rising || (!should_rise && c->window <= c->pipe)))
		slow_down(c);
	step = stp_min((u64)c->velocity * stride(c, should_rise) * bytes / c->window, bytes);
	if (!should_rise)
		set_window(c, stp_excess(c->window, stp_min(step, bytes / 2)));
	else if ((c->is_limited || c->was_limited) && !c->has_yielded)
		set_window(c, c->window + (c->is_starting ? bytes : step));
}

static bool is_competing(const struct stp_congestion *c)
{
	return c->rounds_queued >= ROUNDS_BEFORE_COMPETING;
}

/* Once in a round trip, as the datagrams in flight left before the last time. */
static void yield(struct stp_congestion *c)
{
	if (c->has_yielded)
		return;
	c->has_yielded = true;
	c->is_starting = false;
	c->has_competed = is_competing(c);
	c->recovery_rounds = RECOVERY_ROUNDS;
	c->target = stp_max(c->target * 3ULL / 4, DEFAULT_TARGET);
	set_window(c, c->window * 3ULL / 4);
	slow_down(c);
}

void stp_congestion_lose(struct stp_congestion *c, u32 bytes)
{
	u64 innocent = (u64)LOSS_PRICE * INNOCENT_LOSSES * c->datagram_size;

	c->loss_debt = stp_min(c->loss_debt + (u64)LOSS_PRICE * bytes, 2 * innocent);
	if (c->loss_debt > innocent || is_competing(c))
		yield(c);
}

void stp_congestion_mark(struct stp_congestion *c)
{
	yield(c);
}

static void update_velocity(struct stp_congestion *c)
{
	bool has_risen = c->window > c->first_window;

	if (has_risen != c->is_rising || c->window == c->first_window || c->is_starting)
		slow_down(c);
	else if (c->rounds_steady < ROUNDS_BEFORE_HASTE)
		c->rounds_steady++;
	else if (8ULL * c->velocity * c->target <= c->window)
		c->velocity *= 2;
	c->is_rising = has_risen;
}

/*
 * Flows like this one can take each other for competitors, so haste ends early and for all alike.
 * It goes on only while it lengthens no queue, as when the path itself has grown longer.
 */
static bool may_hasten(const struct stp_congestion *c)
{
	return !c->has_competed && (c->target < HASTY_TARGET ||
				    queueing_delay(c) <= c->first_delay + c->first_delay / 8);
}

static void update_target(struct stp_congestion *c)
{
	if (!is_competing(c)) {
		c->rounds_queued++;
		c->first_delay = queueing_delay(c);
	} else if (c->is_limited && c->target < c->window) {
		c->target += c->datagram_size + (may_hasten(c) ? c->target / 8 : 0);
	}
}

void stp_congestion_end_round(struct stp_congestion *c, u64 now)
{
	u64 duration = (now - c->round_began) / STP_USEC + 1;

	if (c->smoothed_rtt)
		c->pipe = stp_min(c->delivered * ((least(&c->base_rtt) + DELAY_FLOOR) / STP_USEC) /
					  duration,
				  MAX_WINDOW);
	update_velocity(c);
	update_target(c);
	c->round_began = now;
	c->delivered = 0;
	c->first_window = c->window;
	c->was_limited = c->is_limited;
	c->is_limited = false;
	c->has_yielded = false;
	c->recovery_rounds -= c->recovery_rounds != 0;
}

void stp_congestion_restart(struct stp_congestion *c)
{
	c->is_starting |= c->window > FIRST_WINDOW;
	set_window(c, stp_min(c->window, FIRST_WINDOW));
	slow_down(c);
}

/* More than the window in a round trip, so that pacing spreads the flow and does not limit it. */
void stp_congestion_pace(struct stp_congestion *c, u32 bytes, u64 now)
{
	u64 rate = c->window + (c->recovery_rounds ? c->window / 4 : c->window);
	u64 slack = c->recovery_rounds ? RECOVERY_QUANTUM : PACING_SLACK;

	if (c->smoothed_rtt)
		c->next_departure = stp_max(c->next_departure, stp_excess(now, slack)) +
				    bytes * least(&c->standing_rtt) / rate;
}

u32 stp_congestion_quantum(const struct stp_congestion *c)
{
	u64 rtt = c->smoothed_rtt ? least(&c->standing_rtt) : 0;
	u64 time = c->recovery_rounds ? RECOVERY_QUANTUM : QUANTUM;

	return rtt > time ? time * c->window / rtt : c->window;
}
