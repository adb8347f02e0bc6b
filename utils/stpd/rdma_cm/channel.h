/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An event channel: its IDs, and the pipe that wakes its program. */
#ifndef STPD_RDMA_CM_CHANNEL_H
#define STPD_RDMA_CM_CHANNEL_H

#include "grace_period.h"
#include "id.h"
#include "utils/stpd/device/files.h"

struct channel {
	struct cm_session *session;
	u32 handle;
	bool is_open; /* a restored ID may come before its channel's file */
	struct file file;
	struct stp_list ids;
	struct stp_list in_signals;
	struct grace_period grace_period;
};

/* Finds or makes one, which lasts as long as its session. Returns NULL on failure. */
struct channel *channel_get(struct cm_session *session, u32 handle);
void channel_free(struct channel *channel);

void channel_adopt(struct channel *channel, struct id *id);

/* Shows the program an event of a saved record, unless it has destroyed the ID. */
void channel_publish(struct id *id, u32 event_number);

/* Wakes those that have news. It comes last, since a program may take the processor at once. */
void channels_signal(void);

#endif
