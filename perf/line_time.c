// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints the nanoseconds that a cache line takes from one processor to another. */
#include <pthread.h>
#include <stdio.h>

#include "clock.h"
#include "pin.h"

/* The quickest round is one in which neither thread lost its processor. */
#define ROUNDS 20
#define PASSES 1000

static u32 passes STP_CACHE_ALIGNED;

/* The two threads take turns at counting: one makes the odd numbers, and one the even. */
static void count(u32 first, u32 end)
{
	for (u32 seen = first; seen < end; seen += 2) {
		while (stp_load_acquire(&passes) != seen)
			;
		stp_store_release(&passes, seen + 1);
	}
}

static void *answer(void *cpu)
{
	pin(cpu);
	count(1, ROUNDS * PASSES);
	return NULL;
}

int main(int argc, char **argv)
{
	u64 least = STP_NEVER;
	pthread_t other;

	if (argc != 3 || strtoul(argv[1], NULL, 10) == strtoul(argv[2], NULL, 10))
		errx(2, "usage: line-time CPU OTHER_CPU");
	if (pthread_create(&other, NULL, answer, argv[2]))
		errx(1, "cannot start a thread");
	pin(argv[1]);
	for (u32 round = 0; round < ROUNDS; round++) {
		u64 start = stp_now();

		count(round * PASSES, (round + 1) * PASSES);
		least = stp_min(least, stp_now() - start);
	}
	printf("%.0f\n", (double)least / PASSES);
	return pthread_join(other, NULL);
}
