// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/cancel.h"
#include "libstp/os/clock.h"
#include "libstp/os/private_fds.h"
#include "libstp/user/base/context.h"

#define FIRST_DELAY   (50 * STP_MSEC)
#define LONGEST_DELAY (60 * STP_SEC)

struct event_socket {
	struct stp_list node;
	int fd;
};

void stp_daemon_init(struct stp_daemon *daemon)
{
	pthread_mutexattr_t manner;

	*daemon = (struct stp_daemon){ .page = -1, .claim = -1, .store = -1, .user = geteuid() };
	stp_list_init(&daemon->event_sockets);
	stp_list_init(&daemon->caller.wanted_rings);
	sem_init(&daemon->caller.kicks, 0, 0);
	pthread_mutexattr_init(&manner);
	pthread_mutexattr_settype(&manner, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&daemon->calls, &manner);
	pthread_mutexattr_destroy(&manner);
}

/* A context that is being opened has no engine yet, and is not locked. */
static void let_go(struct stp_context *context)
{
	if (context->num_blocks)
		stp_progress_leave(context);
}

static void take_hold(struct stp_context *context)
{
	if (context->num_blocks)
		stp_progress_enter(context);
}

void stp_daemon_lock_calls(struct stp_context *context)
{
	if (!pthread_mutex_trylock(&context->daemon.calls))
		return;
	let_go(context);
	pthread_mutex_lock(&context->daemon.calls);
	take_hold(context);
}

static int call(struct stp_context *context, struct stp_request *request,
		const struct stp_fds *send, struct stp_reply *reply, struct stp_fds *received)
{
	int control = context->control, error;

	let_go(context);
	error = stp_control_call(control, request, send, reply, received);
	take_hold(context);
	return error;
}

static int replace(int *home, int fd)
{
	stp_private_fd_close(home);
	return stp_private_fd(home, fd);
}

static int exchange_store(struct stp_context *context, int store, struct stp_fds *received)
{
	struct stp_request request = { .type = STP_REQUEST_STORE };
	struct stp_reply reply;

	return call(context, &request, &(struct stp_fds){ store >= 0, { store } }, &reply,
		    received);
}

/* A process that has become another user is that user to the next stpd, and gives up root's. */
static void follow_user(struct stp_daemon *daemon)
{
	if (daemon->user != geteuid())
		stp_private_fd_close(&daemon->store);
	daemon->user = geteuid();
}

static int connect_anew(struct stp_context *context)
{
	struct stp_daemon *daemon = &context->daemon;
	struct stp_fds received = {};
	int error, control;

	follow_user(daemon);
	let_go(context);
	control = stp_control_start(&context->settings);
	take_hold(context);
	error = control < 0 ? control : replace(&context->control, control);
	if (!error)
		error = exchange_store(context, daemon->store, &received);
	if (!error && received.count)
		error = replace(&daemon->store, stp_fds_take(&received, 0));
	stp_fds_close(&received);
	return error;
}

/* Both keep their addresses, which the engine has. */
static int map_pages(struct stp_context *context, const struct stp_reply *reply,
		     const struct stp_fds *received)
{
	int flags = MAP_SHARED | (context->counters ? MAP_FIXED : 0);
	void *counters, *port_page;

	if (received->count != STP_OPENED_SOCKET + !reply->port_error)
		return -EPROTO;
	port_page = mmap((void *)context->port_page, sizeof(*context->port_page), PROT_READ, flags,
			 received->fd[STP_OPENED_PORT_PAGE], 0);
	if (port_page == MAP_FAILED)
		return -errno;
	context->port_page = port_page;
	counters =
		mmap(context->counters, sizeof(struct stp_guest_counters), PROT_READ | PROT_WRITE,
		     flags, received->fd[STP_OPENED_COUNTERS], reply->tally);
	if (counters == MAP_FAILED)
		return -errno;
	context->counters = counters;
	return 0;
}

/* What a guest had counted and the last stpd had not yet added goes along to the new page. */
static int move_to_pages(struct stp_context *context, const struct stp_reply *reply,
			 const struct stp_fds *received)
{
	struct stp_guest_counters before = {};
	int error;

	if (context->daemon.is_guest)
		before = *(struct stp_guest_counters *)context->counters;
	error = map_pages(context, reply, received);
	if (error)
		return error;
	context->daemon.is_guest = reply->is_guest;
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		stp_counter_add(context->counters, i,
				before.counted.value[i] - before.added.value[i]);
	return 0;
}

/* As a rule, a context that resumes gets the very socket that it has. */
static int take_socket(struct stp_context *context, const struct stp_reply *reply,
		       struct stp_fds *received)
{
	struct stp_receiver *receiver = &context->receiver;
	int error;

	if (stp_fd_is_file(receiver->fd, stp_file_id(received->fd[STP_OPENED_SOCKET])))
		return 0;
	error = replace(&receiver->fd, stp_fds_take(received, STP_OPENED_SOCKET));
	receiver->is_relayed = reply->is_relayed;
	if (!error && context->daemon.has_socket) {
		stp_receiver_reserve(receiver->fd, context->settings.receive_buffer);
		stp_receiver_init(receiver, &context->peers, receiver->fd, receiver->port);
		stp_listener_take_multicast(receiver->fd, !stp_list_empty(&context->groups));
		stp_listener_report_headers(receiver->fd, true);
	}
	context->daemon.has_socket = true;
	return error;
}

/* Makes an OPEN or a RESUME. `events` is left with our end of the event socket. */
static int enrol(struct stp_context *context, struct stp_request *request, int *events,
		 struct stp_reply *reply)
{
	struct stp_daemon *daemon = &context->daemon;
	struct stp_fds received = {};
	int ends[2], error = connect_anew(context);

	if (error)
		return error;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	request->netdevs = context->settings.netdevs;
	request->udp_only = context->settings.udp_only;
	error = replace(events, ends[0]);
	if (!error)
		error = call(context, request,
			     &(struct stp_fds){
				     STP_RESUME_CLAIM + (request->type == STP_REQUEST_RESUME),
				     { daemon->page, context->doorbell, ends[1], daemon->claim } },
			     reply, &received);
	close(ends[1]);
	if (!error)
		error = move_to_pages(context, reply, &received);
	if (!error)
		error = replace(&daemon->claim, stp_fds_take(&received, STP_OPENED_CLAIM));
	if (!error && !reply->port_error)
		error = take_socket(context, reply, &received);
	stp_fds_close(&received);
	if (!error) {
		daemon->slot = reply->slot;
		context->debug.user.process = reply->process;
	}
	return error;
}

int stp_daemon_join(struct stp_context *context, struct stp_reply *reply)
{
	struct stp_request request = { .type = STP_REQUEST_OPEN };
	int error = -ECONNRESET;

	for (int i = 0; i < STP_CONTROL_TRIES && stp_control_is_lost(error); i++)
		error = enrol(context, &request, &context->notifications, reply);
	return error;
}

static void free_event_socket(struct event_socket *events)
{
	stp_list_remove(&events->node);
	stp_private_fd_close(&events->fd);
	free(events);
}

static int resume(struct stp_context *context)
{
	STP_NO_CANCEL;
	struct stp_request request = {
		.type = STP_REQUEST_RESUME,
		.resumed = { context->shm.own_id, context->daemon.has_socket, context->num_blocks },
	};
	struct event_socket *events = malloc(sizeof(*events));
	struct stp_reply reply;
	int error;

	if (!events)
		return -ENOMEM;
	events->fd = -1;
	stp_list_init(&events->node);
	memcpy(request.resumed.blocks, context->blocks, sizeof(context->blocks));
	error = enrol(context, &request, &events->fd, &reply);
	if (error) {
		free_event_socket(events);
		stp_private_fd_close(&context->control);
		return error;
	}
	stp_list_append(&context->daemon.event_sockets, &events->node);
	context->daemon.delay = 0;
	context->daemon.not_before = 0;
	/* The new page counts its changes afresh. */
	context->port_sequence = 0;
	context->debug.qp_errors = stp_read_once(&context->port_page->state.shared_debug.qp_errors);
	return 0;
}

int stp_context_call(struct stp_context *context, struct stp_request *request,
		     const struct stp_fds *send, struct stp_reply *reply, struct stp_fds *received)
{
	STP_NO_CANCEL;
	int error = -ECONNRESET;

	stp_daemon_lock_calls(context);
	for (int i = 0; i < STP_CONTROL_TRIES && stp_control_is_lost(error); i++) {
		if (context->is_dead)
			error = -EIO;
		else
			error = i || context->control < 0 ? resume(context) : 0;
		if (!error)
			error = call(context, request, send, reply, received);
	}
	pthread_mutex_unlock(&context->daemon.calls);
	return error;
}

bool stp_daemon_is_lost(const struct stp_context *context)
{
	STP_NO_CANCEL;

	return context->control < 0 || poll(&(struct pollfd){ .fd = context->control }, 1, 0) > 0;
}

static void note_outcome(struct stp_daemon *daemon, int error)
{
	if (!error || stp_control_is_lost(error))
		daemon->delay = 0;
	else
		daemon->delay = stp_min(stp_max(2 * daemon->delay, FIRST_DELAY), LONGEST_DELAY);
	daemon->not_before = stp_now() + daemon->delay;
}

int stp_daemon_resume(struct stp_context *context)
{
	struct stp_daemon *daemon = &context->daemon;
	int error = 0;

	stp_daemon_lock_calls(context);
	if (!context->is_dead && stp_daemon_is_lost(context) && stp_now() >= daemon->not_before) {
		error = resume(context);
		note_outcome(daemon, error);
	}
	pthread_mutex_unlock(&daemon->calls);
	return error;
}

/* A call of the program's may have resumed the context already, or do so meanwhile. */
bool stp_daemon_regain(struct stp_context *context)
{
	struct stp_list *sockets = &context->daemon.event_sockets;
	struct event_socket *next;

	if (stp_list_empty(sockets)) {
		if (stp_now() >= context->daemon.not_before)
			(void)stp_caller_kick(context);
		return false;
	}
	next = stp_container_of(sockets->next, struct event_socket, node);
	if (stp_private_fd_copy(&context->notifications, next->fd))
		return false;
	free_event_socket(next);
	return true;
}

/* The claim goes first, so that stpd finds it free when it deals the slot again. */
void stp_daemon_leave(struct stp_context *context)
{
	struct stp_daemon *daemon = &context->daemon;
	struct event_socket *events, *following;

	stp_private_fd_close(&daemon->claim);
	stp_private_fd_close(&daemon->store);
	stp_private_fd_close(&daemon->page);
	stp_private_fd_close(&context->control);
	stp_private_fd_close(&context->notifications);
	stp_private_fd_close(&context->receiver.fd);
	stp_list_for_each_safe(events, following, &daemon->event_sockets, node)
		free_event_socket(events);
}
