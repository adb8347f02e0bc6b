// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The heap of deadlines, against a search of all of them. */
#include "tests/sim/lib/world.h"

#define MAX_TIMERS 70

static u64 earliest(const u64 *deadlines, u32 count)
{
	u64 least = STP_NEVER;

	for (u32 i = 0; i < count; i++)
		least = stp_min(least, deadlines[i]);
	return least;
}

SIM_TEST(the_heap_gives_the_earliest_deadline_as_it_grows, 50)
{
	struct stp_timer timers[MAX_TIMERS];
	struct stp_timers heap = { 0 };
	u64 deadlines[MAX_TIMERS];

	for (u32 count = 1; count <= MAX_TIMERS; count++) {
		timers[count - 1].deadline = deadlines[count - 1] = STP_NEVER;
		assert_int_equal(stp_timers_reserve(&heap, count), 0);
		for (u32 step = 0; step < 50; step++) {
			u32 i = heap.count && !sim_below(4) ? (u64)(heap.heap[0] - timers)
							    : sim_below(count);
			u64 deadline = sim_below(200);

			if (deadline < deadlines[i]) {
				stp_timer_advance(&heap, &timers[i], deadline);
				deadlines[i] = deadline;
			} else {
				stp_timer_cancel(&heap, &timers[i]);
				deadlines[i] = STP_NEVER;
			}
			assert_int_equal(stp_timers_deadline(&heap), earliest(deadlines, count));
		}
	}
	stp_timers_free(&heap);
}
