// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "session.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "channel.h"
#include "commands.h"
#include "manager.h"
#include "rdma_cm.h"
#include "takeover.h"

/* Other programs get their turn after so many. */
#define MOST_COMMANDS (8 * STP_CM_RING_SIZE)

struct stp_list cm_sessions = { &cm_sessions, &cm_sessions };

void session_return_handle(struct cm_session *session, u32 handle)
{
	session->entries[handle].is_free = true;
	session->entries[handle].next_free = session->first_free;
	session->first_free = handle;
}

/* The cell of an ID that has yet to be restored is not free. */
static void add_entries(struct cm_session *session, u32 count)
{
	u32 before = session->num_entries;
	struct session_entry *entries =
		count > before ? reallocarray(session->entries, count, sizeof(*entries)) : NULL;

	if (!entries)
		return;
	session->entries = entries;
	session->num_entries = count;
	while (count-- > before) {
		entries[count] = (struct session_entry){};
		if (stp_cm_is_request_handle(count) &&
		    (session->is_running || !session->memory->cells[count].version))
			session_return_handle(session, count);
	}
}

struct session_entry *session_entry(struct cm_session *session, u32 handle)
{
	if (handle >= session->num_entries)
		add_entries(session, stp_cm_memory_cells(session->memory_fd));
	return handle && handle < session->num_entries ? &session->entries[handle] : NULL;
}

u32 session_take_handle(struct cm_session *session)
{
	u32 handle;

	if (!session->first_free)
		add_entries(session,
			    stp_cm_memory_grow(session->memory_fd, session->num_entries + 1));
	handle = session->first_free;
	if (!handle)
		return 0;
	session->first_free = session->entries[handle].next_free;
	session->entries[handle].is_free = false;
	return handle;
}

static bool has_command(const struct cm_session *session)
{
	return __atomic_load_n(&session->memory->produced, __ATOMIC_SEQ_CST) != session->consumed;
}

/* A command leaves the ring once its effect is saved, and before any message goes out for it. */
static void serve_one(struct cm_session *session)
{
	struct stp_cm_command command = session->memory->ring[session->consumed % STP_CM_RING_SIZE];

	stp_compiler_barrier();
	command_perform(session, &command, ++session->consumed);
	ids_save();
	__atomic_store_n(&session->memory->consumed, session->consumed, __ATOMIC_SEQ_CST);
	manager_deliver();
}

void session_serve(struct cm_session *session)
{
	u32 budget = MOST_COMMANDS;

	if (!session->is_running)
		return;
	manager_enter();
	for (; budget && has_command(session); budget--)
		serve_one(session);
	manager_leave();
	/* A ring that is further ahead than its size holds nothing that makes sense. */
	if (!budget &&
	    stp_read_once(&session->memory->produced) - session->consumed <= STP_CM_RING_SIZE)
		timer_start(&session->next_turn, STP_MSEC);
}

static void doorbell_rung(struct watch *watch)
{
	session_serve(stp_container_of(watch, struct cm_session, doorbell));
}

static void turn_come(struct timer *timer)
{
	session_serve(stp_container_of(timer, struct cm_session, next_turn));
}

/* By its edges, so that it need never be read. */
static int open_doorbell(struct cm_session *session)
{
	int error;

	session->doorbell = (struct watch){ eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), doorbell_rung };
	if (session->doorbell.fd < 0)
		return -errno;
	error = watch_start(&session->doorbell, EPOLLIN | EPOLLET);
	if (error)
		close(session->doorbell.fd);
	return error;
}

static int create(int memory_fd, const struct stp_netdevs *netdevs, struct cm_session **result)
{
	struct cm_session *session = calloc(1, sizeof(*session));
	int error;

	if (!session)
		return -ENOMEM;
	session->memory = stp_cm_memory_map(memory_fd);
	if (!session->memory) {
		error = errno == ENOMEM ? -ENOMEM : -EINVAL;
		goto free_session;
	}
	error = instance_get(netdevs, &session->instance);
	if (error)
		goto unmap;
	error = open_doorbell(session);
	if (error)
		goto put_instance;
	session->memory_fd = memory_fd;
	session->inode = stp_file_id(memory_fd).inode;
	timer_init(&session->next_turn, turn_come);
	stp_list_append(&cm_sessions, &session->link);
	*result = session;
	return 0;

put_instance:
	instance_put(session->instance);
unmap:
	munmap(session->memory, sizeof(*session->memory));
free_session:
	free(session);
	return error;
}

void session_put(struct cm_session *session)
{
	if (--session->users)
		return;
	manager_enter();
	for (u32 handle = 0; handle < session->num_entries; handle++) {
		if (session->entries[handle].id)
			id_free(session->entries[handle].id);
	}
	for (u32 handle = 0; handle < session->num_entries; handle++)
		channel_free(session->entries[handle].channel);
	stp_list_remove(&session->link);
	timer_stop(&session->next_turn);
	watch_stop(&session->doorbell);
	close(session->doorbell.fd);
	munmap(session->memory, sizeof(*session->memory));
	close(session->memory_fd);
	instance_put(session->instance);
	free(session->entries);
	free(session);
	manager_leave();
}

static struct cm_session *find(int memory_fd)
{
	struct stp_file_id file = stp_file_id(memory_fd);
	struct cm_session *session;

	stp_list_for_each(session, &cm_sessions, link) {
		if (session->inode == file.inode && stp_fd_is_file(session->memory_fd, file))
			return session;
	}
	return NULL;
}

int rdma_cm_join(struct cm_session **session, pid_t pid, const struct stp_netdevs *netdevs,
		 struct stp_fds *received, struct stp_reply *reply, struct stp_fds *to_send)
{
	if (*session)
		return -EISCONN;
	*session = find(received->fd[0]);
	if (!*session) {
		int error = create(received->fd[0], netdevs, session);

		if (error)
			return error;
		stp_fds_take(received, 0);
	}
	(*session)->users++;
	(*session)->pid = pid;
	reply->cm_is_running = (*session)->is_running;
	takeover_name_socket(reply->tree, sizeof(reply->tree));
	*to_send = (struct stp_fds){ 1, { (*session)->doorbell.fd } };
	return 0;
}

void rdma_cm_leave(struct cm_session *session)
{
	session_put(session);
}

static void start(struct cm_session *session)
{
	add_entries(session, stp_cm_memory_cells(session->memory_fd));
	session->consumed = stp_read_once(&session->memory->consumed);
	session->is_running = true;
	manager_enter();
	for (u32 handle = 1; handle < session->num_entries; handle++)
		takeover_restore(session, handle);
}

int rdma_cm_catch_up(struct cm_session *session, bool wants_port)
{
	if (!session)
		return -ENOTCONN;
	/* A port is free as soon as its holder has died. */
	if (wants_port)
		files_catch_up();
	if (!session->is_running)
		start(session);
	session_serve(session);
	return 0;
}

void rdma_cm_for_each_id(void (*visit)(const struct id *id, void *argument), void *argument)
{
	const struct cm_session *session;

	stp_list_for_each(session, &cm_sessions, link) {
		for (u32 handle = 0; handle < session->num_entries; handle++) {
			const struct id *id = session->entries[handle].id;

			if (id && id->record.state != STP_CM_ID_ENDED)
				visit(id, argument);
		}
	}
}
