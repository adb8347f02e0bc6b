// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "session.h"

#include <errno.h>
#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "daemon.h"
#include "ids.h"
#include "libstp/control/client.h"
#include "libstp/os/clock.h"
#include "libstp/os/private_fds.h"
#include "libstp/os/threads.h"
#include "libstp/preload/connection.h"
#include "libstp/preload/nodes.h"

#define FIRST_PAUSE_MS	 20
#define LONGEST_PAUSE_MS 5000
#define LONGEST_TAKEOVER (10 * STP_SEC)

/*
 * Sessions are never freed, and a new channel goes to the first. A child starts with none, and
 * joins one of its parent's only to use a channel that it has inherited.
 */
static struct session *sessions, *inherited;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * Which channel a descriptor was at its last command: the inode above the number. Asking the
 * kernel for each command would take a sixth of a connection's time.
 */
static u64 recent[64];

ino_t rdma_cm_node_recall(int fd)
{
	u64 pair = stp_read_once(&recent[(u32)fd % STP_ARRAY_SIZE(recent)]);

	return (u32)pair == (u32)fd ? pair >> 32 : 0;
}

static void remember(int fd, u64 inode)
{
	stp_write_once(&recent[(u32)fd % STP_ARRAY_SIZE(recent)],
		       inode >> 32 ? 0 : inode << 32 | (u32)fd);
}

void rdma_cm_node_forget(int fd)
{
	remember(fd, 0);
}

static void set_aside_in_child(void)
{
	memset(recent, 0, sizeof(recent));
	pthread_mutex_init(&list_lock, NULL);
	if (sessions)
		inherited = sessions;
	sessions = NULL;
}

__attribute__((constructor)) static void prepare_sessions_for_fork(void)
{
	pthread_atfork(NULL, NULL, set_aside_in_child);
}

void session_lock(struct session *session)
{
	if (pthread_mutex_lock(&session->tables->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&session->tables->lock);
}

void session_unlock(struct session *session)
{
	pthread_mutex_unlock(&session->tables->lock);
}

static int compare_inodes(const void *a, const void *b)
{
	ino_t left = ((const struct file *)a)->inode, right = ((const struct file *)b)->inode;

	return (left > right) - (left < right);
}

struct file *session_file(const struct session *session, ino_t inode)
{
	struct file **node =
		tfind(&(struct file){ .inode = inode }, &session->files_by_inode, compare_inodes);

	return node ? *node : NULL;
}

static void remove_file(struct session *session, struct file *file)
{
	for (size_t i = 0; i < STP_ARRAY_SIZE(recent); i++) {
		if (stp_read_once(&recent[i]) >> 32 == file->inode)
			stp_write_once(&recent[i], 0);
	}
	tdelete(file, &session->files_by_inode, compare_inodes);
	stp_list_remove(&file->link);
	stp_private_fd_close(&file->writer);
	free(file);
}

/* A pipe with no reader is in error. Only once, since stpd may keep the same end open. */
static int add_file(struct session *session, struct channel *channel, int writer)
{
	struct file *file = malloc(sizeof(*file));
	struct epoll_event closing = { .events = EPOLLONESHOT, .data.ptr = file };
	int error;

	if (!file)
		return -ENOMEM;
	*file = (struct file){ .inode = channel->inode, .channel = channel };
	stp_list_append(&session->files, &file->link);
	error = stp_private_fd_copy(&file->writer, writer);
	if (!error && !tsearch(file, &session->files_by_inode, compare_inodes))
		error = -ENOMEM;
	if (!error)
		error = daemon_open(session, file);
	if (!error && epoll_ctl(session->epoll, EPOLL_CTL_ADD, file->writer, &closing))
		error = -errno;
	if (error)
		remove_file(session, file);
	return error;
}

/* Another process that shares the channel may have come first. */
static void reap(struct session *session, struct file *file)
{
	struct channel *channel = file->channel;
	struct handle_entry *entry = ENTRY_OF(channel, channel);
	bool is_first = entry->kind == ENTRY_CHANNEL && channel->inode == file->inode;

	remove_file(session, file);
	if (!is_first)
		return;
	while (!stp_list_empty(&channel->ids))
		id_destroy(session, stp_container_of(channel->ids.next, struct id, in_channel));
	entry_free(session->tables, entry);
}

void session_reap(struct session *session)
{
	struct epoll_event events[16];
	int count;

	do {
		count = epoll_wait(session->epoll, events, STP_ARRAY_SIZE(events), 0);
		for (int i = 0; i < count; i++) {
			if (events[i].data.ptr)
				reap(session, events[i].data.ptr);
		}
	} while (count == STP_ARRAY_SIZE(events));
}

static void *keep(void *argument)
{
	struct session *session = argument;

	for (int pause_ms = 0;;) {
		struct pollfd news = { .fd = stp_read_once(&session->epoll), .events = POLLIN };
		int error;

		poll(&news, !pause_ms, pause_ms ? pause_ms : -1);
		if (news.revents & POLLNVAL)
			return NULL;
		session_lock(session);
		session_reap(session);
		error = daemon_follow(session);
		session_unlock(session);
		pause_ms =
			error ? (int)stp_min(2 * pause_ms + FIRST_PAUSE_MS, LONGEST_PAUSE_MS) : 0;
	}
}

static int start(int memory_fd, struct stp_cm_memory *memory, struct tables *tables)
{
	/* On a page of its own, which no registered buffer can keep from the child of a fork. */
	struct session *session = aligned_alloc(getpagesize(), getpagesize());
	pthread_t keeper;
	int error;

	if (!session)
		return -ENOMEM;
	*session = (struct session){
		.next = sessions,
		.memory = memory,
		.tables = tables,
		.memory_inode = stp_file_id(memory_fd).inode,
		.memory_fd = -1,
		.socket = -1,
		.doorbell = -1,
		.epoll = -1,
	};
	stp_list_init(&session->files);
	error = connection_settings(&session->settings) ? 0 : -ENODEV;
	if (!error)
		error = stp_private_fd_copy(&session->memory_fd, memory_fd);
	if (!error)
		error = stp_private_fd(&session->epoll, epoll_create1(EPOLL_CLOEXEC));
	if (!error)
		error = stp_thread_spawn(&keeper, keep, session);
	if (!error) {
		stp_store_release(&sessions, session);
		return 0;
	}
	stp_private_fd_close(&session->epoll);
	stp_private_fd_close(&session->memory_fd);
	free(session);
	return error;
}

static int start_afresh(void)
{
	int memory_fd = stp_cm_memory_create(), error;
	struct stp_cm_memory *memory;
	struct tables *tables;

	if (memory_fd < 0)
		return memory_fd;
	memory = stp_cm_memory_map(memory_fd);
	tables = tables_create();
	error = memory && tables ? start(memory_fd, memory, tables) : -ENOMEM;
	close(memory_fd);
	if (error && memory)
		munmap(memory, sizeof(*memory));
	if (error && tables)
		munmap(tables, sizeof(*tables));
	return error;
}

static int add_channel(struct session *session, int writer)
{
	struct handle_entry *entry = entry_take(session);
	int error;

	if (!entry)
		return -ENOMEM;
	entry->kind = ENTRY_CHANNEL;
	entry->channel.inode = stp_file_id(writer).inode;
	stp_list_init(&entry->channel.ids);
	stp_list_init(&entry->channel.events);
	error = add_file(session, &entry->channel, writer);
	if (error)
		entry_free(session->tables, entry);
	return error;
}

int rdma_cm_node_open(int writer)
{
	int error;

	pthread_mutex_lock(&list_lock);
	error = sessions ? 0 : start_afresh();
	if (!error) {
		session_lock(sessions);
		session_reap(sessions);
		error = add_channel(sessions, writer);
		session_unlock(sessions);
	}
	pthread_mutex_unlock(&list_lock);
	return error;
}

static struct session *with_memory(struct session *list, ino_t inode)
{
	while (list && list->memory_inode != inode)
		list = list->next;
	return list;
}

/* A process that was only sent the descriptor lacks the tables. Linux refuses it too. */
static int share(int memory_fd, u32 handle, int writer)
{
	ino_t memory_inode = stp_file_id(memory_fd).inode;
	const struct session *parents = with_memory(inherited, memory_inode);
	struct session *session;
	int error = 0;

	if (!with_memory(sessions, memory_inode))
		error = parents ? start(memory_fd, parents->memory, parents->tables) : -EACCES;
	if (error)
		return error;
	session = with_memory(sessions, memory_inode);
	session_lock(session);
	if (!session_file(session, stp_file_id(writer).inode))
		error = add_file(session, &session->tables->entries[handle].channel, writer);
	session_unlock(session);
	return error;
}

static int reopen(int reader, struct stp_reply *reply, struct stp_fds *received)
{
	struct stp_request request = { .type = STP_REQUEST_RDMA_CM_REOPEN };
	struct stp_settings settings;
	int socket = connection_settings(&settings) ? stp_control_connect(&settings) : -1, error;

	if (socket < 0)
		return -ENODEV;
	error = stp_control_call(socket, &request, &(struct stp_fds){ 1, { reader } }, reply,
				 received);
	close(socket);
	return error;
}

/*
 * A fork closes the device's descriptors in the child, which gets them again from stpd. If that has
 * died, a parent that still has the writing end is about to bring them to the next.
 */
static int inherit(int reader)
{
	u64 end = stp_now() + LONGEST_TAKEOVER;
	struct stp_fds received;
	struct stp_reply reply;
	int error;

	while (reopen(reader, &reply, &received)) {
		if (!inherited || stp_now() > end ||
		    poll(&(struct pollfd){ .fd = reader }, 1, FIRST_PAUSE_MS) > 0)
			return -ENODEV;
	}
	pthread_mutex_lock(&list_lock);
	error = share(received.fd[0], reply.cm_channel, received.fd[1]);
	pthread_mutex_unlock(&list_lock);
	stp_fds_close(&received);
	return error;
}

static bool find_own(ino_t inode, struct session **session, struct file **file)
{
	for (*session = stp_load_acquire(&sessions); *session; *session = (*session)->next) {
		session_lock(*session);
		*file = session_file(*session, inode);
		if (*file)
			return true;
		session_unlock(*session);
	}
	return false;
}

int session_find(int fd, ino_t inode, struct session **session, struct file **file)
{
	if (!find_own(inode, session, file)) {
		int error = stp_file_id(fd).inode == inode ? inherit(fd) : -EBADF;

		if (error || !find_own(inode, session, file))
			return error ? error : -EBADF;
	}
	if (rdma_cm_node_recall(fd) != inode && stp_file_id(fd).inode == inode)
		remember(fd, inode);
	return 0;
}
