/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A session's calls to stpd, which outlast its death. They need the session's lock. */
#ifndef STP_PRELOAD_RDMA_CM_DAEMON_H
#define STP_PRELOAD_RDMA_CM_DAEMON_H

#include "session.h"

/* Gives stpd the pipe of a new channel, which is among the session's files already. */
int daemon_open(struct session *session, const struct file *file);

/* If stpd has gone and the session has a channel, hands it to the next one. */
int daemon_follow(struct session *session);

#endif
