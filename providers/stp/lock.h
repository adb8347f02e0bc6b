/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The lock of a queue. It is held for a few instructions, and releasing it is a plain store. */
#ifndef STP_PROVIDER_LOCK_H
#define STP_PROVIDER_LOCK_H

#include "libstp/os/bias.h"

struct stp_lock {
	u8 *mark; /* what its holder has set: a slot of the bias, or `held` */
	u8 held;
	struct stp_bias bias;
};

void stp_lock_unbiased(struct stp_lock *lock);

static inline void stp_lock(struct stp_lock *lock)
{
	u8 *slot = stp_bias_enter(&lock->bias);

	if (likely(slot))
		lock->mark = slot;
	else
		stp_lock_unbiased(lock);
}

static inline void stp_unlock(struct stp_lock *lock)
{
	stp_store_release(lock->mark, 0);
}

#endif
