/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs the one CM on stpd's loop. MADs between local addresses never reach a socket. */
#ifndef STPD_RDMA_CM_MANAGER_H
#define STPD_RDMA_CM_MANAGER_H

#include "libstp/cm/cm.h"

extern struct stp_cm manager;

/* Whatever may call the CM or change an ID goes between these two. */
void manager_enter(void);
void manager_leave(void);

/* Saves the IDs that have changed, and only then sends their MADs. Leaving does it too. */
void manager_deliver(void);

#endif
