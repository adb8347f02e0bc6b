/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Deals blocks of QP numbers to contexts, which are known here by their slot: a number from 1 to
 * STP_MAX_CONTEXTS that is also their index in the UDP socket group. Slot 0 is stpd itself.
 */
#ifndef STPD_NET_BLOCKS_H
#define STPD_NET_BLOCKS_H

#include <linux/filter.h>

#include "libstp/control/messages.h"

void blocks_init(void);

/* The block that leads to a slot, unless blocks_restore() has given it to another. */
u32 blocks_first(u32 slot);

/* Returns a further block, or -ENOSPC. */
int blocks_add(u32 slot);
void blocks_take_back(u32 block);

/* Gives a slot a block that an earlier stpd dealt, and that no other context has. Or -ENOSPC. */
int blocks_restore(u32 slot, u32 block);

/* Takes back a slot's further blocks, and returns whether it had any. */
bool blocks_release(u32 slot);

/* The slot that a QP number leads to, in use or not. */
u32 blocks_slot_of(u32 qpn);

/* The same rule as a reuseport program, for a group of `members`. Valid until the next call. */
struct sock_fprog blocks_steering(u32 members);

#endif
