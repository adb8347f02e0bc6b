/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The emit stage's system calls, made in order by a thread on a processor of its own. Only the
 * engine's runner calls these. A NULL pipeline is one that is not bound.
 */
#ifndef STP_USER_UDP_PIPELINE_H
#define STP_USER_UDP_PIPELINE_H

#include <sys/socket.h>

#include "libstp/engine/peer/peers.h"

#define STP_MAX_SEND_ANCILLARY 160

struct stp_pipeline;

/* A negative `cpu` unbinds. Returns 0 or a negative errno, after which it is not bound. */
int stp_pipeline_bind(struct stp_pipeline **pipeline, int cpu);

struct stp_send {
	int fd;
	const struct msghdr *message;
	const u8
		*staging; /* what lies here is copied; other memory must stay until it is drained */
	u32 staged;
	u32 packets;
};

/* After false the caller must send it, and so learns of any error. All before it have left. */
bool stp_pipeline_offer(struct stp_pipeline *pipeline, struct stp_engine *engine,
			const struct stp_send *send);

void stp_pipeline_drain(struct stp_pipeline *pipeline);

#endif
