/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every access to another process's memory is made under a lease: see abi/lease.h.
 *
 * The owner never waits for a holder that is stopped. What then becomes of the holder's copy
 * depends on its kind:
 *  - A read by system call goes ahead, but the holder finds the lease revoked and drops the bytes.
 *  - A write by system call does nothing. The kernel reads its address list from shared memory,
 *    and the owner has emptied that list.
 *  - A copy through a mapping cannot be prevented: see stp_shares_forfeit().
 */
#ifndef STP_USER_SHM_LEASE_H
#define STP_USER_SHM_LEASE_H

#include "libstp/engine/abi/lease.h"
#include "process.h"

/* Holder: begins a copy, if the lease's state is still `valid_state`. */
STP_INLINE bool stp_lease_enter(struct stp_lease *lease, u32 valid_state)
{
	stp_write_once(&lease->holder, stp_own_thread());
	return __atomic_compare_exchange_n(&lease->state, &valid_state,
					   valid_state | STP_LEASE_BUSY, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_RELAXED);
}

/* Holder: ends the copy. Returns the state that the lease had by then. */
STP_INLINE u32 stp_lease_leave(struct stp_lease *lease)
{
	return __atomic_fetch_sub(&lease->state, STP_LEASE_BUSY, __ATOMIC_SEQ_CST);
}

/* No copy can begin after this. Returns the state that it leaves. */
static inline u32 stp_lease_invalidate(struct stp_lease *lease)
{
	return __atomic_and_fetch(&lease->state, ~STP_LEASE_VALID, __ATOMIC_SEQ_CST);
}

/*
 * Owner: invalidates the lease, and waits for a copy that `holder` has under way. `pieces` is the
 * shared address list of a holder that writes by system call; for any other, `count` is zero.
 */
static inline void stp_lease_revoke(struct stp_lease *lease, const struct stp_process *holder,
				    struct iovec *pieces, u32 count)
{
	u32 state = stp_lease_invalidate(lease);

	if (state & STP_LEASE_BUSY)
		stp_process_await_copy(holder, lease, state, pieces, count);
}

#endif
