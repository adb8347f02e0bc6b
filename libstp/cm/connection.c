// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connection.h"

#include "libstp/engine/verbs/host.h"

#define FIRST_INTERVAL STP_CM_TIME(14)

/* Odd, so that multiplying by it permutes the 32-bit numbers. */
#define SCATTER 0x9e3779b1U

void stp_cm_init(struct stp_cm *cm, const struct stp_cm_ops *ops, u64 guid, u32 seed)
{
	*cm = (struct stp_cm){ .ops = ops, .guid = guid, .next_id = seed };
	for (u32 i = 0; i < STP_CM_BUCKETS; i++) {
		stp_list_init(&cm->by_local_id[i]);
		stp_list_init(&cm->by_remote_id[i]);
	}
}

void stp_cm_destroy(struct stp_cm *cm)
{
	struct stp_cm_connection *connection, *following;

	for (u32 i = 0; i < STP_CM_BUCKETS; i++) {
		stp_list_for_each_safe(connection, following, &cm->by_local_id[i], by_local_id)
			stp_cm_free(connection);
	}
	stp_timers_free(&cm->timers);
}

static u32 bucket_of(u32 id)
{
	return (u64)(id * SCATTER) * STP_CM_BUCKETS >> 32;
}

static struct stp_cm_connection *with_local_id(struct stp_cm *cm, u32 id)
{
	struct stp_cm_connection *connection;

	stp_list_for_each(connection, &cm->by_local_id[bucket_of(id)], by_local_id) {
		if (connection->local_id == id)
			return connection;
	}
	return NULL;
}

struct stp_cm_connection *stp_cm_find_local(struct stp_cm *cm, const struct stp_cm_ends *ends,
					    u32 local_id)
{
	struct stp_cm_connection *connection = with_local_id(cm, local_id);

	return connection && stp_gid_equal(&connection->ends.remote, &ends->remote) ? connection
										    : NULL;
}

struct stp_cm_connection *stp_cm_find_remote(struct stp_cm *cm, const struct stp_cm_ends *ends,
					     u32 remote_id)
{
	struct stp_cm_connection *connection;

	stp_list_for_each(connection, &cm->by_remote_id[bucket_of(remote_id)], by_remote_id) {
		if (connection->remote_id == remote_id &&
		    stp_gid_equal(&connection->ends.remote, &ends->remote))
			return connection;
	}
	return NULL;
}

void stp_cm_index_remote(struct stp_cm_connection *connection, u32 remote_id)
{
	connection->remote_id = remote_id;
	stp_list_append(&connection->cm->by_remote_id[bucket_of(remote_id)],
			&connection->by_remote_id);
}

static void take_local_id(struct stp_cm *cm, struct stp_cm_connection *connection)
{
	do
		connection->local_id = cm->next_id++;
	while (!connection->local_id || with_local_id(cm, connection->local_id));
	stp_list_append(&cm->by_local_id[bucket_of(connection->local_id)],
			&connection->by_local_id);
}

void stp_cm_renumber(struct stp_cm_connection *connection)
{
	stp_list_remove(&connection->by_local_id);
	take_local_id(connection->cm, connection);
}

bool stp_cm_reclaim_id(struct stp_cm_connection *connection, u32 local_id)
{
	struct stp_cm *cm = connection->cm;

	stp_list_remove(&connection->by_local_id);
	if (!local_id || with_local_id(cm, local_id))
		return false;
	connection->local_id = local_id;
	stp_list_append(&cm->by_local_id[bucket_of(local_id)], &connection->by_local_id);
	return true;
}

struct stp_cm_connection *stp_cm_create(struct stp_cm *cm, const struct stp_cm_ends *ends,
					const struct stp_cm_message *request)
{
	struct stp_cm_connection *connection;

	if (stp_timers_reserve(&cm->timers, cm->num_connections + 1))
		return NULL;
	connection = stp_host_alloc(sizeof(*connection));
	if (!connection)
		return NULL;
	take_local_id(cm, connection);
	connection->cm = cm;
	connection->ends = *ends;
	connection->is_sidr = request->kind == STP_CM_SIDR_REQ;
	connection->path = request->path;
	connection->service_id = request->service_id;
	connection->timer.deadline = STP_NEVER;
	stp_list_init(&connection->by_remote_id);
	cm->num_connections++;
	return connection;
}

void stp_cm_free(struct stp_cm_connection *connection)
{
	stp_timer_cancel(&connection->cm->timers, &connection->timer);
	stp_list_remove(&connection->by_local_id);
	stp_list_remove(&connection->by_remote_id);
	connection->cm->num_connections--;
	stp_host_free(connection);
}

void stp_cm_resend(struct stp_cm_connection *connection)
{
	connection->cm->ops->send(connection->cm, &connection->ends, connection->last_sent);
}

void stp_cm_send(struct stp_cm_connection *connection, struct stp_cm_message *message)
{
	message->transaction = connection->transaction;
	message->sender_id = connection->local_id;
	message->receiver_id = connection->remote_id;
	message->service_id = connection->service_id;
	connection->last_kind = message->kind;
	stp_cm_build(message, connection->last_sent);
	stp_cm_resend(connection);
}

void stp_cm_refuse(struct stp_cm_connection *connection, enum stp_cm_reason reason,
		   struct stp_cm_message *message)
{
	message->kind = connection->is_sidr ? STP_CM_SIDR_REP : STP_CM_REJ;
	message->status = connection->is_sidr ? STP_CM_SIDR_REJECT : reason;
	if (connection->state == STP_CM_REQ_RECEIVED)
		message->subject = STP_CM_ABOUT_REQ;
	else if (connection->state == STP_CM_REP_RECEIVED)
		message->subject = STP_CM_ABOUT_REP;
	else
		message->subject = STP_CM_ABOUT_OTHER;

	/* The other side's ID may be unknown, so it finds the connection by our GUID and ID. */
	if (reason == STP_CM_REJ_TIMEOUT) {
		message->guid = connection->cm->guid;
		message->info_length = sizeof(message->guid);
	}
	if (!connection->is_sidr || connection->state == STP_CM_REQ_RECEIVED)
		stp_cm_send(connection, message);
	stp_cm_enter(connection, STP_CM_TIME_WAITING);
}

/* Up to a quarter early, so that requests that a full backlog dropped do not return together. */
static void await_answer(struct stp_cm_connection *connection)
{
	struct stp_cm *cm = connection->cm;
	u64 jitter = connection->interval / 4 * bucket_of(connection->local_id + (u32)cm->now) /
		     STP_CM_BUCKETS;

	stp_timer_advance(&cm->timers, &connection->timer,
			  stp_min(cm->now + connection->interval - jitter, connection->give_up));
}

void stp_cm_enter(struct stp_cm_connection *connection, enum stp_cm_state state)
{
	struct stp_cm *cm = connection->cm;

	stp_timer_cancel(&cm->timers, &connection->timer);
	connection->state = state;
	if (connection->owner && cm->ops->changed)
		cm->ops->changed(connection);
	if (stp_cm_awaits_answer(state)) {
		connection->interval = FIRST_INTERVAL;
		connection->give_up = cm->now + STP_CM_TIMEOUT;
		await_answer(connection);
	} else if (state == STP_CM_TIME_WAITING) {
		stp_timer_advance(&cm->timers, &connection->timer, cm->now + STP_CM_TIME_WAIT);
	} else if (state == STP_CM_ESTABLISHED) {
		stp_cm_count(cm, STP_CTR_CM_CONNECTIONS);
	}
}

void stp_cm_report(struct stp_cm_connection *connection, enum stp_cm_event event,
		   const struct stp_cm_message *message)
{
	if (connection->owner)
		connection->cm->ops->event(connection, event, message);
}

static void end_time_wait(struct stp_cm_connection *connection)
{
	if (!connection->owner) {
		connection->cm->num_orphans--;
		stp_cm_free(connection);
		return;
	}
	stp_list_remove(&connection->by_remote_id);
	stp_cm_enter(connection, STP_CM_CLOSED);
	if (connection->replied)
		stp_cm_report(connection, STP_CM_EVENT_TIME_WAIT_OVER, NULL);
}

static void give_up(struct stp_cm_connection *connection)
{
	if (connection->state == STP_CM_DREQ_SENT) {
		stp_cm_enter(connection, STP_CM_TIME_WAITING);
		stp_cm_report(connection, STP_CM_EVENT_DISCONNECT_TIMED_OUT, NULL);
	} else {
		stp_cm_refuse(connection, STP_CM_REJ_TIMEOUT, &(struct stp_cm_message){});
		stp_cm_report(connection, STP_CM_EVENT_TIMED_OUT, NULL);
	}
}

static void retry(struct stp_cm_connection *connection)
{
	stp_cm_count(connection->cm, STP_CTR_CM_RETRIES);
	stp_cm_resend(connection);
	connection->interval =
		stp_min(2 * connection->interval, STP_CM_TIME(STP_CM_RESPONSE_TIMEOUT));
	await_answer(connection);
}

void stp_cm_expire(struct stp_cm *cm)
{
	while (stp_cm_deadline(cm) <= cm->now) {
		struct stp_cm_connection *connection =
			stp_container_of(cm->timers.heap[0], struct stp_cm_connection, timer);

		stp_timer_cancel(&cm->timers, &connection->timer);
		if (connection->state == STP_CM_TIME_WAITING)
			end_time_wait(connection);
		else if (cm->now >= connection->give_up)
			give_up(connection);
		else
			retry(connection);
	}
}
