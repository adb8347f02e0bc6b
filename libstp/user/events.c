// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Withdrawing an event from a socket means reading out all that it holds. So a socket holds only a
 * few, and the rest wait in lists from which any one can be unlinked. The provider reports each
 * read, and the socket is filled up again before the program can find it empty.
 */
#include "libstp/user/base/events.h"

#include <errno.h>
#include <rdma/ib_user_verbs.h>
#include <search.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libstp/user/base/context.h"
#include "libstp/os/private_fds.h"

struct stp_event_file {
	int fd;
	int program_fd;
	ino_t inode;
	u32 users;
	size_t event_size;
	struct stp_list waiting; /* those that were taken back come first */
	struct stp_list node;	 /* among the full files, while any event is waiting */
};

/* A completion event is just the element with which an asynchronous one begins. */
struct event {
	struct stp_list node;
	struct stp_list object_node; /* not linked if it was taken back from the socket */
	struct stp_event_file *file;
	struct ib_uverbs_async_event_desc body;
};

static int compare_files(const void *a, const void *b)
{
	const struct stp_event_file *one = a, *other = b;

	return (one->inode > other->inode) - (one->inode < other->inode);
}

static int get_file(struct stp_events *events, int fd, size_t event_size,
		    struct stp_event_file **found)
{
	struct stp_event_file wanted = { .program_fd = fd,
					 .inode = stp_file_id(fd).inode,
					 .users = 1,
					 .event_size = event_size };
	struct stp_event_file *file, **known = tfind(&wanted, &events->files, compare_files);

	if (!wanted.inode)
		return -EBADF;
	if (known) {
		*found = *known;
		(*found)->users++;
		return 0;
	}
	file = malloc(sizeof(*file));
	if (!file)
		return -ENOMEM;
	*file = wanted;
	stp_list_init(&file->waiting);
	stp_list_init(&file->node);
	if (stp_private_fd_borrow(&file->fd, fd) || !tsearch(file, &events->files, compare_files)) {
		stp_private_fd_close(&file->fd);
		free(file);
		return -ENOMEM;
	}
	*found = file;
	return 0;
}

static void forget(struct event *event)
{
	stp_list_remove(&event->node);
	stp_list_remove(&event->object_node);
	free(event);
}

static void put_file(struct stp_events *events, struct stp_event_file *file)
{
	struct event *event, *next;

	if (!file || --file->users)
		return;
	stp_list_for_each_safe(event, next, &file->waiting, node)
		forget(event);
	stp_list_remove(&file->node);
	tdelete(file, &events->files, compare_files);
	stp_private_fd_close(&file->fd);
	free(file);
}

int stp_events_open(struct stp_context *context)
{
	stp_list_init(&context->events.full_files);
	stp_list_init(&context->root.waiting_events);
	return get_file(&context->events, context->device.async_fd,
			sizeof(struct ib_uverbs_async_event_desc), &context->events.async);
}

void stp_events_close(struct stp_context *context)
{
	put_file(&context->events, context->events.async);
}

int stp_events_set_channel(struct stp_context *context, struct stp_object *cq, int fd)
{
	return get_file(&context->events, fd, sizeof(struct ib_uverbs_comp_event_desc),
			&cq->channel);
}

static bool try_send(const struct stp_event_file *file, const void *body)
{
	return syscall(SYS_sendto, file->fd, body, file->event_size, MSG_DONTWAIT | MSG_NOSIGNAL,
		       NULL, 0) >= 0 ||
	       (errno != EAGAIN && errno != ENOBUFS && errno != ENOMEM);
}

static void refill(struct stp_context *context, struct stp_event_file *file)
{
	struct stp_events *events = &context->events;
	bool was_full = stp_list_linked(&file->node);
	struct event *event, *next;

	/* Either a reader that makes room sees the flag, or we see the room. */
	if (!was_full) {
		stp_list_append(&events->full_files, &file->node);
		stp_write_once(&events->has_full_file, true);
		stp_full_barrier();
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): freed events have left the list */
	stp_list_for_each_safe(event, next, &file->waiting, node) {
		if (!try_send(file, &event->body))
			break;
		forget(event);
	}
	if (stp_list_empty(&file->waiting))
		stp_list_remove(&file->node);
	else if (!was_full)
		stp_doorbell_ring(context->doorbell); /* for a program that calls read() itself */
	stp_write_once(&events->has_full_file, !stp_list_empty(&events->full_files));
}

static struct event *keep(struct stp_event_file *file, struct stp_list *before,
			  const struct ib_uverbs_async_event_desc *body)
{
	struct event *event = malloc(sizeof(*event));

	if (!event)
		return NULL;
	*event = (struct event){ .file = file, .body = *body };
	stp_list_init(&event->object_node);
	stp_list_append(before, &event->node);
	return event;
}

/* Returns false if the event is lost, for want of memory. */
static bool post(struct stp_context *context, struct stp_object *object,
		 struct stp_event_file *file, const struct ib_uverbs_async_event_desc *body)
{
	bool was_full = !stp_list_empty(&file->waiting);
	struct event *event;

	if (!was_full && try_send(file, body))
		return true;
	event = keep(file, &file->waiting, body);
	if (!event)
		return false;
	stp_list_append(&object->waiting_events, &event->object_node);
	if (!was_full)
		refill(context, file);
	return true;
}

unsigned int stp_events_full_files(const struct stp_context *context, int *fds, unsigned int most)
{
	const struct stp_event_file *file;
	unsigned int count = 0;

	stp_list_for_each(file, &context->events.full_files, node) {
		if (count == most)
			break;
		fds[count++] = file->fd;
	}
	return count;
}

void stp_events_retry(struct stp_context *context)
{
	struct stp_event_file *file, *next;

	stp_list_for_each_safe(file, next, &context->events.full_files, node)
		refill(context, file);
}

void stp_events_note_read(struct stp_context *context, int fd)
{
	struct stp_event_file *file, *next;

	stp_list_for_each_safe(file, next, &context->events.full_files, node)
		if (file->program_fd == fd)
			refill(context, file);
}

void stp_host_completion_event(struct stp_engine *engine, u64 owner)
{
	struct stp_object *cq = (struct stp_object *)(uintptr_t)owner;
	struct ib_uverbs_async_event_desc body = { .element = cq->element };

	if (cq->channel && post(stp_context_of_engine(engine), cq, cq->channel, &body))
		cq->sent.completion++;
}

void stp_host_async_event(struct stp_engine *engine, enum stp_event type, u64 owner)
{
	struct stp_context *context = stp_context_of_engine(engine);
	struct stp_object *object = (struct stp_object *)(uintptr_t)owner;
	const u64 port = type == STP_EVENT_DEVICE_FATAL ? 0 : 1;
	struct ib_uverbs_async_event_desc body = {
		.element = object == &context->root ? port : object->element,
		.event_type = type,
	};

	if (post(context, object, context->events.async, &body))
		object->sent.async++;
}

/* Moves the socket's unread events to the front of those that wait. */
static void take_back(struct stp_event_file *file)
{
	struct ib_uverbs_async_event_desc body = {};
	struct stp_list *first = file->waiting.next;

	while (syscall(SYS_recvfrom, file->fd, &body, sizeof(body), MSG_DONTWAIT, NULL, NULL) > 0)
		keep(file, first, &body);
}

/* Lowers `sent`, the object's count for this file. */
static void withdraw(struct stp_context *context, struct stp_object *object,
		     struct stp_event_file *file, u32 *sent)
{
	struct event *event, *next;

	if (!*sent)
		return;
	stp_list_for_each_safe(event, next, &object->waiting_events, object_node) {
		if (event->file == file) {
			forget(event);
			--*sent;
		}
	}
	if (*sent)
		take_back(file);
	stp_list_for_each_safe(event, next, &file->waiting, node) {
		if (stp_list_linked(&event->object_node))
			break;
		if (event->body.element == object->element) {
			forget(event);
			--*sent;
		}
	}
	refill(context, file);
}

void stp_events_withdraw(struct stp_context *context, struct stp_object *object)
{
	withdraw(context, object, object->channel, &object->sent.completion);
	withdraw(context, object, context->events.async, &object->sent.async);
	put_file(&context->events, object->channel);
}
