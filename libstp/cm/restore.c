// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections that outlive their CM. To the other side, its end is like a few lost messages. */
#include "connection.h"

void stp_cm_save(const struct stp_cm_connection *connection, struct stp_cm_saved *saved)
{
	saved->state = connection->state;
	saved->local_id = connection->local_id;
	saved->remote_id = connection->remote_id;
	saved->is_sidr = connection->is_sidr;
	saved->is_passive = stp_list_linked(&connection->by_remote_id);
	saved->replied = connection->replied;
	saved->transaction = connection->transaction;
	saved->service_id = connection->service_id;
	saved->path = connection->path;
	saved->ours = connection->ours;
	saved->theirs = connection->theirs;
	stp_memcpy(saved->last_sent, connection->last_sent, STP_MAD_SIZE);
}

/* What will be sent again must speak for this connection and no other. */
static bool restore_last_sent(struct stp_cm_connection *connection,
			      const struct stp_cm_saved *saved)
{
	struct stp_cm_message last;

	if (!stp_cm_parse(&last, saved->last_sent))
		return !stp_cm_awaits_answer(saved->state);
	last.sender_id = connection->local_id;
	connection->last_kind = last.kind;
	stp_cm_build(&last, connection->last_sent);
	return true;
}

struct stp_cm_connection *stp_cm_restore(struct stp_cm *cm, const struct stp_cm_ends *ends,
					 const struct stp_cm_saved *saved, void *owner)
{
	const struct stp_cm_message request = {
		.kind = saved->is_sidr ? STP_CM_SIDR_REQ : STP_CM_REQ,
		.service_id = saved->service_id,
		.path = saved->path,
	};
	struct stp_cm_connection *connection = stp_cm_create(cm, ends, &request);

	if (!connection)
		return NULL;
	if (saved->state > STP_CM_CLOSED || !stp_cm_reclaim_id(connection, saved->local_id) ||
	    !restore_last_sent(connection, saved)) {
		stp_cm_free(connection);
		return NULL;
	}
	connection->state = saved->state;
	connection->remote_id = saved->remote_id;
	connection->replied = saved->replied;
	connection->transaction = saved->transaction;
	connection->ours = saved->ours;
	connection->theirs = saved->theirs;
	if (saved->is_passive)
		stp_cm_index_remote(connection, saved->remote_id);
	/* An established connection has no timer, and has been counted. */
	if (saved->state != STP_CM_ESTABLISHED)
		stp_cm_enter(connection, saved->state);
	if (stp_cm_awaits_answer(saved->state))
		stp_cm_resend(connection);
	connection->owner = owner;
	return connection;
}

void stp_cm_check_other_end(struct stp_cm_connection *connection)
{
	const struct stp_cm_ends mirrored = { .remote = connection->ends.local };
	const struct stp_cm_connection *other =
		stp_cm_find_local(connection->cm, &mirrored, connection->remote_id);

	if (connection->state != STP_CM_ESTABLISHED ||
	    (other && other->remote_id == connection->local_id &&
	     other->state < STP_CM_TIME_WAITING))
		return;
	stp_cm_enter(connection, STP_CM_TIME_WAITING);
	stp_cm_report(connection, STP_CM_EVENT_DISCONNECTED, NULL);
}
