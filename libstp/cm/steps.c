// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The steps that a connection's owner takes. */
#include "connection.h"

/* As a timeout: the engine may hold an acknowledgement back for a while. */
#define ACK_DELAY 15

static void begin_transaction(struct stp_cm_connection *connection, enum stp_cm_kind kind)
{
	connection->transaction = (u64)kind << 32 | connection->local_id;
}

struct stp_cm_connection *stp_cm_connect(struct stp_cm *cm, const struct stp_cm_ends *ends,
					 const struct stp_cm_message *request, void *owner)
{
	struct stp_cm_connection *connection = stp_cm_create(cm, ends, request);
	struct stp_cm_message message = *request;

	if (!connection)
		return NULL;
	connection->owner = owner;
	connection->ours = request->offer;
	message.guid = cm->guid;
	message.pkey = STP_DEFAULT_PKEY;
	message.sender_gid = ends->local;
	message.receiver_gid = ends->remote;
	message.sender_timeout = STP_CM_RESPONSE_TIMEOUT;
	message.receiver_timeout = STP_CM_RESPONSE_TIMEOUT;
	message.max_retries = STP_CM_MAX_RETRIES;
	begin_transaction(connection, message.kind);
	stp_cm_send(connection, &message);
	stp_cm_enter(connection, STP_CM_REQ_SENT);
	return connection;
}

static bool attach(struct stp_cm_message *message, const void *data, u32 size)
{
	if (size > stp_cm_private_size(message->kind))
		return false;
	if (size)
		stp_memcpy(message->private_data, data, size);
	return true;
}

int stp_cm_accept(struct stp_cm_connection *connection, const struct stp_cm_offer *offer,
		  const void *data, u32 size)
{
	struct stp_cm_message reply = {
		.kind = connection->is_sidr ? STP_CM_SIDR_REP : STP_CM_REP,
		.guid = connection->cm->guid,
		.offer = *offer,
		.ack_delay = ACK_DELAY,
	};

	if (connection->state != STP_CM_REQ_RECEIVED || !attach(&reply, data, size))
		return -EINVAL;
	connection->ours = *offer;
	connection->replied = !connection->is_sidr;
	stp_cm_send(connection, &reply);
	stp_cm_enter(connection, connection->is_sidr ? STP_CM_TIME_WAITING : STP_CM_REP_SENT);
	return 0;
}

int stp_cm_reject(struct stp_cm_connection *connection, enum stp_cm_reason reason, const void *data,
		  u32 size)
{
	struct stp_cm_message refusal = { .kind = connection->is_sidr ? STP_CM_SIDR_REP
								      : STP_CM_REJ };

	if (connection->state > STP_CM_REP_RECEIVED || !attach(&refusal, data, size))
		return -EINVAL;
	stp_cm_refuse(connection, reason, &refusal);
	return 0;
}

int stp_cm_confirm(struct stp_cm_connection *connection)
{
	if (connection->state != STP_CM_REP_RECEIVED)
		return -EINVAL;
	stp_cm_send(connection, &(struct stp_cm_message){ .kind = STP_CM_RTU });
	stp_cm_enter(connection, STP_CM_ESTABLISHED);
	return 0;
}

int stp_cm_establish(struct stp_cm_connection *connection)
{
	if (connection->state != STP_CM_REP_SENT)
		return connection->state == STP_CM_ESTABLISHED ? -EISCONN : -EINVAL;
	stp_cm_enter(connection, STP_CM_ESTABLISHED);
	stp_cm_report(connection, STP_CM_EVENT_ESTABLISHED, NULL);
	return 0;
}

void stp_cm_disconnect(struct stp_cm_connection *connection)
{
	struct stp_cm_message request = { .kind = STP_CM_DREQ,
					  .offer.qpn = connection->theirs.qpn };

	if (connection->state == STP_CM_ESTABLISHED) {
		begin_transaction(connection, STP_CM_DREQ);
		stp_cm_send(connection, &request);
		stp_cm_enter(connection, STP_CM_DREQ_SENT);
	} else if (connection->state == STP_CM_DREQ_RECEIVED) {
		stp_cm_send(connection, &(struct stp_cm_message){ .kind = STP_CM_DREP });
		stp_cm_enter(connection, STP_CM_TIME_WAITING);
	}
}

void stp_cm_release(struct stp_cm_connection *connection)
{
	struct stp_cm *cm = connection->cm;
	bool unanswered = connection->state == STP_CM_REQ_SENT;

	connection->owner = NULL;
	if (stp_cm_reject(connection, unanswered ? STP_CM_REJ_TIMEOUT : STP_CM_REJ_CONSUMER, NULL,
			  0))
		stp_cm_disconnect(connection);
	if (connection->state == STP_CM_CLOSED || cm->num_orphans == STP_CM_MAX_ORPHANS)
		stp_cm_free(connection);
	else
		cm->num_orphans++;
}
