/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the CM's own files share: finding connections, sending for them, and ending them. */
#ifndef STP_CM_CONNECTION_H
#define STP_CM_CONNECTION_H

#include "cm.h"

/* Returns NULL if memory has run out. */
struct stp_cm_connection *stp_cm_create(struct stp_cm *cm, const struct stp_cm_ends *ends,
					const struct stp_cm_message *request);
void stp_cm_free(struct stp_cm_connection *connection);

/* Gives it a new local ID, so that late answers to the old one find nothing. */
void stp_cm_renumber(struct stp_cm_connection *connection);

/* Gives it the local ID that it had in an earlier CM. Returns false if that is taken. */
bool stp_cm_reclaim_id(struct stp_cm_connection *connection, u32 local_id);

/* Records the ID under which the other side asked, so that duplicates can be recognised. */
void stp_cm_index_remote(struct stp_cm_connection *connection, u32 remote_id);

struct stp_cm_connection *stp_cm_find_local(struct stp_cm *cm, const struct stp_cm_ends *ends,
					    u32 local_id);
struct stp_cm_connection *stp_cm_find_remote(struct stp_cm *cm, const struct stp_cm_ends *ends,
					     u32 remote_id);

/* Fills in the IDs, sends the message once, and keeps it for stp_cm_resend(). */
void stp_cm_send(struct stp_cm_connection *connection, struct stp_cm_message *message);
void stp_cm_resend(struct stp_cm_connection *connection);

/* Sends a REJ or a SIDR_REP that ends the connection. `message` may hold private data. */
void stp_cm_refuse(struct stp_cm_connection *connection, enum stp_cm_reason reason,
		   struct stp_cm_message *message);

/* Starts the state's timer: the last message is sent again in each state that awaits an answer. */
void stp_cm_enter(struct stp_cm_connection *connection, enum stp_cm_state state);

void stp_cm_report(struct stp_cm_connection *connection, enum stp_cm_event event,
		   const struct stp_cm_message *message);

static inline bool stp_cm_awaits_answer(enum stp_cm_state state)
{
	return state == STP_CM_REQ_SENT || state == STP_CM_REP_SENT || state == STP_CM_DREQ_SENT;
}

static inline void stp_cm_count(struct stp_cm *cm, enum stp_counter counter)
{
	cm->ops->count(counter, 1);
}

#endif
