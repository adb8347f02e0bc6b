// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Decodes what librdmacm writes. The commands for AF_IB addresses are refused, which makes it keep
 * to the set for IP addresses.
 */
#include "call.h"

#include <errno.h>

#include "explain.h"
#include "ids.h"
#include "libstp/os/cancel.h"
#include "libstp/preload/nodes.h"

struct action {
	const char *function;
	int (*run)(struct call *call);
	/* Older libraries lack the fields that came later, so each size has a least and a most. */
	u16 least_in, most_in;
	u16 least_out, most_out;
	u16 response_pointer;
	u16 id_end; /* where the ID's handle ends, or zero if there is none to look up */
	bool needs_record;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SIZE_OF(member) sizeof(((union command *)0)->member)
#define IN(member)	.least_in = SIZE_OF(member), .most_in = SIZE_OF(member)
#define IN_UP_TO(member, last) \
	.least_in = offsetof(union command, member.last), .most_in = SIZE_OF(member)
#define OUT(type) .least_out = sizeof(type), .most_out = sizeof(type)
#define OUT_UP_TO(type, last) \
	.least_out = offsetof(struct type, last), .most_out = sizeof(struct type)
#define ID(member)     .id_end = offsetof(union command, member.id) + sizeof(u32)
#define RECORD(member) ID(member), .needs_record = true
// NOLINTEND(bugprone-macro-parentheses)

static const struct action actions[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = { "rdma_create_id", call_create, IN(create), OUT(u32),
					 offsetof(struct rdma_ucm_create_id, response) },
	[RDMA_USER_CM_CMD_DESTROY_ID] = { "rdma_destroy_id", call_destroy, IN(destroy), OUT(u32),
					  ID(destroy) },
	[RDMA_USER_CM_CMD_BIND_IP] = { "rdma_bind_addr", call_bind, IN(bind), RECORD(bind) },
	[RDMA_USER_CM_CMD_RESOLVE_IP] = { "rdma_resolve_addr", call_resolve_address,
					  IN(resolve_address), RECORD(resolve_address) },
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { "rdma_resolve_route", call_resolve_route,
					     IN(resolve_route), RECORD(resolve_route) },
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = { "the query of a route", call_query, IN(query),
					   OUT_UP_TO(rdma_ucm_query_route_resp, ibdev_index),
					   RECORD(query) },
	[RDMA_USER_CM_CMD_CONNECT] = { "rdma_connect", call_connect, IN_UP_TO(connect, ece),
				       RECORD(connect) },
	[RDMA_USER_CM_CMD_LISTEN] = { "rdma_listen", call_listen, IN(listen), RECORD(listen) },
	[RDMA_USER_CM_CMD_ACCEPT] = { "rdma_accept or rdma_establish", call_accept,
				      IN_UP_TO(accept, ece), RECORD(accept) },
	[RDMA_USER_CM_CMD_REJECT] = { "rdma_reject", call_reject, IN(reject), RECORD(reject) },
	[RDMA_USER_CM_CMD_DISCONNECT] = { "rdma_disconnect", call_disconnect, IN(disconnect),
					  ID(disconnect) },
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = { "rdma_init_qp_attr", call_qp_attributes,
					    IN(qp_attributes), OUT(struct ib_uverbs_qp_attr),
					    RECORD(qp_attributes) },
	[RDMA_USER_CM_CMD_GET_EVENT] = { "rdma_get_cm_event", call_take_event, IN(get_event),
					 OUT_UP_TO(rdma_ucm_event_resp, reserved) },
	[RDMA_USER_CM_CMD_SET_OPTION] = { "rdma_set_option", call_set_option, IN(set_option),
					  RECORD(set_option) },
	[RDMA_USER_CM_CMD_NOTIFY] = { "rdma_notify", call_notify, IN(notify), ID(notify) },
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = { "rdma_join_multicast", call_join, IN(join), OUT(u32),
					     RECORD(join) },
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = { "rdma_leave_multicast", call_leave, IN(destroy),
					   OUT(u32) },
	[RDMA_USER_CM_CMD_MIGRATE_ID] = { "rdma_migrate_id", call_migrate, IN(migrate), OUT(u32) },
	[CMD_RESOLVE_IB_SERVICE] = { .function = "rdma_resolve_addrinfo", call_resolve_service },
	[CMD_WRITE_CM_EVENT] = { "rdma_write_cm_event", call_write_event, IN(write_event),
				 ID(write_event) },
};

int call_find_id(struct call *call, u32 handle, const struct channel *channel)
{
	struct handle_entry *entry =
		handle < STP_CM_MAX_CELLS ? &call->session->tables->entries[handle] : NULL;

	if (!entry || entry->kind != ENTRY_ID)
		return refuse(call, ENOENT, "there is no such ID");
	if (entry->id.channel != channel)
		return refuse(call, EINVAL, "the ID belongs to another channel");
	call->id = &entry->id;
	call->options = &cell_of(call->session, entry)->options;
	return 0;
}

static int prepare(struct call *call, const struct action *action)
{
	u32 handle;
	int error;

	if (!action->id_end)
		return 0;
	memcpy(&handle, (u8 *)&call->command + action->id_end - sizeof(handle), sizeof(handle));
	error = call_find_id(call, handle, call->file->channel);
	if (error || !action->needs_record)
		return error;
	error = id_read(call->session, call->id, &call->record);
	stp_cm_apply_options(&call->record.path, call->options);
	return error;
}

static int perform(struct call *call, const struct action *action)
{
	STP_NO_CANCEL;
	int error = session_find(call->fd, call->inode, &call->session, &call->file);

	if (error)
		return error;
	error = prepare(call, action);
	if (!error)
		error = action->run(call);
	session_unlock(call->session);
	return error;
}

/*
 * Reading the pipe blocks, fails with EAGAIN, restarts after a signal and can be cancelled, all as
 * the kernel's wait for an event would. A forked child first has to join the session.
 */
static int await_event(struct call *call, const struct action *action)
{
	int error = perform(call, &(struct action){ .run = call_begin_wait });

	if (error)
		return error;
	do {
		char byte;
		ssize_t length = read(call->fd, &byte, 1);

		/* In the kernel, a wait that has begun goes on if another thread closes the file.
		 */
		if (length < 0 && errno == EBADF && call->is_slept_on)
			length = pause();
		if (length <= 0)
			return length ? -errno : -ENODEV;
		error = perform(call, action);
	} while (error == -EAGAIN);
	return error;
}

ssize_t rdma_cm_node_write(int fd, ino_t inode, const void *buffer, size_t size)
{
	struct call call = { .fd = fd, .inode = inode };
	struct rdma_ucm_cmd_hdr header;
	const struct action *action;
	u64 response;
	int error;

	if (size < sizeof(header))
		return -EINVAL;
	memcpy(&header, buffer, sizeof(header));
	if (header.cmd >= STP_ARRAY_SIZE(actions) || !actions[header.cmd].run)
		return -ENOSYS;
	action = &actions[header.cmd];
	if (header.in > size - sizeof(header) || header.in < action->least_in)
		return -EINVAL;
	if (header.out < action->least_out)
		return -ENOSPC;

	memcpy(&call.command, (const u8 *)buffer + sizeof(header),
	       stp_min(header.in, action->most_in));
	memcpy(&response, (u8 *)&call.command + action->response_pointer, sizeof(response));
	if (action->most_out && !response)
		return -EFAULT;
	if (header.cmd == RDMA_USER_CM_CMD_GET_EVENT) {
		error = await_event(&call, action);
	} else {
		error = perform(&call, action);
		if (error)
			explain_refusal(action->function, error, call.reason);
	}
	if (!error && action->most_out)
		memcpy((void *)(uintptr_t)response, &call.response,
		       stp_min(header.out, action->most_out));
	return error ? error : (ssize_t)size;
}
