/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Nothing is pinned, so a key must stop reaching an address before other memory can come to lie
 * there. The preload reports each unmapping, and this takes the range out of the regions.
 */
#ifndef STP_USER_MEMORY_WATCH_H
#define STP_USER_MEMORY_WATCH_H

#include "libstp/user/base/context.h"

/* Without the context's lock. */
void stp_watch_start(struct stp_context *context);
void stp_watch_stop(struct stp_context *context);

/* Under it, after stp_extents_reserve(). Forgets `old_pages`, and watches `region` unless NULL. */
void stp_watch_replace(struct stp_context *context, void *old_pages, struct stp_key *region);

#endif
