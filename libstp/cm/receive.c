// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What each message does to a connection (IBA 12.9.7). */
#include "connection.h"

/* Works out the answer that needs no connection. Returns false if there is none. */
static bool answer_stranger(const struct stp_cm_message *message, enum stp_cm_reason reason,
			    struct stp_cm_message *answer)
{
	*answer = (struct stp_cm_message){
		.kind = STP_CM_REJ,
		.transaction = message->transaction,
		.sender_id = message->receiver_id,
		.receiver_id = message->sender_id,
		.service_id = message->service_id,
	};
	switch (message->kind) {
	case STP_CM_REQ:
		answer->status = reason;
		return true;
	case STP_CM_REP:
		answer->subject = STP_CM_ABOUT_REP;
		answer->status = STP_CM_REJ_INVALID_COMM_ID;
		return true;
	case STP_CM_DREQ:
		answer->kind = STP_CM_DREP;
		return true;
	case STP_CM_SIDR_REQ:
		answer->kind = STP_CM_SIDR_REP;
		answer->status = STP_CM_SIDR_UNSUPPORTED;
		return true;
	default:
		return false;
	}
}

static void turn_away(struct stp_cm *cm, const struct stp_cm_ends *ends,
		      const struct stp_cm_message *message, enum stp_cm_reason reason)
{
	struct stp_cm_message answer;
	u8 mad[STP_MAD_SIZE];

	if (!answer_stranger(message, reason, &answer)) {
		stp_cm_count(cm, STP_CTR_CM_DUPLICATES);
		return;
	}
	stp_cm_build(&answer, mad);
	cm->ops->send(cm, ends, mad);
}

static void take_request(struct stp_cm *cm, const struct stp_cm_ends *ends,
			 const struct stp_cm_message *request)
{
	struct stp_cm_connection *connection = stp_cm_create(cm, ends, request);
	int verdict = -ENOMEM;

	if (connection) {
		connection->state = STP_CM_REQ_RECEIVED;
		connection->transaction = request->transaction;
		connection->theirs = request->offer;
		stp_cm_index_remote(connection, request->sender_id);
		verdict = cm->ops->request(connection, request);
		if (verdict)
			stp_cm_free(connection);
	}
	if (verdict > 0)
		turn_away(cm, ends, request, verdict);
	else if (verdict == -EBADMSG)
		stp_cm_count(cm, STP_CTR_RX_MALFORMED);
	else if (verdict)
		stp_cm_count(cm, STP_CTR_CM_BACKLOG_DROPS);
}

static void ask_for_time(struct stp_cm_connection *connection, enum stp_cm_subject subject)
{
	struct stp_cm_message mra = {
		.kind = STP_CM_MRA,
		.subject = subject,
		.sender_timeout = STP_CM_SERVICE_TIMEOUT,
	};

	stp_cm_send(connection, &mra);
}

/* Each of these returns whether the message was news. */

static bool on_request(struct stp_cm_connection *connection)
{
	enum stp_cm_kind last = connection->last_kind;

	if (connection->state == STP_CM_REQ_RECEIVED && !connection->is_sidr)
		ask_for_time(connection, STP_CM_ABOUT_REQ);
	else if (connection->state == STP_CM_REP_SENT || last == STP_CM_REJ ||
		 last == STP_CM_SIDR_REP)
		stp_cm_resend(connection);
	return false;
}

static bool on_mra(struct stp_cm_connection *connection, const struct stp_cm_message *mra)
{
	enum stp_cm_state awaiting =
		mra->subject == STP_CM_ABOUT_REQ ? STP_CM_REQ_SENT : STP_CM_REP_SENT;

	if (connection->state != awaiting || connection->extended)
		return false;
	connection->extended = true;
	connection->give_up += STP_CM_TIME(stp_min(mra->sender_timeout, STP_CM_SERVICE_TIMEOUT));
	return true;
}

/* Leaves a connection that the other side has ended, and tells the owner how. */
static bool conclude(struct stp_cm_connection *connection, enum stp_cm_event event,
		     const struct stp_cm_message *cause)
{
	stp_cm_enter(connection, STP_CM_TIME_WAITING);
	stp_cm_report(connection, event, cause);
	return true;
}

/* The other side's link is narrower. The owner hears only of the last answer. */
static bool ask_for_smaller_mtu(struct stp_cm_connection *connection)
{
	struct stp_cm_message request;

	if (connection->path.mtu == 1 || !stp_cm_parse(&request, connection->last_sent))
		return false;
	request.path.mtu = --connection->path.mtu;
	stp_cm_renumber(connection);
	connection->transaction = (u64)STP_CM_REQ << 32 | connection->local_id;
	stp_cm_send(connection, &request);
	stp_cm_enter(connection, STP_CM_REQ_SENT);
	return true;
}

static bool on_rej(struct stp_cm_connection *connection, const struct stp_cm_message *rej)
{
	if (connection->state == STP_CM_REQ_SENT && rej->status == STP_CM_REJ_INVALID_MTU &&
	    ask_for_smaller_mtu(connection))
		return true;
	if (connection->state == STP_CM_DREQ_SENT)
		return conclude(connection, STP_CM_EVENT_DISCONNECTED, NULL);
	return connection->state <= STP_CM_ESTABLISHED &&
	       conclude(connection, STP_CM_EVENT_REJECTED, rej);
}

static bool on_rep(struct stp_cm_connection *connection, const struct stp_cm_message *rep)
{
	if (connection->state == STP_CM_REQ_SENT) {
		connection->remote_id = rep->sender_id;
		connection->theirs = rep->offer;
		connection->replied = true;
		stp_cm_enter(connection, STP_CM_REP_RECEIVED);
		stp_cm_report(connection, STP_CM_EVENT_REPLY, rep);
		return true;
	}
	if (connection->state == STP_CM_REP_RECEIVED)
		ask_for_time(connection, STP_CM_ABOUT_REP);
	else if (connection->last_kind == STP_CM_RTU || connection->last_kind == STP_CM_REJ)
		stp_cm_resend(connection);
	else if (!connection->replied)
		turn_away(connection->cm, &connection->ends, rep, STP_CM_REJ_INVALID_COMM_ID);
	return false;
}

static bool on_dreq(struct stp_cm_connection *connection, const struct stp_cm_message *dreq)
{
	bool both_asked = connection->state == STP_CM_DREQ_SENT;

	if (connection->state >= STP_CM_TIME_WAITING) {
		turn_away(connection->cm, &connection->ends, dreq, STP_CM_REJ_INVALID_COMM_ID);
		return false;
	}
	if (!connection->replied || connection->state == STP_CM_DREQ_RECEIVED ||
	    dreq->offer.qpn != connection->ours.qpn)
		return false;

	/* Only a side that has sent its RTU disconnects, so this stands for one that was lost. */
	(void)stp_cm_establish(connection);
	connection->transaction = dreq->transaction;
	stp_cm_enter(connection, STP_CM_DREQ_RECEIVED);
	if (both_asked)
		stp_cm_disconnect(connection);
	stp_cm_report(connection, STP_CM_EVENT_DISCONNECTED, NULL);
	return true;
}

static bool advance(struct stp_cm_connection *connection, const struct stp_cm_message *message)
{
	switch (message->kind) {
	case STP_CM_MRA:
		return on_mra(connection, message);
	case STP_CM_REJ:
		return on_rej(connection, message);
	case STP_CM_REP:
		return on_rep(connection, message);
	case STP_CM_RTU:
		return !stp_cm_establish(connection);
	case STP_CM_DREQ:
		return on_dreq(connection, message);
	case STP_CM_DREP:
		return connection->state == STP_CM_DREQ_SENT &&
		       conclude(connection, STP_CM_EVENT_DISCONNECTED, NULL);
	case STP_CM_SIDR_REP:
		return connection->state == STP_CM_REQ_SENT &&
		       conclude(connection, STP_CM_EVENT_REPLY, message);
	default:
		return on_request(connection);
	}
}

static bool is_request(const struct stp_cm_message *message)
{
	return message->kind == STP_CM_REQ || message->kind == STP_CM_SIDR_REQ;
}

static struct stp_cm_connection *addressee(struct stp_cm *cm, const struct stp_cm_ends *ends,
					   const struct stp_cm_message *message)
{
	struct stp_cm_connection *connection;

	if (is_request(message) || (message->kind == STP_CM_REJ && !message->receiver_id))
		return stp_cm_find_remote(cm, ends, message->sender_id);
	connection = stp_cm_find_local(cm, ends, message->receiver_id);
	if (!connection || connection->is_sidr != (message->kind == STP_CM_SIDR_REP))
		return NULL;
	return !connection->remote_id || connection->remote_id == message->sender_id ? connection
										     : NULL;
}

static void dispatch(struct stp_cm *cm, const struct stp_cm_ends *ends,
		     const struct stp_cm_message *message)
{
	struct stp_cm_connection *connection = addressee(cm, ends, message);

	if (!connection && is_request(message))
		take_request(cm, ends, message);
	else if (!connection && !cm->awaits_restores)
		turn_away(cm, ends, message, STP_CM_REJ_INVALID_COMM_ID);
	else if (!connection || !advance(connection, message))
		stp_cm_count(cm, STP_CTR_CM_DUPLICATES);
}

void stp_cm_receive(struct stp_cm *cm, const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE])
{
	struct stp_cm_message message;

	if (stp_cm_parse(&message, mad))
		dispatch(cm, ends, &message);
	else
		stp_cm_count(cm, STP_CTR_RX_MALFORMED);
}

void stp_cm_bounce(struct stp_cm *cm, const struct stp_cm_ends *ends, const u8 mad[STP_MAD_SIZE])
{
	struct stp_cm_message message, answer;

	if (stp_cm_parse(&message, mad) &&
	    answer_stranger(&message, STP_CM_REJ_INVALID_SERVICE_ID, &answer))
		dispatch(cm, ends, &answer);
}
