// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ids.h"

#include <errno.h>

#include "events.h"

struct id *id_start(struct handle_entry *entry, struct channel *channel)
{
	struct id *id = &entry->id;

	entry->kind = ENTRY_ID;
	id->channel = channel;
	stp_list_append(&channel->ids, &id->in_channel);
	stp_list_init(&id->events);
	stp_list_init(&id->groups);
	return id;
}

int id_send(struct session *session, struct id *id, struct stp_cm_command command)
{
	return session_send(session, ENTRY_OF(id, id), id->channel, &command);
}

int id_read(struct session *session, struct id *id, struct stp_cm_record *record)
{
	const struct handle_entry *entry = ENTRY_OF(id, id);

	stp_cm_record_read(cell_of(session, entry), record);
	if (record->last_command != entry->last_command) {
		int error = session_catch_up(session);

		if (error)
			return error;
		stp_cm_record_read(cell_of(session, entry), record);
	}
	/* That frees its event slots for what the next command brings. */
	events_collect(session, id->channel);
	return record->last_command == entry->last_command ? 0 : -ENOMEM;
}

int id_call(struct session *session, struct id *id, struct stp_cm_command command)
{
	struct stp_cm_record record;
	int error = id_send(session, id, command);

	if (!error)
		error = id_read(session, id, &record);
	return error ? error : record.result;
}

void group_leave(struct session *session, struct group *group)
{
	if (group->event)
		event_free(session, group->event);
	stp_list_remove(&group->link);
	item_free(session->tables, ITEM_OF(group, group));
}

static bool is_known_to_stpd(const struct session *session, const struct handle_entry *entry)
{
	return entry->last_command || stp_cm_is_request_handle(handle_of(session->tables, entry));
}

/* Afterwards stpd posts nothing for it, and all that it has posted is in the queue. */
static void silence(struct session *session, struct id *id)
{
	u32 *guard = &id_cell(session, id)->guard;

	if (__atomic_fetch_or(guard, STP_CM_DESTROYED, __ATOMIC_SEQ_CST) & STP_CM_POSTING)
		session_catch_up(session);
	events_collect(session, id->channel);
}

/* stpd deals a request's cell again once it has the command, so that comes last. */
static void release(struct session *session, struct id *id, bool has_told_stpd)
{
	struct handle_entry *entry = ENTRY_OF(id, id);
	const struct channel *channel = id->channel;

	stp_list_remove(&id->in_channel);
	entry->kind = ENTRY_FREE;
	if (!has_told_stpd && is_known_to_stpd(session, entry))
		session_send(session, entry, channel,
			     &(struct stp_cm_command){ .code = STP_CM_DESTROY });
	entry_free(session->tables, entry);
}

void id_destroy(struct session *session, struct id *id)
{
	const struct stp_cm_command command = { STP_CM_DESTROY, .has_served = !!id->events_taken };
	struct event *event;

	if (id->owns_port && !id_send(session, id, command))
		session_catch_up(session);
	silence(session, id);
	while (!stp_list_empty(&id->groups))
		group_leave(session, stp_container_of(id->groups.next, struct group, link));
	while ((event = stp_list_first(&id->events, struct event, in_id))) {
		struct id *newcomer =
			event->type == STP_UCM_CONNECT_REQUEST ? event->newcomer : NULL;

		event_free(session, event);
		if (newcomer) {
			silence(session, newcomer);
			release(session, newcomer, false);
		}
	}
	release(session, id, id->owns_port);
}

static void move(struct id *id, struct channel *channel)
{
	id->channel = channel;
	stp_list_remove(&id->in_channel);
	stp_list_append(&channel->ids, &id->in_channel);
}

int id_migrate(struct session *session, struct id *id, struct channel *channel)
{
	struct stp_cm_command command = { .code = STP_CM_MIGRATE };
	struct handle_entry *entry = ENTRY_OF(id, id);
	struct event *event;

	if (is_known_to_stpd(session, entry)) {
		int error = session_send(session, entry, channel, &command);

		if (error)
			return error;
		session_catch_up(session);
	}
	events_collect(session, id->channel);
	move(id, channel);
	stp_list_for_each(event, &id->events, in_id) {
		stp_list_remove(&event->link);
		stp_list_append(&channel->events, &event->link);
		if (event->type == STP_UCM_CONNECT_REQUEST) {
			move(event->newcomer, channel);
			id_send(session, event->newcomer, command);
		}
	}
	return 0;
}
