/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A guest is a process that root started under stp-run, and that is now another user. It shows that
 * by a key from its environment. Only root's stpd has guests, and it trusts none.
 */
#ifndef STPD_GUESTS_H
#define STPD_GUESTS_H

#include "libstp/control/settings.h"

/* Fails, with a negative errno, where there are no random numbers. */
int guests_start(void);

/* Empty unless stpd is root's. */
struct stp_guest_key guests_key(void);
bool guests_accept(const struct stp_guest_key *shown);

#endif
