/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A heap of deadlines. Room is reserved ahead, so arming a timer cannot fail. */
#ifndef STP_ENGINE_BASE_TIMER_H
#define STP_ENGINE_BASE_TIMER_H

#include "base.h"

struct stp_timer {
	u64 deadline; /* STP_NEVER while it is not in the heap */
	u32 index;
};

struct stp_timers {
	struct stp_timer **heap;
	u32 count;
	u32 capacity;
};

int stp_timers_reserve(struct stp_timers *timers, u32 capacity);
void stp_timers_free(struct stp_timers *timers);

/* `deadline` must be earlier than the timer's present one. */
void stp_timer_advance(struct stp_timers *timers, struct stp_timer *timer, u64 deadline);
void stp_timer_cancel(struct stp_timers *timers, struct stp_timer *timer);

static inline u64 stp_timers_deadline(const struct stp_timers *timers)
{
	return timers->count ? timers->heap[0]->deadline : STP_NEVER;
}

#endif
