/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The life of an ID in the program. All need the session's lock. Failures are a negative errno. */
#ifndef STP_PRELOAD_RDMA_CM_IDS_H
#define STP_PRELOAD_RDMA_CM_IDS_H

#include "session.h"

/* Makes an ID of an entry that is zero. */
struct id *id_start(struct handle_entry *entry, struct channel *channel);

/* Takes its events along, and with them the requests that the program has not seen. */
void id_destroy(struct session *session, struct id *id);
int id_migrate(struct session *session, struct id *id, struct channel *channel);

int id_send(struct session *session, struct id *id, struct stp_cm_command command);

/* Sends a command, waits for it, and returns its result. */
int id_call(struct session *session, struct id *id, struct stp_cm_command command);

/* Gives its record as it is after all its commands. Seldom has to wait for that. */
int id_read(struct session *session, struct id *id, struct stp_cm_record *record);

void group_leave(struct session *session, struct group *group);

#endif
