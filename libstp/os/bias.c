// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "bias.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"

/*
 * Ending a bias costs microseconds. While that is frequent, each next one takes twice as long to
 * earn. It is not among threads that take turns on a processor.
 */
#define FREQUENT       (500 * STP_USEC)
#define FIRST_STREAK   32
#define MOST_DOUBLINGS 10

#define SPINS  100
#define YIELDS 100

_Static_assert(STP_BIAS_SLOTS <= sizeof(stp_bias_anchor), "identities would overlap");

__thread u32 stp_bias_anchor;

static bool can_revoke;

static void ask_for_barriers(void)
{
	stp_write_once(&can_revoke,
		       !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0));
}

void stp_bias_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, ask_for_barriers);
}

/* Not nanosleep(), which is a cancellation point. */
static void sleep_for(u64 duration)
{
	struct timespec left = { .tv_nsec = (long)duration };

	while (syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &left, &left) && errno == EINTR)
		;
}

static void fence_all_threads(void)
{
	if (!syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
		return;
	/* The program has forbidden the call since. No processor keeps a store back this long. */
	stp_write_once(&can_revoke, false);
	stp_full_barrier();
	sleep_for(20 * STP_MSEC);
}

static bool await_empty(const u8 *slot, u64 deadline)
{
	for (u32 tries = 0; stp_load_acquire(slot); tries++) {
		if (tries < SPINS)
			stp_relax();
		else if (stp_now() > deadline)
			return false;
		else if (tries < SPINS + YIELDS)
			sched_yield();
		else
			sleep_for(50 * STP_USEC);
	}
	return true;
}

static void count_revocation(struct stp_bias *bias)
{
	static u64 latest; /* of any lock, since the barrier stops the whole process */
	u64 now = stp_now();

	if (now < stp_read_once(&latest) + FREQUENT)
		bias->revocations += bias->revocations < MOST_DOUBLINGS;
	else
		bias->revocations -= bias->revocations != 0;
	stp_write_once(&latest, now);
}

bool stp_bias_exclude_until(struct stp_bias *bias, u64 deadline)
{
	uintptr_t self = (uintptr_t)&stp_bias_anchor, owner = bias->owner;
	const u8 *slot = &bias->slots[owner % STP_BIAS_SLOTS];

	if (bias->latest != self)
		bias->streak = 0;
	bias->latest = self;
	if (!owner)
		return true;
	if (stp_bias_is_ours(bias))
		return await_empty(slot, deadline);
	stp_write_once(&bias->owner, 0);
	count_revocation(bias);
	fence_all_threads();
	if (await_empty(slot, deadline))
		return true;
	stp_write_once(&bias->owner, owner);
	return false;
}

void stp_bias_exclude(struct stp_bias *bias)
{
	stp_bias_exclude_until(bias, STP_NEVER);
}

void stp_bias_earn(struct stp_bias *bias)
{
	uintptr_t self = (uintptr_t)&stp_bias_anchor;

	if (++bias->streak < FIRST_STREAK << bias->revocations)
		return;
	bias->streak = 0;
	for (u32 i = 0; i < STP_BIAS_SLOTS && stp_read_once(&can_revoke); i++) {
		if (bias->slot_owners[i] && bias->slot_owners[i] != self)
			continue;
		bias->slot_owners[i] = self;
		stp_write_once(&bias->owner, self + i);
		return;
	}
}
