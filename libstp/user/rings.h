/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The first route to a local context needs a ring, which stpd hands over. Nobody waits for that
 * with the context locked. The context zero stands for resuming with a new stpd. Failures are a
 * negative errno.
 */
#ifndef STP_USER_RINGS_H
#define STP_USER_RINGS_H

#include "libstp/user/base/context.h"

/* For a command: makes the ring for want of which a connected QP has just got no route. */
int stp_rings_make_missing(struct stp_context *context, u64 started);

/* For a command that must see the completions of datagrams that have left. It waits a second at
 * most. */
void stp_rings_await_early(struct stp_context *context);

/* For a UD QP: leaves it to the caller thread and returns -EINPROGRESS, or tells why that failed.
 */
int stp_rings_want(struct stp_context *context, u64 owner);

/* For that thread. Returns false if some have to be tried again. */
bool stp_rings_make_wanted(struct stp_context *context);

void stp_rings_forget_wanted(struct stp_context *context);

#endif
