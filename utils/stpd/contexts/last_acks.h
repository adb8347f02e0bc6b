/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sends the ACKs that a program has recorded and not lived to send. Local peers read their own. */
#ifndef STPD_CONTEXTS_LAST_ACKS_H
#define STPD_CONTEXTS_LAST_ACKS_H

#include "context.h"

/* For a context that has closed. */
void last_acks_send(struct context *context);

/*
 * For every context whose process has ended, though its connection may not have closed yet. The
 * ACKs then reach a peer ahead of anything else that tells of the end.
 */
void last_acks_send_for_dead(void);

#endif
