/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Forwards datagrams to the contexts that cannot have a member of the UDP group: where the kernel
 * does not steer, and for a guest, who could use a member to take the others' packets.
 */
#ifndef STPD_CONTEXTS_RELAY_H
#define STPD_CONTEXTS_RELAY_H

#include "libstp/engine/counters/counters.h"
#include "libstp/user/udp/listener.h"

/* Returns the context's end, which is the caller's to close, or a negative errno. */
int relay_open(u32 slot);

/* Harmless if the slot has none. */
void relay_close(u32 slot);

bool relay_has_unread(u32 slot);

/* Returns whether the datagram was for such a context. */
bool relay_forward(const u8 *bytes, const struct stp_datagram *datagram);

/* Why a send to a context failed. One that has just closed its socket has not been overrun. */
enum stp_counter relay_drop_reason(int error);

#endif
