// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "channel.h"

#include <errno.h>
#include <stdlib.h>

#include "utils/stpd/contexts/last_acks.h"
#include "manager.h"
#include "rdma_cm.h"

static void closed(struct file *file)
{
	struct channel *channel = stp_container_of(file, struct channel, file);
	struct id *id, *following;

	last_acks_send_for_dead();
	manager_enter();
	stp_list_for_each_safe(id, following, &channel->ids, in_channel)
		id_destroy(id);
	grace_period_close(&channel->grace_period);
	file_release(file);
	free(channel);
	manager_leave();
}

int rdma_cm_open(int writer, const struct stp_netdevs *netdevs)
{
	struct channel *channel = malloc(sizeof(*channel));
	int error;

	if (!channel)
		return -ENOMEM;
	channel->file = (struct file){ .node = STP_NODE_RDMA_CM, .closed = closed };
	stp_list_init(&channel->ids);
	stp_list_init(&channel->events);
	grace_period_init(&channel->grace_period);
	channel->is_unattended = false;
	error = file_open(&channel->file, writer, netdevs);
	if (error)
		free(channel);
	return error;
}

static void enqueue(struct channel *channel, struct event *event)
{
	if (stp_list_empty(&channel->events))
		file_set_readable(&channel->file);
	stp_list_append(&channel->events, &event->link);
}

struct event *event_post(struct id *id, enum event_type type, int status)
{
	struct event *event = calloc(1, sizeof(*event));

	if (!event)
		return NULL;
	event->id = id;
	event->response.uid = id->uid;
	event->response.id = id->handle;
	event->response.event = type;
	event->response.status = status;
	stp_list_append(&id->events, &event->in_id);
	enqueue(id->channel, event);
	return event;
}

void event_free(struct event *event)
{
	stp_list_remove(&event->link);
	stp_list_remove(&event->in_id);
	free(event);
}

void events_drop(struct id *id)
{
	struct event *event, *following;

	stp_list_for_each_safe(event, following, &id->events, in_id) {
		if (event->newcomer)
			id_destroy(event->newcomer);
		event_free(event);
	}
}

int channel_take_event(struct channel *channel, struct rdma_ucm_event_resp *response)
{
	struct event *event = stp_list_first(&channel->events, struct event, link);

	channel->is_unattended = false;
	if (!event)
		return -EAGAIN;
	*response = event->response;
	event->id->events_taken++;
	if (event->group_count)
		++*event->group_count;
	if (event->newcomer) {
		event->id->waiting--;
		channel_adopt(channel, event->newcomer);
	}
	event_free(event);
	return 0;
}

void channel_adopt(struct channel *channel, struct id *id)
{
	struct channel *previous = id->channel;
	struct event *event;

	id->channel = channel;
	stp_list_remove(&id->in_channel);
	stp_list_append(&channel->ids, &id->in_channel);
	if (previous == channel)
		return;
	stp_list_for_each(event, &id->events, in_id) {
		stp_list_remove(&event->link);
		enqueue(channel, event);
	}
}

void channel_update(struct channel *channel, int reader)
{
	file_clear_readable(reader);
	if (!stp_list_empty(&channel->events))
		file_set_readable(&channel->file);
}
