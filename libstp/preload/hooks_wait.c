// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls in which a program waits for a completion channel: see waits.h. */
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "hook.h"
#include "waits.h"

/* A longer list is not copied, and its channels are left to the progress thread. */
#define MOST_POLLED 128

EARLY_NEXT(read)
EARLY_NEXT(poll)

static u64 from_milliseconds(int timeout)
{
	return timeout < 0 ? STP_NEVER : timeout * STP_MSEC;
}

static STP_NOINLINE ssize_t read_event(int fd, void *buffer, u32 token)
{
	struct pollfd files[1 + STP_WAIT_SOURCES] = { { .fd = fd, .events = POLLIN } };
	u64 event = 0;
	const struct wait wait = { .token = token,
				   .files = files,
				   .count = 1,
				   .timeout = STP_NEVER,
				   .event = &event,
				   .look = waits_look_at_files,
				   .results = files };
	int result;

	if (!(fcntl(fd, F_GETFL) & O_NONBLOCK) && waits_attend(&wait, &result) && result < 0)
		return -1;
	if (!event)
		return next_read()(fd, buffer, sizeof(event));
	stp_memcpy(buffer, &event, sizeof(event));
	return sizeof(event);
}

EXPORT ssize_t read(int fd, void *buffer, size_t size)
{
	u32 token = size == sizeof(struct ib_uverbs_comp_event_desc) ? waits_token_for_read(fd) : 0;

	return unlikely(token) ? read_event(fd, buffer, token) : next_read()(fd, buffer, size);
}

static STP_NOINLINE bool attend_files(struct wait wait, int *result)
{
	struct pollfd files[MOST_POLLED + STP_WAIT_SOURCES];

	stp_memcpy(files, wait.results, wait.count * sizeof(*files));
	wait.files = files;
	wait.look = waits_look_at_files;
	return waits_attend(&wait, result);
}

static bool attend_poll(struct pollfd *files, nfds_t count, u64 timeout, const sigset_t *mask,
			int *result)
{
	u32 token = 0;

	for (nfds_t i = 0; files && count <= MOST_POLLED && i < count && !token; i++)
		token = waits_token(files[i].fd);
	return token && attend_files((struct wait){ .token = token,
						    .count = count,
						    .timeout = timeout,
						    .mask = mask,
						    .results = files },
				     result);
}

EXPORT int poll(struct pollfd *files, nfds_t count, int timeout)
{
	int result;

	return attend_poll(files, count, from_milliseconds(timeout), NULL, &result)
		       ? result
		       : next_poll()(files, count, timeout);
}

EXPORT int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout,
		 const sigset_t *mask)
{
	bool is_usual =
		!timeout || ((u64)timeout->tv_sec < INT32_MAX && (u64)timeout->tv_nsec < STP_SEC);
	int result;

	if (is_usual &&
	    attend_poll(files, count,
			timeout ? timeout->tv_sec * STP_SEC + timeout->tv_nsec : STP_NEVER, mask,
			&result))
		return result;
	return NEXT(ppoll)(files, count, timeout, mask);
}

EXPORT int epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
	int result = NEXT(epoll_ctl)(epoll, operation, fd, event);

	if (!result && operation == EPOLL_CTL_ADD)
		waits_note_watching(epoll, fd);
	return result;
}

static int look_at_epoll(const struct wait *wait)
{
	return NEXT(epoll_wait)(wait->files[0].fd, wait->results, wait->max_results, 0);
}

static bool attend_epoll(int epoll, struct epoll_event *events, int most, int timeout,
			 const sigset_t *mask, int *result)
{
	struct pollfd files[1 + STP_WAIT_SOURCES] = { { .fd = epoll, .events = POLLIN } };
	const struct wait wait = { .token = waits_token(epoll),
				   .files = files,
				   .count = 1,
				   .timeout = from_milliseconds(timeout),
				   .mask = mask,
				   .look = look_at_epoll,
				   .results = events,
				   .max_results = most };

	return wait.token && most > 0 && waits_attend(&wait, result);
}

EXPORT int epoll_wait(int epoll, struct epoll_event *events, int most, int timeout)
{
	int result;

	return attend_epoll(epoll, events, most, timeout, NULL, &result)
		       ? result
		       : NEXT(epoll_wait)(epoll, events, most, timeout);
}

EXPORT int epoll_pwait(int epoll, struct epoll_event *events, int most, int timeout,
		       const sigset_t *mask)
{
	int result;

	return attend_epoll(epoll, events, most, timeout, mask, &result)
		       ? result
		       : NEXT(epoll_pwait)(epoll, events, most, timeout, mask);
}
