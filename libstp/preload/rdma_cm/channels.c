// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The commands that put IDs and events in a channel, and take them out. */
#include <errno.h>

#include "call.h"
#include "describe.h"
#include "events.h"
#include "explain.h"
#include "ids.h"
#include "libstp/engine/transport/multicast.h"

#define LONGEST_TIMEOUT 31
#define PAUSE_US	200
#define MOST_PAUSES	100

/* Whether it has ever asked for an event. */
static bool some_thread_fetches;
static __thread bool this_thread_fetches __attribute__((tls_model("initial-exec")));

static int qp_type_for(struct call *call, const struct rdma_ucm_create_id *command)
{
	switch (command->ps) {
	case RDMA_PS_TCP:
		return IB_UVERBS_QPT_RC;
	case RDMA_PS_UDP:
	case RDMA_PS_IPOIB:
		return IB_UVERBS_QPT_UD;
	case RDMA_PS_IB:
		if (command->qp_type >= IB_UVERBS_QPT_RC && command->qp_type <= IB_UVERBS_QPT_UD)
			return command->qp_type;
		return refuse(call, EOPNOTSUPP, "the QP's type must be RC, UC or UD");
	default:
		return refuse(call, EINVAL, "there is no such port space");
	}
}

int call_create(struct call *call)
{
	const struct rdma_ucm_create_id *command = &call->command.create;
	int qp_type = qp_type_for(call, command);
	struct handle_entry *entry;

	if (qp_type < 0)
		return qp_type;
	entry = entry_take(call->session);
	if (!entry)
		return refuse(call, ENOMEM,
			      "the process has 65,535 IDs, or all that ulimit -f allows");
	id_start(entry, call->file->channel)->uid = command->uid;
	cell_of(call->session, entry)->options =
		(struct stp_cm_options){ command->ps, .qp_type = qp_type };
	call->response.handle = handle_of(call->session->tables, entry);
	return 0;
}

static bool needs_fetcher(struct call *call)
{
	struct channel *channel = call->file->channel;

	if (channel->is_slept_on && channel->fetcher_is_away &&
	    channel->ids.next == channel->ids.prev)
		return true;
	events_collect(call->session, channel);
	return !stp_list_empty(&channel->events) &&
	       stp_container_of(channel->events.next, struct event, link)->id == call->id;
}

/*
 * A thread that has seen an event with poll() blocks if that is withdrawn before it fetches it.
 * One that loops fails if the last ID goes and the channel is closed before it asks again. Newer
 * and older rpings end in these ways, so such a thread is given some time.
 */
static int wait_for_fetcher(struct call *call)
{
	if (!stp_read_once(&some_thread_fetches) || this_thread_fetches)
		return 0;
	for (int pauses = 0; !call->file->channel->is_unattended && needs_fetcher(call); pauses++) {
		int error;

		call->file->channel->is_unattended = pauses == MOST_PAUSES;
		session_unlock(call->session);
		usleep(PAUSE_US);
		session_lock(call->session);
		call->file = session_file(call->session, call->inode);
		error = call->file
				? call_find_id(call, call->command.destroy.id, call->file->channel)
				: -EBADF;
		if (error)
			return error;
	}
	return 0;
}

static bool is_signalled(const struct call *call, const struct file *file)
{
	u32 handle = channel_handle(call->session, file->channel);

	return stp_load_acquire(&call->session->memory->cells[handle].news) != STP_CM_IDLE;
}

int call_destroy(struct call *call)
{
	int error = wait_for_fetcher(call);

	if (error)
		return error;
	call->response.events_taken = call->id->events_taken;
	id_destroy(call->session, call->id);
	if (is_signalled(call, call->file))
		events_withdrawn(call->session, call->file, call->fd);
	return 0;
}

int call_migrate(struct call *call)
{
	int origin_fd = (int)call->command.migrate.fd, error;
	const struct file *origin = session_file(call->session, stp_file_id(origin_fd).inode);

	if (!origin)
		return refuse(call, EINVAL, "the two channels were not opened by one process");
	error = call_find_id(call, call->command.migrate.id, origin->channel);
	if (!error && origin != call->file)
		error = id_migrate(call->session, call->id, call->file->channel);
	if (error)
		return error;
	call->response.events_taken = call->id->events_taken;
	if (!stp_list_empty(&call->id->events))
		events_signal(call->session, call->file);
	if (is_signalled(call, origin))
		events_withdrawn(call->session, origin, origin_fd);
	return 0;
}

static int set_flag(struct call *call, u32 name, bool on)
{
	u32 state = call->record.state;

	if (name == RDMA_OPTION_ID_REUSEADDR) {
		if (state != STP_CM_ID_IDLE && (!on || state == STP_CM_ID_LISTENING))
			return refuse(call, EINVAL, "REUSEADDR must be set before the ID is bound");
		call->options->reuse_address = on;
		return 0;
	}
	if (state > STP_CM_ID_BOUND)
		return refuse(call, EINVAL, "AFONLY must be set before the ID listens or resolves");
	call->options->one_family = on;
	call->options->one_family_chosen = true;
	return 0;
}

static int set_byte(struct call *call, u32 name, u8 value)
{
	if (name == RDMA_OPTION_ID_TOS) {
		call->options->traffic_class = value;
		call->options->traffic_class_chosen = true;
		return 0;
	}
	if (call->options->qp_type != IB_UVERBS_QPT_RC || value > LONGEST_TIMEOUT)
		return refuse(call, EINVAL, "ACK_TIMEOUT is for RC, and is at most 31");
	call->options->ack_timeout = value;
	call->options->ack_timeout_chosen = true;
	return 0;
}

int call_set_option(struct call *call)
{
	const struct rdma_ucm_set_option *option = &call->command.set_option;
	const void *value = (const void *)(uintptr_t)option->optval;
	u32 name = option->optname;
	bool is_byte = name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT;
	int flag;

	if (!value)
		return -EFAULT;
	if (option->level != RDMA_OPTION_ID ||
	    (!is_byte && name != RDMA_OPTION_ID_REUSEADDR && name != RDMA_OPTION_ID_AFONLY))
		return refuse(call, ENOSYS,
			      "the options are TOS, REUSEADDR, AFONLY and ACK_TIMEOUT");
	if (option->optlen != (is_byte ? sizeof(u8) : sizeof(flag)))
		return refuse(call, EINVAL,
			      "TOS and ACK_TIMEOUT are one byte, and the others an int");
	if (is_byte)
		return set_byte(call, name, *(const u8 *)value);
	memcpy(&flag, value, sizeof(flag));
	return set_flag(call, name, flag);
}

int call_write_event(struct call *call)
{
	const struct write_event_command *command = &call->command.write_event;
	struct event *event;

	if (command->event != STP_UCM_USER && command->event != STP_UCM_INTERNAL)
		return refuse(call, EINVAL, "a program may write only RDMA_CM_EVENT_USER");
	event = event_post(call->session, call->file, call->id, command->event);
	if (!event)
		return refuse(call, ENOMEM, "too many events are waiting to be read");
	event->status = (s32)command->status;
	event->argument = command->argument;
	return 0;
}

static struct ib_uverbs_ah_attr address_for(struct call *call, const struct id *id,
					    const struct stp_gid *group)
{
	const struct stp_cm_cell *cell = id_cell(call->session, id);

	stp_cm_record_read(cell, &call->record);
	stp_cm_apply_options(&call->record.path, &cell->options);
	return describe_address(&call->record, group ? group : &call->record.device.remote_gid);
}

static void take_join(struct call *call, struct group *group, struct rdma_ucm_event_resp *response)
{
	group->event = NULL;
	response->uid = group->uid;
	response->id = ITEM_OF(group, group) - call->session->tables->items;
	response->param.ud.qp_num = STP_MULTICAST_QPN;
	response->param.ud.qkey = STP_CM_DATAGRAM_QKEY;
	response->param.ud.ah_attr = address_for(call, group->id, &group->gid);
}

static void take(struct call *call, struct event *event, struct rdma_ucm_event_resp *response)
{
	bool is_request = event->type == STP_UCM_CONNECT_REQUEST;
	const struct id *subject = is_request ? event->newcomer : event->id;
	struct stp_cm_cell *cell = id_cell(call->session, subject);

	response->uid = event->id->uid;
	response->id = handle_of(call->session->tables, ENTRY_OF(subject, id));
	response->event = event->type;
	response->status = event->status;
	if (event->has_param)
		memcpy(&response->param, stp_cm_param_of(cell, event->type),
		       sizeof(union stp_cm_param));
	if (is_request)
		__atomic_fetch_sub(&id_cell(call->session, event->id)->waiting, 1,
				   __ATOMIC_RELAXED);
	else if (event->type == STP_UCM_MULTICAST_JOIN)
		take_join(call, event->group, response);
	else if (event->type >= STP_UCM_USER)
		memcpy(&response->param, &event->argument, sizeof(event->argument));
	else if (event->type == STP_UCM_ESTABLISHED && cell->options.qp_type == IB_UVERBS_QPT_UD)
		response->param.ud.ah_attr = address_for(call, subject, NULL);
	else if (event->status)
		explain_event(cell, event->type, event->status);
	event->id->events_taken++;
	event_free(call->session, event);
}

int call_take_event(struct call *call)
{
	struct channel *channel = call->file->channel;
	struct event *event;

	channel->is_unattended = false;
	channel->is_slept_on |= call->found_no_event;
	events_collect(call->session, channel);
	event = stp_list_first(&channel->events, struct event, link);
	channel->fetcher_is_away = event;
	if (event)
		take(call, event, &call->response.event);
	events_settle(call->session, call->file, call->fd);
	return event ? 0 : -EAGAIN;
}

int call_begin_wait(struct call *call)
{
	this_thread_fetches = true;
	stp_write_once(&some_thread_fetches, true);
	call->file->channel->fetcher_is_away = false;
	call->is_slept_on = call->file->channel->is_slept_on;
	call->found_no_event = !is_signalled(call, call->file);
	return 0;
}
