/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The lock of a queue. It is held for a few instructions, and releasing it is a plain store. */
#ifndef STP_PROVIDER_LOCK_H
#define STP_PROVIDER_LOCK_H

#include <sched.h>

#include "libstp/os/clock.h"

struct stp_lock {
	u32 held;
};

static inline void stp_lock(struct stp_lock *lock)
{
	while (unlikely(__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE))) {
		for (int spins = 0; stp_read_once(&lock->held); spins++) {
			if (spins < 100)
				stp_relax();
			else
				sched_yield();
		}
	}
}

static inline void stp_unlock(struct stp_lock *lock)
{
	stp_store_release(&lock->held, 0);
}

#endif
