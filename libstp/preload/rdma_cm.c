// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Carries rdma_cm's commands to stpd. Those for AF_IB addresses are refused, which makes librdmacm
 * keep to the set for IP addresses.
 */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "connection.h"
#include "libstp/os/private_fds.h"
#include "nodes.h"

#define PAUSE	    (200 * STP_USEC)
#define MOST_PAUSES 100

/* Whether it has ever asked for an event. */
static bool some_thread_fetches;
static __thread bool this_thread_fetches __attribute__((tls_model("initial-exec")));

/* Older libraries lack the fields that came later, so each size has a least and a most. */
struct shape {
	u16 least_in, most_in;
	u16 least_out, most_out;
	u16 response_pointer;
};

#define SIZE_OF(member)	     sizeof(((struct stp_cm_command *)0)->member)
#define IN(member)	     .least_in = SIZE_OF(member), .most_in = SIZE_OF(member)
#define IN_UP_TO(type, last) .least_in = offsetof(struct type, last), .most_in = sizeof(struct type)
#define OUT(type)	     .least_out = sizeof(type), .most_out = sizeof(type)
#define OUT_UP_TO(type, last) \
	.least_out = offsetof(struct type, last), .most_out = sizeof(struct type)

static const struct shape shapes[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = { IN(create), OUT(u32),
					 offsetof(struct rdma_ucm_create_id, response) },
	[RDMA_USER_CM_CMD_DESTROY_ID] = { IN(destroy), OUT(u32) },
	[RDMA_USER_CM_CMD_BIND_IP] = { IN(bind) },
	[RDMA_USER_CM_CMD_RESOLVE_IP] = { IN(resolve_address) },
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { IN(resolve_route) },
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = { IN(query),
					   OUT_UP_TO(rdma_ucm_query_route_resp, ibdev_index) },
	[RDMA_USER_CM_CMD_CONNECT] = { IN_UP_TO(rdma_ucm_connect, ece) },
	[RDMA_USER_CM_CMD_LISTEN] = { IN(listen) },
	[RDMA_USER_CM_CMD_ACCEPT] = { IN_UP_TO(rdma_ucm_accept, ece) },
	[RDMA_USER_CM_CMD_REJECT] = { IN(reject) },
	[RDMA_USER_CM_CMD_DISCONNECT] = { IN(disconnect) },
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = { IN(qp_attributes), OUT(struct ib_uverbs_qp_attr) },
	[RDMA_USER_CM_CMD_GET_EVENT] = { IN(get_event), OUT_UP_TO(rdma_ucm_event_resp, reserved) },
	[RDMA_USER_CM_CMD_SET_OPTION] = { IN(set_option) },
	[RDMA_USER_CM_CMD_NOTIFY] = { IN(notify) },
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = { IN(join), OUT(u32) },
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = { IN(destroy), OUT(u32) },
	[RDMA_USER_CM_CMD_MIGRATE_ID] = { IN(migrate), OUT(u32) },
};

/* No option that stpd knows is longer than the pointer whose place its value takes. */
static int fetch_option(struct rdma_ucm_set_option *option)
{
	const void *value = (const void *)(uintptr_t)option->optval;

	if (!value)
		return -EFAULT;
	option->optval = 0;
	memcpy(&option->optval, value, stp_min(option->optlen, sizeof(option->optval)));
	return 0;
}

/*
 * Reading the pipe blocks, fails with EAGAIN, restarts after a signal and can be cancelled, all as
 * the kernel's wait for an event would. Another thread may yet take the event first.
 */
static int await_event(struct stp_request *request, const struct stp_fds *channel,
		       struct stp_reply *reply)
{
	int error;

	do {
		char token;
		ssize_t length = read(channel->fd[0], &token, 1);

		if (length <= 0)
			return length ? -errno : -ENODEV;
		error = connection_call(request, channel, reply);
	} while (error == -EAGAIN);
	return error;
}

static void close_copy(void *home)
{
	stp_private_fd_close(home);
}

/* As in the kernel, the wait goes on even if another thread closes the descriptor meanwhile. */
static int get_event(int fd, struct stp_request *request, struct stp_reply *reply)
{
	struct stp_fds copy = { .count = 1 };
	int error;

	this_thread_fetches = true;
	stp_write_once(&some_thread_fetches, true);
	if (stp_private_fd_copy(&copy.fd[0], fd))
		return await_event(request, &(struct stp_fds){ 1, { fd } }, reply);
	pthread_cleanup_push(close_copy, &copy.fd[0]);
	error = await_event(request, &copy, reply);
	pthread_cleanup_pop(true);
	return error;
}

/*
 * A thread that has seen an event with poll() blocks if that is withdrawn before it fetches it. The
 * calls to stpd make this far likelier than in the kernel, so such a thread is given some time.
 */
static int destroy_id(struct stp_request *request, const struct stp_fds *channel,
		      struct stp_reply *reply)
{
	bool is_polite = stp_read_once(&some_thread_fetches) && !this_thread_fetches;

	request->rdma_cm.destroy.reserved =
		is_polite ? STP_CM_DESTROY_POLITELY : STP_CM_DESTROY_NOW;
	for (int pauses = is_polite ? MOST_PAUSES : 0;; pauses--) {
		struct timespec pause = { .tv_nsec = PAUSE };
		int error;

		if (is_polite && !pauses)
			request->rdma_cm.destroy.reserved = STP_CM_DESTROY_AT_LAST;
		error = connection_call(request, channel, reply);
		if (error != -EAGAIN || !pauses)
			return error;
		/* Not nanosleep(), which is a cancellation point. */
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &pause, NULL);
	}
}

static int forward(int fd, struct stp_request *request, struct stp_reply *reply)
{
	struct stp_cm_command *command = &request->rdma_cm;
	struct stp_fds channels = { 1, { fd } };

	if (command->code == RDMA_USER_CM_CMD_GET_EVENT)
		return get_event(fd, request, reply);
	if (command->code == RDMA_USER_CM_CMD_DESTROY_ID)
		return destroy_id(request, &channels, reply);
	if (command->code == RDMA_USER_CM_CMD_SET_OPTION && fetch_option(&command->set_option))
		return -EFAULT;
	if (command->code == RDMA_USER_CM_CMD_MIGRATE_ID)
		channels.fd[channels.count++] = (int)command->migrate.fd;
	return connection_call(request, &channels, reply);
}

ssize_t rdma_cm_write(int fd, const void *buffer, size_t size)
{
	struct stp_request request = { .type = STP_REQUEST_RDMA_CM };
	u8 *body = (u8 *)&request.rdma_cm.create;
	struct rdma_ucm_cmd_hdr header;
	const struct shape *shape;
	struct stp_reply reply;
	u64 response;
	int error;

	if (size < sizeof(header))
		return -EINVAL;
	memcpy(&header, buffer, sizeof(header));
	if (header.cmd >= STP_ARRAY_SIZE(shapes) || !shapes[header.cmd].most_in)
		return -ENOSYS;
	shape = &shapes[header.cmd];
	if (header.in > size - sizeof(header) || header.in < shape->least_in)
		return -EINVAL;
	if (header.out < shape->least_out)
		return -ENOSPC;

	request.rdma_cm.code = header.cmd;
	memcpy(body, (const u8 *)buffer + sizeof(header), stp_min(header.in, shape->most_in));
	memcpy(&response, body + shape->response_pointer, sizeof(response));
	if (shape->most_out && !response)
		return -EFAULT;
	error = forward(fd, &request, &reply);
	if (!error && shape->most_out)
		memcpy((void *)(uintptr_t)response, &reply.rdma_cm,
		       stp_min(header.out, shape->most_out));
	return error ? error : (ssize_t)size;
}
