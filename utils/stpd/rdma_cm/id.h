/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An rdma_cm ID: the counterpart of a socket. */
#ifndef STPD_RDMA_CM_ID_H
#define STPD_RDMA_CM_ID_H

#include "session.h"
#include "utils/stpd/net/routes.h"

/* The wait for the next hop to answer. */
struct resolution {
	struct route route;
	struct timer timer;
	u64 interval;
	u64 give_up;
};

struct id {
	struct cm_session *session;
	u32 handle;
	u32 serial; /* its number among all programs' */
	struct stp_cm_cell *cell;
	struct stp_cm_record record;
	struct stp_cm_options options; /* as they were at its last command */
	u32 events_published;
	struct channel *channel;
	struct stp_list in_channel;
	struct stp_list in_port;
	struct stp_list in_changes;
	struct resolution resolution;
	struct stp_cm_connection *connection;
};

/* `handle` must have a cell. Returns NULL if memory has run out. */
struct id *id_create(struct channel *channel, u32 handle);

/* Gives up its port and its connection. Its cell stays its own until the program destroys it. */
void id_end(struct id *id);

void id_free(struct id *id);

void id_read_options(struct id *id);

/* `param` may be NULL. */
void id_post_event(struct id *id, enum stp_ucm_event type, int status,
		   const union stp_cm_param *param);

/* Has the next ids_save() save its record, and then publish its events. */
void id_note_change(struct id *id);
void ids_save(void);

static inline bool id_is_datagram(const struct id *id)
{
	return id->record.qp_type == IB_UVERBS_QPT_UD;
}

static inline bool id_has_device(const struct id *id)
{
	return !stp_gid_is_zero(&id->record.ends.local);
}

#endif
