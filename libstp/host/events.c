// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "events.h"

#include <errno.h>
#include <rdma/ib_user_verbs.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "context.h"

/* A completion event is just the element with which an asynchronous one begins. */
struct event {
	struct stp_list node;
	struct ib_uverbs_async_event_desc body;
	size_t size;
	int fd;
};

static bool try_send(const struct event *event)
{
	return syscall(SYS_sendto, event->fd, &event->body, event->size,
		       MSG_DONTWAIT | MSG_NOSIGNAL, NULL, 0) >= 0 ||
	       (errno != EAGAIN && errno != ENOBUFS && errno != ENOMEM);
}

static void keep(struct stp_list *list, const struct event *event)
{
	struct event *copy = malloc(sizeof(*copy));

	if (copy) {
		*copy = *event;
		stp_list_append(list, &copy->node);
	}
}

static bool is_waiting_on(struct stp_context *context, int fd)
{
	const struct event *event;

	stp_list_for_each(event, &context->late_events, node)
		if (event->fd == fd)
			return true;
	return false;
}

static void post(struct stp_context *context, const struct event *event)
{
	bool was_full = is_waiting_on(context, event->fd);

	if (!was_full && try_send(event))
		return;
	keep(&context->late_events, event);
	/* The progress thread waits for the file to have room. */
	if (!was_full)
		stp_doorbell_ring(context->doorbell);
}

unsigned int stp_events_full_files(const struct stp_context *context, int *fds, unsigned int most)
{
	const struct event *event;
	unsigned int count = 0;

	stp_list_for_each(event, &context->late_events, node) {
		unsigned int i = 0;

		while (i < count && fds[i] != event->fd)
			i++;
		if (i == count && count < most)
			fds[count++] = event->fd;
	}
	return count;
}

void stp_events_retry(struct stp_context *context)
{
	struct event *event, *next;
	int full = -1;

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): freed events have left the list */
	stp_list_for_each_safe(event, next, &context->late_events, node) {
		if (event->fd == full || !try_send(event)) {
			full = event->fd;
			continue;
		}
		stp_list_remove(&event->node);
		free(event);
	}
}

void stp_host_completion_event(struct stp_engine *engine, u64 owner)
{
	struct stp_object *cq = (struct stp_object *)(uintptr_t)owner;
	struct event event = {
		.body.element = cq->element,
		.size = sizeof(struct ib_uverbs_comp_event_desc),
		.fd = cq->channel,
	};

	if (cq->channel < 0)
		return;
	cq->sent.completion++;
	post(stp_context_of_engine(engine), &event);
}

void stp_host_async_event(struct stp_engine *engine, enum stp_event type, u64 owner)
{
	struct stp_context *context = stp_context_of_engine(engine);
	struct stp_object *object = (struct stp_object *)(uintptr_t)owner;
	const u64 port = type == STP_EVENT_DEVICE_FATAL ? 0 : 1;
	struct event event = {
		.body = { .element = object == &context->root ? port : object->element,
			  .event_type = type },
		.size = sizeof(event.body),
		.fd = context->device.async_fd,
	};

	object->sent.async++;
	post(context, &event);
}

/* Moves the file's unread events to the front of the late ones. */
static void take_back(struct stp_context *context, int fd)
{
	struct stp_list *first = context->late_events.next;
	struct event event = { .fd = fd };
	long size;

	while ((size = syscall(SYS_recvfrom, fd, &event.body, sizeof(event.body), MSG_DONTWAIT,
			       NULL, NULL)) > 0) {
		event.size = size;
		keep(first, &event);
	}
}

void stp_events_withdraw(struct stp_context *context, struct stp_object *object)
{
	struct event *event, *next;

	if (object->sent.completion)
		take_back(context, object->channel);
	if (object->sent.async)
		take_back(context, context->device.async_fd);
	stp_list_for_each_safe(event, next, &context->late_events, node) {
		if (event->body.element != object->element && object != &context->root)
			continue;
		if (event->fd == context->device.async_fd)
			object->sent.async--;
		else
			object->sent.completion--;
		stp_list_remove(&event->node);
		free(event);
	}
	stp_events_retry(context);
	if (!stp_list_empty(&context->late_events))
		stp_doorbell_ring(context->doorbell);
}
