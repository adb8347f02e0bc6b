// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include "events.h"
#include "libstp/control/client.h"
#include "libstp/os/private_fds.h"

static int open_file(const struct session *session, int socket, const struct file *file)
{
	struct stp_request request = { .type = STP_REQUEST_RDMA_CM_OPEN,
				       .cm_channel = channel_handle(session, file->channel) };
	struct stp_reply reply;

	/* It has been closed, and another process has given its cell to something else. */
	if (file->channel->inode != file->inode)
		return 0;
	return stp_control_call(socket, &request, &(struct stp_fds){ 1, { file->writer } }, &reply,
				NULL);
}

/* By this name the next stpd knows that it has to wait for us. */
static void name_socket(int socket, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strnlen(name, sizeof(address.sun_path) - 1);

	memcpy(address.sun_path + 1, name, length);
	(void)bind(socket, (struct sockaddr *)&address,
		   offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int introduce(struct session *session, int socket)
{
	struct stp_request request = { .type = STP_REQUEST_RDMA_CM_JOIN,
				       .netdevs = session->settings.netdevs };
	const struct file *file;
	struct stp_reply reply;
	struct stp_fds received;
	int error =
		stp_control_call(socket, &request, &(struct stp_fds){ 1, { session->memory_fd } },
				 &reply, &received);

	if (error)
		return error;
	name_socket(socket, reply.tree);
	stp_private_fd_close(&session->doorbell);
	error = received.count ? stp_private_fd(&session->doorbell, stp_fds_take(&received, 0))
			       : -EPROTO;
	stp_fds_close(&received);
	if (!reply.cm_is_running)
		events_recover(session);
	stp_list_for_each(file, &session->files, link) {
		events_signal_again(session, file);
		error = error ? error : open_file(session, socket, file);
	}
	request = (struct stp_request){ .type = STP_REQUEST_RDMA_CM };
	return error ? error : stp_control_call(socket, &request, NULL, &reply, NULL);
}

/* The old socket goes last, so that its name stands until the IDs are restored. */
static int join(struct session *session)
{
	int socket = stp_control_start(&session->settings), fresh;
	int error = socket < 0 ? socket : stp_private_fd(&fresh, socket);

	if (error)
		return error;
	error = introduce(session, fresh);
	if (!error) {
		stp_private_fd_close(&session->socket);
		error = stp_private_fd_copy(&session->socket, fresh);
	}
	if (!error && epoll_ctl(session->epoll, EPOLL_CTL_ADD, session->socket,
				&(struct epoll_event){ .data.ptr = NULL }))
		error = -errno;
	stp_private_fd_close(&fresh);
	return error;
}

/* Joining opens every file and catches up, so it stands for any call that `error` has ended. */
static int make_good(struct session *session, int error)
{
	if (!stp_control_is_lost(error))
		return error;
	for (int losses = 0; stp_control_is_lost(error) && losses < STP_CONTROL_TRIES; losses++)
		error = join(session);
	return !error || error == -EMFILE || error == -ENOMEM ? error : -ENODEV;
}

int daemon_open(struct session *session, const struct file *file)
{
	return make_good(session,
			 session->socket < 0 ? -EPIPE : open_file(session, session->socket, file));
}

int daemon_follow(struct session *session)
{
	if (session->socket >= 0 && poll(&(struct pollfd){ .fd = session->socket }, 1, 0) <= 0)
		return 0;
	if (!stp_list_empty(&session->files))
		return make_good(session, -EPIPE);
	stp_private_fd_close(&session->socket);
	return 0;
}

static int catch_up(struct session *session, bool wants_port)
{
	struct stp_request request = { .type = STP_REQUEST_RDMA_CM, .cm_wants_port = wants_port };
	struct stp_reply reply;

	return make_good(session, session->socket < 0 ? -EPIPE
						      : stp_control_call(session->socket, &request,
									 NULL, &reply, NULL));
}

int session_catch_up(struct session *session)
{
	return catch_up(session, false);
}

int session_free_ports(struct session *session)
{
	session_reap(session);
	return catch_up(session, true);
}

int session_send(struct session *session, struct handle_entry *entry, const struct channel *channel,
		 struct stp_cm_command *command)
{
	struct stp_cm_memory *memory = session->memory;
	u64 position = memory->produced, one = 1;
	int error = position - stp_load_acquire(&memory->consumed) < STP_CM_RING_SIZE
			    ? 0
			    : session_catch_up(session);

	if (error)
		return error;
	command->id = handle_of(session->tables, entry);
	command->channel = channel_handle(session, channel);
	memory->ring[position % STP_CM_RING_SIZE] = *command;
	entry->last_command = position + 1;
	__atomic_store_n(&memory->produced, position + 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&memory->consumed, __ATOMIC_SEQ_CST) == position)
		(void)!write(session->doorbell, &one, sizeof(one));
	return 0;
}
