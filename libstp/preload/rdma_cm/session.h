/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The process's rdma_cm memory, and its link to whichever stpd is running. A thread waits for that
 * stpd to die, and for channels to be closed. Failures are a negative errno.
 */
#ifndef STP_PRELOAD_RDMA_CM_SESSION_H
#define STP_PRELOAD_RDMA_CM_SESSION_H

#include "libstp/control/messages.h"
#include "libstp/os/fds.h"
#include "tables.h"

/* A channel, as one process has it. */
struct file {
	ino_t inode;
	struct stp_list link;
	struct channel *channel;
	int writer; /* it also keeps the pipe from hanging up when stpd dies */
};

struct session {
	struct session *next;
	struct stp_settings settings;
	struct stp_cm_memory *memory;
	struct tables *tables;
	ino_t memory_inode;
	int memory_fd, socket, doorbell, epoll;
	struct stp_list files;
	void *files_by_inode;
};

/* Returns with the session of the channel `fd` locked, or fails. */
int session_find(int fd, ino_t inode, struct session **session, struct file **file);

void session_lock(struct session *session);
void session_unlock(struct session *session);

/* The rest needs the lock. */

struct file *session_file(const struct session *session, ino_t inode);

/* Destroys what is left of the channels that have been closed. */
void session_reap(struct session *session);

/* Gives stpd a command, filling in its ID and channel, and does not wait. */
int session_send(struct session *session, struct handle_entry *entry, const struct channel *channel,
		 struct stp_cm_command *command);

/* Returns once stpd has carried out every command, and signalled every event so far. */
int session_catch_up(struct session *session);

/* The same, after stpd has looked for programs that have died. */
int session_free_ports(struct session *session);

static inline struct stp_cm_cell *cell_of(const struct session *session,
					  const struct handle_entry *entry)
{
	return &session->memory->cells[handle_of(session->tables, entry)];
}

static inline struct stp_cm_cell *id_cell(const struct session *session, const struct id *id)
{
	return cell_of(session, ENTRY_OF(id, id));
}

static inline u32 channel_handle(const struct session *session, const struct channel *channel)
{
	return handle_of(session->tables, ENTRY_OF(channel, channel));
}

#endif
