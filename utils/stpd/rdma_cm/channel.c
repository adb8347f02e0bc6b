// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "channel.h"

#include <errno.h>
#include <stdlib.h>

#include "manager.h"
#include "rdma_cm.h"
#include "utils/stpd/contexts/last_acks.h"

/* An honest program changes `news` only a few times while stpd tries. */
#define MOST_ATTEMPTS 1000

static struct stp_list signals = { &signals, &signals };

static void close_file(struct file *file)
{
	struct channel *channel = stp_container_of(file, struct channel, file);
	struct id *id;

	last_acks_send_for_dead();
	session_serve(channel->session);
	manager_enter();
	stp_list_for_each(id, &channel->ids, in_channel)
		id_end(id);
	manager_leave();
	grace_period_close(&channel->grace_period);
	file_release(file);
	channel->is_open = false;
	session_put(channel->session);
}

struct channel *channel_get(struct cm_session *session, u32 handle)
{
	struct session_entry *entry = session_entry(session, handle);
	struct channel *channel;

	if (!entry || entry->channel)
		return entry ? entry->channel : NULL;
	channel = malloc(sizeof(*channel));
	if (!channel)
		return NULL;
	*channel = (struct channel){ .session = session, .handle = handle };
	stp_list_init(&channel->ids);
	stp_list_init(&channel->in_signals);
	grace_period_init(&channel->grace_period);
	entry->channel = channel;
	return channel;
}

void channel_free(struct channel *channel)
{
	if (!channel)
		return;
	grace_period_close(&channel->grace_period);
	stp_list_remove(&channel->in_signals);
	free(channel);
}

int rdma_cm_open(struct cm_session *session, u32 handle, struct stp_fds *received)
{
	struct channel *channel = session ? channel_get(session, handle) : NULL;
	int writer = received->fd[0], error;

	if (!channel)
		return -EINVAL;
	/* A parent and its child both bring the channel that they share. */
	if (channel->is_open && channel->file.inode == stp_file_id(writer).inode)
		return 0;
	if (channel->is_open)
		close_file(&channel->file);
	channel->file = (struct file){ .node = STP_NODE_RDMA_CM, .closed = close_file };
	error = file_open(&channel->file, writer, &session->instance->netdevs);
	if (error)
		return error;
	stp_fds_take(received, 0);
	channel->is_open = true;
	session->users++;
	return 0;
}

int rdma_cm_reopen(int reader, struct stp_reply *reply, struct stp_fds *to_send)
{
	struct file *file = file_find(reader, STP_NODE_RDMA_CM);
	const struct channel *channel;

	if (!file)
		return -ENODEV;
	channel = stp_container_of(file, struct channel, file);
	reply->cm_channel = channel->handle;
	*to_send = (struct stp_fds){ 2, { channel->session->memory_fd, file->writer.fd } };
	return 0;
}

void channel_adopt(struct channel *channel, struct id *id)
{
	id->channel = channel;
	id->record.channel = channel->handle;
	stp_list_remove(&id->in_channel);
	stp_list_append(&channel->ids, &id->in_channel);
}

static void push(struct id *id, u32 event_number)
{
	struct channel *channel = id->channel;
	u32 *news = &channel->session->memory->cells[channel->handle].news;
	u32 before = stp_read_once(news);

	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		stp_write_once(&id->cell->events[event_number % STP_CM_EVENT_SLOTS].next, before);
		if (__atomic_compare_exchange_n(news, &before,
						stp_cm_news_of(id->handle, event_number), false,
						__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			break;
	}
	if (before == STP_CM_IDLE && !stp_list_linked(&channel->in_signals))
		stp_list_append(&signals, &channel->in_signals);
}

void channel_publish(struct id *id, u32 event_number)
{
	u32 *guard = &id->cell->guard;

	if (!(__atomic_fetch_or(guard, STP_CM_POSTING, __ATOMIC_SEQ_CST) & STP_CM_DESTROYED))
		push(id, event_number);
	__atomic_fetch_and(guard, ~STP_CM_POSTING, __ATOMIC_SEQ_CST);
}

void channels_signal(void)
{
	struct channel *channel, *following;

	stp_list_for_each_safe(channel, following, &signals, in_signals) {
		stp_list_remove(&channel->in_signals);
		if (channel->is_open)
			file_set_readable(&channel->file);
	}
}
