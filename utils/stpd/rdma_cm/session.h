/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One program's rdma_cm memory, which its forked children may share. Nothing in it is trusted. */
#ifndef STPD_RDMA_CM_SESSION_H
#define STPD_RDMA_CM_SESSION_H

#include <sys/types.h>

#include "libstp/control/cm_memory.h"
#include "utils/stpd/base/loop.h"
#include "utils/stpd/device/instance.h"

/* What stpd has for one cell. */
struct session_entry {
	struct id *id;
	struct channel *channel;
	bool is_free; /* for a request */
	u32 next_free;
};

struct cm_session {
	struct stp_list link;
	unsigned int users; /* connections and open channels */
	bool is_running;    /* its IDs have been restored, and its commands are read */
	pid_t pid;
	ino_t inode;
	int memory_fd;
	struct stp_cm_memory *memory;
	u64 consumed;
	struct watch doorbell;
	struct timer next_turn;
	struct instance *instance;
	struct session_entry *entries;
	u32 num_entries;
	u32 first_free; /* of the handles for requests, or zero */
};

extern struct stp_list cm_sessions;

void session_put(struct cm_session *session);

/* Carries out the commands that are waiting. */
void session_serve(struct cm_session *session);

/* Returns NULL if there is no such cell. Valid until the next call on this session. */
struct session_entry *session_entry(struct cm_session *session, u32 handle);

/* Deals the handles of requests. Returns zero if there is none. */
u32 session_take_handle(struct cm_session *session);
void session_return_handle(struct cm_session *session, u32 handle);

#endif
