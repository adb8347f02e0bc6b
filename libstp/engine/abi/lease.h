/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A lease is the shared word under which a process touches another's memory. The holder marks it
 * busy for each bounded copy, which it can only while the lease is valid. The owner revokes it,
 * then waits until it is not busy.
 *
 * The lease on a mapped region also has a ticket, which tells it from the next in its place. An
 * owner that closes the region without waiting changes the ticket, and the copy counts as failed.
 */
#ifndef STP_ENGINE_ABI_LEASE_H
#define STP_ENGINE_ABI_LEASE_H

#include "libstp/engine/base/base.h"

/* The most regions that one QP has mapped. */
#define STP_MAX_MAPPINGS 8

enum stp_lease_state {
	STP_LEASE_VALID = 1 << 0, /* the owner's */
	STP_LEASE_BUSY = 1 << 1,  /* the holder's */
	STP_LEASE_TICKET_STEP = 1 << 2,
};

struct stp_lease {
	u32 state;  /* the ticket, and the two flags */
	s32 holder; /* the thread that has made it busy */
};

#endif
