/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Which context has which slot. The roster passes to the next stpd, to which a context is absent
 * until it resumes. Each context holds a claim, a name that goes with its process, so that stpd can
 * tell one that is slow or stopped from one that has gone.
 */
#ifndef STPD_CONTEXTS_ROSTER_H
#define STPD_CONTEXTS_ROSTER_H

#include <sys/types.h>

#include "libstp/control/messages.h"

struct roster_entry {
	u64 id;	    /* zero in a free slot, where the rest tells of its last context */
	uid_t user; /* shared memory joins only contexts of one user */
	u16 first_block;
	bool udp_only;
	bool is_absent;
};

/* Follows blocks_init() and udp_group_init(), and comes before the group has sockets. */
void roster_start(void);

const struct roster_entry *roster_entry(u32 slot);

/* Returns zero if no context has the id. */
u32 roster_slot_of(u64 id);
bool roster_is_empty(void);

/* Whether a block's context is known to have left for good. One that has yet to resume has not. */
bool roster_has_seen_leave(u32 block);

/* Whether absent contexts have had all the time that a running one would need. */
bool roster_is_settled(void);

/* These return the slot, or a negative errno. `claim` is left with one for the context to keep. */
int roster_add(uid_t user, bool udp_only, int *claim);
int roster_resume(uid_t user, bool udp_only, const struct stp_resumed *resumed, int old_claim,
		  int *claim);

/* Frees the slot with its blocks and its socket; or leaves it for another try at resuming. */
void roster_remove(u32 slot);
void roster_mark_absent(u32 slot);

#endif
