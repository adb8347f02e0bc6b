/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Carrying on from an stpd that has died. Each program brings its own records back, in its own
 * time. Until it has, its socket to the dead stpd bears a name that says so, and what may be meant
 * for it gets no answer.
 */
#ifndef STPD_RDMA_CM_TAKEOVER_H
#define STPD_RDMA_CM_TAKEOVER_H

#include "session.h"

void takeover_start(u16 udp_port);

/* Makes an abstract name for a program's socket to this stpd. */
void takeover_name_socket(char *name, size_t size);

/* Whether a port that looks free may not be. A stopped program keeps them for two seconds. */
bool takeover_holds_ports(void);

/* Makes an ID of the cell's record, if it has one. */
void takeover_restore(struct cm_session *session, u32 handle);

#endif
