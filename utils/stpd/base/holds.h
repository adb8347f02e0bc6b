/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps something in being until a process ends. */
#ifndef STPD_BASE_HOLDS_H
#define STPD_BASE_HOLDS_H

/* Takes over `pidfd`, and will call `release`, unless it returns a negative errno. */
int hold_start(int pidfd, void (*release)(void *held), void *held);

void holds_end(void);

#endif
