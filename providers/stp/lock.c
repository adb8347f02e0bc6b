// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lock.h"

#include <sched.h>

#include "libstp/os/clock.h"

void stp_lock_unbiased(struct stp_lock *lock)
{
	while (unlikely(__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE))) {
		for (int spins = 0; stp_read_once(&lock->held); spins++) {
			if (spins < 100)
				stp_relax();
			else
				sched_yield();
		}
	}
	stp_bias_exclude(&lock->bias);
	stp_bias_earn(&lock->bias);
	lock->mark = &lock->held;
}
