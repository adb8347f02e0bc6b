// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Carries out the commands of <rdma/rdma_user_cm.h>. */
#include <errno.h>
#include <infiniband/verbs.h>

#include "channel.h"
#include "connect.h"
#include "ip_header.h"
#include "manager.h"
#include "multicast.h"
#include "ports.h"
#include "qp_attributes.h"
#include "rdma_cm.h"
#include "resolve.h"

struct call {
	const struct stp_cm_command *command;
	union stp_cm_response *response;
	struct channel *channel;
	struct channel *origin; /* where the ID is: `channel`, but for a migration */
	struct id *id;
};

/* What follows an IPv4 address in its field is not the address's. */
static union stp_sockaddr address_in(const struct sockaddr_in6 *field)
{
	union stp_sockaddr address = { .v6 = *field };

	if (field->sin6_family == AF_INET)
		memset((u8 *)&address + offsetof(struct sockaddr_in, sin_zero), 0,
		       sizeof(address) - offsetof(struct sockaddr_in, sin_zero));
	return address;
}

static int qp_type_for(const struct rdma_ucm_create_id *command)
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
		return -EOPNOTSUPP;
	default:
		return -EINVAL;
	}
}

static int do_create(const struct call *call)
{
	const struct rdma_ucm_create_id *command = &call->command->create;
	int qp_type = qp_type_for(command);
	struct id *id;

	if (qp_type < 0)
		return qp_type;
	id = id_create(command->ps, qp_type);
	if (!id)
		return -ENOMEM;
	id->uid = command->uid;
	channel_adopt(call->channel, id);
	call->response->handle = id->handle;
	return 0;
}

static int do_destroy(const struct call *call)
{
	const struct event *next = stp_list_first(&call->channel->events, struct event, link);
	u32 manner = call->command->destroy.reserved;

	if (next && next->id == call->id) {
		if (manner == STP_CM_DESTROY_POLITELY && !call->channel->is_unattended)
			return -EAGAIN;
		call->channel->is_unattended |= manner == STP_CM_DESTROY_AT_LAST;
	}
	call->response->events_taken = call->id->events_taken;
	if (call->id->state == ID_LISTENING && call->id->events_taken)
		grace_period_open(&call->channel->grace_period,
				  ip_service_id(call->id->port_space, &call->id->source));
	id_destroy(call->id);
	return 0;
}

static int do_migrate(const struct call *call)
{
	call->response->events_taken = call->id->events_taken;
	channel_adopt(call->channel, call->id);
	return 0;
}

static int do_bind(const struct call *call)
{
	union stp_sockaddr address = address_in(&call->command->bind.addr);

	return ports_bind(call->id, &address);
}

static int do_listen(const struct call *call)
{
	return ports_listen(call->id, call->command->listen.backlog);
}

static int do_resolve_address(const struct call *call)
{
	const struct rdma_ucm_resolve_ip *command = &call->command->resolve_address;
	union stp_sockaddr source = address_in(&command->src_addr);
	union stp_sockaddr destination = address_in(&command->dst_addr);

	return resolve_address(call->id, &source, &destination, command->timeout_ms);
}

static int do_resolve_route(const struct call *call)
{
	return resolve_route(call->id);
}

static int do_query(const struct call *call)
{
	resolve_describe(call->id, &call->response->route);
	return 0;
}

static int do_connect(const struct call *call)
{
	return connect_start(call->id, &call->command->connect.conn_param);
}

static int do_accept(const struct call *call)
{
	return connect_accept(call->id, &call->command->accept);
}

static int do_reject(const struct call *call)
{
	return connect_reject(call->id, &call->command->reject);
}

static int do_disconnect(const struct call *call)
{
	if (!call->id->connection)
		return -EINVAL;
	stp_cm_disconnect(call->id->connection);
	return 0;
}

static int do_notify(const struct call *call)
{
	if (!call->id->connection || call->command->notify.event != IBV_EVENT_COMM_EST)
		return -EINVAL;
	return stp_cm_establish(call->id->connection);
}

static int do_qp_attributes(const struct call *call)
{
	return qp_attributes(call->id, call->command->qp_attributes.qp_state,
			     &call->response->qp_attributes);
}

static int do_get_event(const struct call *call)
{
	return channel_take_event(call->channel, &call->response->event);
}

static int do_set_option(const struct call *call)
{
	return id_set_option(call->id, &call->command->set_option);
}

static int do_join(const struct call *call)
{
	union stp_sockaddr address = address_in(&call->command->join.addr);

	return multicast_join(call->id, &address, call->command->join.uid, &call->response->handle);
}

static int do_leave(const struct call *call)
{
	return multicast_leave(call->channel, call->command->destroy.id,
			       &call->response->events_taken);
}

#define ID_IN(member) \
	offsetof(struct stp_cm_command, member.id) // NOLINT(bugprone-macro-parentheses)

static const struct action {
	int (*run)(const struct call *call);
	size_t id_offset; /* zero if it names no ID */
	bool takes_events;
} actions[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = { do_create, 0, false },
	[RDMA_USER_CM_CMD_DESTROY_ID] = { do_destroy, ID_IN(destroy), true },
	[RDMA_USER_CM_CMD_BIND_IP] = { do_bind, ID_IN(bind), false },
	[RDMA_USER_CM_CMD_RESOLVE_IP] = { do_resolve_address, ID_IN(resolve_address), false },
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { do_resolve_route, ID_IN(resolve_route), false },
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = { do_query, ID_IN(query), false },
	[RDMA_USER_CM_CMD_CONNECT] = { do_connect, ID_IN(connect), false },
	[RDMA_USER_CM_CMD_LISTEN] = { do_listen, ID_IN(listen), false },
	[RDMA_USER_CM_CMD_ACCEPT] = { do_accept, ID_IN(accept), false },
	[RDMA_USER_CM_CMD_REJECT] = { do_reject, ID_IN(reject), false },
	[RDMA_USER_CM_CMD_DISCONNECT] = { do_disconnect, ID_IN(disconnect), false },
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = { do_qp_attributes, ID_IN(qp_attributes), false },
	[RDMA_USER_CM_CMD_GET_EVENT] = { do_get_event, 0, true },
	[RDMA_USER_CM_CMD_SET_OPTION] = { do_set_option, ID_IN(set_option), false },
	[RDMA_USER_CM_CMD_NOTIFY] = { do_notify, ID_IN(notify), false },
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = { do_join, ID_IN(join), false },
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = { do_leave, 0, true },
	[RDMA_USER_CM_CMD_MIGRATE_ID] = { do_migrate, ID_IN(migrate), true },
};

static int perform(const struct action *action, struct call *call)
{
	const void *handle = (const u8 *)call->command + action->id_offset;
	int error = action->id_offset ? id_find(call->origin, *(const u32 *)handle, &call->id) : 0;

	if (error)
		return error;
	manager_enter();
	error = action->run(call);
	manager_leave();
	return error;
}

static struct channel *channel_of(int reader)
{
	struct file *file = file_find(reader, STP_NODE_RDMA_CM);

	return file ? stp_container_of(file, struct channel, file) : NULL;
}

int rdma_cm_serve(const struct stp_cm_command *command, const struct stp_fds *readers,
		  union stp_cm_response *response)
{
	int origin = readers->fd[readers->count - 1];
	struct call call = { command, response, .channel = channel_of(readers->fd[0]) };
	const struct action *action;
	int error;

	if (command->code >= STP_ARRAY_SIZE(actions) || !actions[command->code].run)
		return -ENOSYS;
	if (!call.channel)
		return -ENODEV;
	call.origin = readers->count == 1 ? call.channel : channel_of(origin);
	if (!call.origin)
		return -EINVAL;
	action = &actions[command->code];
	error = perform(action, &call);

	/* The port's holder may have just died, and a port is free as soon as that has happened. */
	if (error == -EADDRINUSE || error == -EADDRNOTAVAIL) {
		files_catch_up();
		error = perform(action, &call);
	}
	if (action->takes_events)
		channel_update(call.origin, origin);
	return error;
}
