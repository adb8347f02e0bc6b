// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "id.h"

#include <stdlib.h>

#include "device.h"

#define DEFAULT_HOP_LIMIT 64

/* Linux's choice for RoCE, as a timeout: about 0.27 s. The ACK timeout is twice that. */
#define PACKET_LIFETIME 16

static struct stp_list changes = { &changes, &changes };

struct id *id_create(struct channel *channel, u32 handle)
{
	static u32 num_created;
	struct id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->session = channel->session;
	id->handle = handle;
	id->serial = num_created++;
	id->cell = &id->session->memory->cells[handle];
	id->record.path.hop_limit = DEFAULT_HOP_LIMIT;
	id->record.path.ack_timeout = PACKET_LIFETIME + 1;
	stp_list_init(&id->in_channel);
	stp_list_init(&id->in_port);
	stp_list_init(&id->in_changes);
	timer_init(&id->resolution.timer, NULL);
	channel_adopt(channel, id);
	id->session->entries[handle].id = id;
	return id;
}

void id_end(struct id *id)
{
	id->record.state = STP_CM_ID_ENDED;
	timer_stop(&id->resolution.timer);
	stp_list_remove(&id->in_port);
	if (id->connection)
		stp_cm_disconnect(id->connection);
	id_note_change(id);
}

void id_free(struct id *id)
{
	if (id->connection)
		stp_cm_release(id->connection);
	timer_stop(&id->resolution.timer);
	stp_list_remove(&id->in_port);
	stp_list_remove(&id->in_channel);
	stp_list_remove(&id->in_changes);
	id->session->entries[id->handle].id = NULL;
	if (stp_cm_is_request_handle(id->handle))
		session_return_handle(id->session, id->handle);
	free(id);
}

void id_read_options(struct id *id)
{
	id->options = id->cell->options;
	stp_compiler_barrier();
}

void id_note_change(struct id *id)
{
	if (!stp_list_linked(&id->in_changes))
		stp_list_append(&changes, &id->in_changes);
}

void id_post_event(struct id *id, enum stp_ucm_event type, int status,
		   const union stp_cm_param *param)
{
	if (id->record.state == STP_CM_ID_ENDED)
		return;
	id->cell->events[id->record.num_events++ % STP_CM_EVENT_SLOTS] =
		(struct stp_cm_event_slot){ .type = type, .status = status, .has_param = !!param };
	if (param)
		*stp_cm_param_of(id->cell, type) = *param;
	id_note_change(id);
}

/* As on Linux, binding to loopback names no device. libfabric takes that as its cue to list all. */
static bool shows_device(const struct id *id)
{
	return id_has_device(id) &&
	       (id->record.state > STP_CM_ID_LISTENING || !address_is_loopback(&id->record.source));
}

static void save(struct id *id)
{
	struct stp_cm_record *record = &id->record;

	record->has_port = stp_list_linked(&id->in_port);
	record->shows_device = shows_device(id);
	record->has_connection = !!id->connection;
	if (id->connection)
		stp_cm_save(id->connection, &record->connection);
	stp_cm_record_write(id->cell, record);
	while (id->events_published != record->num_events)
		channel_publish(id, id->events_published++);
}

/* An unanswered DREQ stays in the record, so that the peer hears of it even if stpd dies. */
static bool is_disconnecting(const struct id *id)
{
	return id->connection && id->connection->state == STP_CM_DREQ_SENT;
}

void ids_save(void)
{
	struct id *id, *following;

	stp_list_for_each_safe(id, following, &changes, in_changes) {
		stp_list_remove(&id->in_changes);
		if (id->record.state == STP_CM_ID_ENDED && id->connection &&
		    !is_disconnecting(id)) {
			stp_cm_release(id->connection);
			id->connection = NULL;
		}
		if (id->record.is_destroyed && !id->connection) {
			stp_store_release(&id->cell->version, 0);
			id_free(id);
		} else {
			save(id);
		}
	}
}
