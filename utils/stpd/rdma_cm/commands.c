// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "commands.h"

#include <errno.h>

#include "channel.h"
#include "connect.h"
#include "ip_header.h"
#include "ports.h"
#include "resolve.h"

static void destroy(struct id *id, bool has_served)
{
	if (id->record.state == STP_CM_ID_LISTENING && has_served && id->channel->is_open)
		grace_period_open(&id->channel->grace_period,
				  ip_service_id(id->record.port_space, &id->record.source));
	id->record.is_destroyed = true;
	id_end(id);
}

static int step(struct stp_cm_connection *connection, const struct stp_cm_command *command)
{
	switch (command->code) {
	case STP_CM_CONFIRM:
		return stp_cm_confirm(connection);
	case STP_CM_REJECT:
		return stp_cm_reject(connection,
				     command->reason == STP_CM_REJ_VENDOR_OPTION
					     ? STP_CM_REJ_VENDOR_OPTION
					     : STP_CM_REJ_CONSUMER,
				     command->param.private_data, command->param.private_data_len);
	case STP_CM_DISCONNECT:
		stp_cm_disconnect(connection);
		return 0;
	case STP_CM_ESTABLISH:
		return stp_cm_establish(connection);
	default:
		return -ENOSYS;
	}
}

/* The program does not wait for some commands, and learns of their failure from an event. */
static int tell_failure(struct id *id, enum stp_ucm_event event, int error)
{
	if (error)
		id_post_event(id, event, error, NULL);
	return error;
}

static int perform(struct id *id, const struct stp_cm_command *command)
{
	switch (command->code) {
	case STP_CM_BIND:
		return ports_bind(id, &command->address);
	case STP_CM_LISTEN:
		return ports_listen(id, command->backlog);
	case STP_CM_RESOLVE:
		return tell_failure(id, STP_UCM_ADDR_ERROR,
				    resolve_address(id, &command->address, command->timeout_ms));
	case STP_CM_CONNECT:
		return tell_failure(id, STP_UCM_CONNECT_ERROR, connect_start(id, &command->param));
	case STP_CM_ACCEPT:
		return connect_accept(id, &command->param);
	case STP_CM_MIGRATE:
		return 0;
	case STP_CM_DESTROY:
		destroy(id, command->has_served);
		return 0;
	default:
		return id->connection ? step(id->connection, command) : -EINVAL;
	}
}

static struct id *find_or_create(struct channel *channel, const struct stp_cm_command *command)
{
	const struct session_entry *entry = session_entry(channel->session, command->id);
	struct id *id;

	if (!entry || entry->id)
		return entry ? entry->id : NULL;
	if (stp_cm_is_request_handle(command->id) || command->code == STP_CM_DESTROY)
		return NULL;
	id = id_create(channel, command->id);
	if (!id)
		return NULL;
	id_read_options(id);
	id->record.port_space = id->options.port_space;
	id->record.qp_type = id->options.qp_type;
	return id;
}

void command_perform(struct cm_session *session, const struct stp_cm_command *command, u64 number)
{
	struct channel *channel = channel_get(session, command->channel);
	struct id *id = channel ? find_or_create(channel, command) : NULL;

	/* The last stpd may have died between saving a command's effect and saying so. */
	if (!id || (number && id->record.last_command == number))
		return;
	id_read_options(id);
	channel_adopt(channel, id);
	id->record.last_command = number;
	id->record.result = perform(id, command);
	id_note_change(id);
}
