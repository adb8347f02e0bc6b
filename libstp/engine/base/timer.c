// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "timer.h"

#include "memory.h"

int stp_timers_reserve(struct stp_timers *timers, u32 capacity)
{
	struct stp_timer **heap;

	if (capacity <= timers->capacity)
		return 0;
	capacity = stp_round_up_pow2(capacity);
	heap = stp_host_alloc(capacity * sizeof(void *));
	if (!heap)
		return -ENOMEM;
	for (u32 i = 0; i < timers->count; i++)
		heap[i] = timers->heap[i];
	stp_host_free(timers->heap);
	timers->heap = heap;
	timers->capacity = capacity;
	return 0;
}

void stp_timers_free(struct stp_timers *timers)
{
	stp_host_free(timers->heap);
}

static void put(struct stp_timers *timers, struct stp_timer *timer, u32 index)
{
	timers->heap[index] = timer;
	timer->index = index;
}

/* Fills the vacancy at `index` with `timer`, moving either way to keep the order. */
static void settle(struct stp_timers *timers, struct stp_timer *timer, u32 index)
{
	struct stp_timer **heap = timers->heap;

	while (index && heap[(index - 1) / 2]->deadline > timer->deadline) {
		put(timers, heap[(index - 1) / 2], index);
		index = (index - 1) / 2;
	}
	for (u32 child = 2 * index + 1; child < timers->count; child = 2 * index + 1) {
		if (child + 1 < timers->count && heap[child + 1]->deadline < heap[child]->deadline)
			child++;
		if (heap[child]->deadline >= timer->deadline)
			break;
		put(timers, heap[child], index);
		index = child;
	}
	put(timers, timer, index);
}

void stp_timer_advance(struct stp_timers *timers, struct stp_timer *timer, u64 deadline)
{
	u32 index = timer->deadline == STP_NEVER ? timers->count++ : timer->index;

	timer->deadline = deadline;
	settle(timers, timer, index);
}

void stp_timer_cancel(struct stp_timers *timers, struct stp_timer *timer)
{
	struct stp_timer *last;

	if (timer->deadline == STP_NEVER)
		return;
	timer->deadline = STP_NEVER;
	last = timers->heap[--timers->count];
	if (last != timer)
		settle(timers, last, timer->index);
}
