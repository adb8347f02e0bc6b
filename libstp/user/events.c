// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An event file is a pipe, whose reading end the program has. Withdrawing an event means reading
 * out all that it holds. So it is a short pipe, and further events wait in lists from which any one
 * can be unlinked. The provider reports each read, and the pipe is filled up again before the
 * program can find it empty.
 */
#include "libstp/user/base/events.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <rdma/ib_user_verbs.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libstp/user/base/context.h"
#include "libstp/os/private_fds.h"
#include "libstp/os/wait_hook.h"

/* A page is free again only once all of it has been read, so one would run empty. */
#define PIPE_PAGES 2

struct stp_event_file {
	int reader; /* borrowed, so that a write never raises SIGPIPE */
	int writer;
	int program_fd; /* -1 once the program has closed it */
	ino_t inode;
	u32 users;
	size_t event_size;
	struct stp_list waiting;
	struct stp_list node; /* among the full files, while any event is waiting */
};

/* A completion event is just the element with which an asynchronous one begins. */
struct event {
	struct stp_list node;
	struct stp_list object_node;
	struct stp_event_file *file;
	struct ib_uverbs_async_event_desc body;
};

static int compare_files(const void *a, const void *b)
{
	const struct stp_event_file *one = a, *other = b;

	return (one->inode > other->inode) - (one->inode < other->inode);
}

static struct stp_event_file *find_file(const struct stp_events *events, int fd)
{
	const struct stp_event_file wanted = { .inode = stp_file_id(fd).inode };
	struct stp_event_file **known = tfind(&wanted, &events->files, compare_files);

	return known ? *known : NULL;
}

static void free_file(void *pointer)
{
	struct stp_event_file *file = pointer;

	stp_private_fd_close(&file->reader);
	stp_private_fd_close(&file->writer);
	free(file);
}

static int open_pipe(struct stp_event_file *file)
{
	int ends[2], error;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	file->program_fd = stp_fd_avoid_stdio(ends[0]);
	file->inode = stp_file_id(ends[1]).inode;
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_PAGES * getpagesize());
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	error = stp_private_fd(&file->writer, ends[1]);
	if (file->program_fd < 0)
		return file->program_fd;
	return error ? error : stp_private_fd_borrow(&file->reader, file->program_fd);
}

/* Returns the program's descriptor. */
static int open_file(struct stp_events *events, size_t event_size)
{
	struct stp_event_file *file = malloc(sizeof(*file));
	int error, fd;

	if (!file)
		return -ENOMEM;
	*file = (struct stp_event_file){
		.reader = -1, .writer = -1, .program_fd = -1, .users = 1, .event_size = event_size
	};
	stp_list_init(&file->waiting);
	stp_list_init(&file->node);
	error = open_pipe(file);
	fd = file->program_fd;
	if (!error && tsearch(file, &events->files, compare_files))
		return fd;
	free_file(file);
	if (fd >= 0)
		close(fd);
	return error ? error : -ENOMEM;
}

static void forget(struct event *event)
{
	stp_list_remove(&event->node);
	stp_list_remove(&event->object_node);
	free(event);
}

static void put_file(struct stp_events *events, struct stp_event_file *file)
{
	if (!file || --file->users)
		return;
	stp_list_remove(&file->node);
	tdelete(file, &events->files, compare_files);
	free_file(file);
}

int stp_events_open(struct stp_context *context)
{
	struct stp_events *events = &context->events;
	int ends[2], error, fd;

	*events =
		(struct stp_events){ .scratch = { -1, -1 }, .raising = PTHREAD_MUTEX_INITIALIZER };
	stp_list_init(&events->full_files);
	stp_list_init(&context->root.waiting_events);
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return -errno;
	error = stp_private_fd(&events->scratch[0], ends[0]);
	if (stp_private_fd(&events->scratch[1], ends[1]) || error)
		return -EMFILE;
	fd = open_file(events, sizeof(struct ib_uverbs_async_event_desc));
	events->async = find_file(events, fd);
	return fd;
}

void stp_events_close(struct stp_context *context)
{
	struct stp_events *events = &context->events;
	struct event *event, *next;

	stp_list_for_each_safe(event, next, &context->root.waiting_events, object_node)
		forget(event);
	tdestroy(events->files, free_file);
	stp_private_fd_close(&events->scratch[0]);
	stp_private_fd_close(&events->scratch[1]);
}

int stp_events_open_channel(struct stp_context *context)
{
	return open_file(&context->events, sizeof(struct ib_uverbs_comp_event_desc));
}

void stp_events_close_channel(struct stp_context *context, int fd)
{
	struct stp_event_file *file = find_file(&context->events, fd);

	if (!file || file->program_fd != fd)
		return;
	file->program_fd = -1;
	put_file(&context->events, file);
}

int stp_events_set_channel(struct stp_context *context, struct stp_object *cq, int fd)
{
	struct stp_event_file *file = find_file(&context->events, fd);

	if (!file || file == context->events.async)
		return -EBADF;
	file->users++;
	cq->channel = file;
	return 0;
}

/* Not write(), which is a cancellation point. */
static bool try_send(const struct stp_event_file *file, const void *events, size_t size)
{
	return stp_read_once(&file->reader) < 0 ||
	       syscall(SYS_write, stp_read_once(&file->writer), events, size) >= 0 ||
	       (errno != EAGAIN && errno != ENOMEM);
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
		if (!try_send(file, &event->body, file->event_size))
			break;
		forget(event);
	}
	if (stp_list_empty(&file->waiting))
		stp_list_remove(&file->node);
	else if (!was_full) /* for a program that calls read() itself */
		stp_waiting_wake_thread(&context->progress.waiting);
	stp_write_once(&events->has_full_file, !stp_list_empty(&events->full_files));
}

/* Returns false if the event is lost, for want of memory. */
static bool post(struct stp_context *context, struct stp_object *object,
		 struct stp_event_file *file, const struct ib_uverbs_async_event_desc *body)
{
	bool was_full = !stp_list_empty(&file->waiting);
	struct event *event;

	if (!was_full && try_send(file, body, file->event_size))
		return true;
	event = malloc(sizeof(*event));
	if (!event)
		return false;
	*event = (struct event){ .file = file, .body = *body };
	stp_list_append(&file->waiting, &event->node);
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
		fds[count++] = file->writer;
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

static void count_raised(struct stp_context *context, struct stp_object *cq, int change)
{
	cq->sent.completion += change;
	context->events.num_raised += change;
}

static void post_completion(struct stp_context *context, struct stp_object *cq)
{
	const struct ib_uverbs_async_event_desc body = { .element = cq->element };

	if (!post(context, cq, cq->channel, &body))
		count_raised(context, cq, -1);
}

void stp_host_completion_event(struct stp_engine *engine, u64 owner)
{
	struct stp_context *context = stp_context_of_engine(engine);
	struct stp_events *events = &context->events;
	struct stp_object *cq = (struct stp_object *)(uintptr_t)owner;

	if (!cq->channel)
		return;
	count_raised(context, cq, 1);
	if (events->taker && events->taker->channel == cq->channel->program_fd &&
	    !events->taker->event)
		events->taker->event = cq->element;
	else if (events->is_deferring && events->num_deferred < STP_MAX_DEFERRED_EVENTS &&
		 stp_list_empty(&cq->channel->waiting))
		events->deferred[events->num_deferred++] = cq;
	else
		post_completion(context, cq);
}

void stp_events_defer(struct stp_context *context)
{
	context->events.is_deferring = true;
}

void stp_events_stop_deferring(struct stp_context *context)
{
	struct stp_events *events = &context->events;

	events->is_deferring = false;
	pthread_mutex_lock(&events->raising);
	for (u32 i = 0; i < events->num_deferred; i++)
		post_completion(context, events->deferred[i]);
	events->num_deferred = 0;
	pthread_mutex_unlock(&events->raising);
}

bool stp_events_unlock_and_raise(struct stp_context *context)
{
	struct stp_events *events = &context->events;
	u32 left = 0;

	events->is_deferring = false;
	pthread_mutex_lock(&events->raising);
	pthread_mutex_unlock(&context->lock);
	for (u32 i = 0; i < events->num_deferred; i++) {
		struct stp_object *cq = events->deferred[i];

		if (!try_send(cq->channel, &cq->element, sizeof(cq->element)))
			events->deferred[left++] = cq;
	}
	events->num_deferred = left;
	pthread_mutex_unlock(&events->raising);
	return !left;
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

/*
 * Returns how many of the element's events it has taken out of the pipe. The program's end may be a
 * blocking one, and only splice() can be told not to wait on that.
 */
static u32 sift(const struct stp_events *events, const struct stp_event_file *file, u64 element)
{
	const size_t step = file->event_size / sizeof(u64);
	u64 words[PIPE_BUF / sizeof(u64)];
	u32 taken = 0;
	long size;

	if (splice(file->reader, NULL, events->scratch[1], NULL, INT_MAX, SPLICE_F_NONBLOCK) <= 0)
		return 0;
	while ((size = syscall(SYS_read, events->scratch[0], words, sizeof(words))) > 0) {
		size_t kept = 0;

		for (size_t i = 0; i < size / sizeof(u64); i += step) {
			if (words[i] == element) {
				taken++;
				continue;
			}
			memmove(&words[kept], &words[i], file->event_size);
			kept += step;
		}
		try_send(file, words, kept * sizeof(u64));
	}
	return taken;
}

/* Returns how many of the `sent` events it has taken back. */
static u32 withdraw(struct stp_context *context, struct stp_object *object,
		    struct stp_event_file *file, u32 sent)
{
	struct event *event, *next;
	u32 taken = 0;

	if (!sent)
		return 0;
	stp_list_for_each_safe(event, next, &object->waiting_events, object_node) {
		if (event->file == file) {
			forget(event);
			taken++;
		}
	}
	if (taken < sent)
		taken += sift(&context->events, file, object->element);
	refill(context, file);
	return taken;
}

void stp_events_withdraw(struct stp_context *context, struct stp_object *object)
{
	stp_events_stop_deferring(context);
	count_raised(context, object,
		     -(int)withdraw(context, object, object->channel, object->sent.completion));
	object->sent.async -= withdraw(context, object, context->events.async, object->sent.async);
	put_file(&context->events, object->channel);
}
