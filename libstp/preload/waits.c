// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A wait that runs the engine holds its lock now and then, so signals are blocked and come only in
 * the sleep. A handler may jump out of it, and the thread may be cancelled there.
 */
#include "waits.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook.h"
#include "hooks_signal.h"
#include "libstp/os/clock.h"
#include "libstp/os/private_fds.h"

#define MARK_CHANNEL  STP_NUM_TOKENS
#define MARK_IN_EPOLL (2 * STP_NUM_TOKENS)

/* Unlike pthread_cleanup_push(), these also run the handler at a longjmp(). */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
			   void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct attendance {
	const struct wait *wait;
	struct stp_wait lent;
	sigset_t mask;
	bool is_satisfied;
};

static const struct stp_wait_handler *handler;

/* A token and flags for each descriptor. One that has gone stale only makes a wait look twice. */
static u16 marks[STP_FD_LIMIT];

static u32 mark_of(int fd)
{
	return fd >= 0 && fd < STP_FD_LIMIT ? stp_load_acquire(&marks[fd]) : 0;
}

static void set_mark(int fd, u32 mark)
{
	if (fd >= 0 && fd < STP_FD_LIMIT)
		stp_store_release(&marks[fd], mark);
}

EXPORT void stp_preload_handle_waits(const struct stp_wait_handler *given, int command_fd,
				     u32 token)
{
	stp_store_release(&handler, given);
	set_mark(command_fd, token);
}

u32 waits_token(int fd)
{
	return mark_of(fd) % STP_NUM_TOKENS;
}

u32 waits_token_for_read(int fd)
{
	u32 mark = mark_of(fd);

	return mark & MARK_CHANNEL && !(mark & MARK_IN_EPOLL) ? mark % STP_NUM_TOKENS : 0;
}

int waits_open_channel(int command_fd)
{
	u32 token = waits_token(command_fd);
	int fd = token ? handler->open_channel(token) : -EINVAL;

	set_mark(fd, token | MARK_CHANNEL);
	return fd;
}

void waits_note_watching(int epoll, int fd)
{
	u32 mark = mark_of(fd);

	if (!mark)
		return;
	set_mark(fd, mark | MARK_IN_EPOLL);
	set_mark(epoll, mark % STP_NUM_TOKENS);
}

void waits_note_closing(int fd)
{
	u32 mark = mark_of(fd);

	/* The child of vfork() shares the marks, but not the descriptors. */
	if (!mark || !stp_private_fds_end())
		return;
	set_mark(fd, 0);
	if (mark & MARK_CHANNEL)
		handler->close_channel(mark % STP_NUM_TOKENS, fd);
}

int waits_look_at_files(const struct wait *wait)
{
	return NEXT(poll)(wait->results, wait->count, 0);
}

/* Not through libc, since the fault guard keeps up a mask of its own there. */
static void change_mask(int how, const sigset_t *mask, sigset_t *earlier)
{
	syscall(SYS_rt_sigprocmask, how, mask, earlier, _NSIG / 8);
}

static void finish(void *argument)
{
	struct attendance *attendance = argument;
	int saved_errno = errno;

	handler->end(attendance->wait->token, &attendance->lent, attendance->is_satisfied);
	change_mask(SIG_SETMASK, &attendance->mask, NULL);
	errno = saved_errno;
}

/* Returns -1 if the wait has failed. */
static int sleep_until(const struct attendance *attendance, nfds_t count, u64 deadline)
{
	const struct wait *wait = attendance->wait;
	struct timespec timeout = stp_timespec(stp_excess(deadline, stp_now()));
	u32 kinds = wait->event ? signal_handler_kinds(false) : HANDLER_INTERRUPTS;

	if (NEXT(ppoll)(wait->files, count, deadline == STP_NEVER ? NULL : &timeout,
			wait->mask ? wait->mask : &attendance->mask) >= 0)
		return 0;
	if (errno == EINTR && !(kinds & HANDLER_INTERRUPTS))
		return signal_handler_kinds(true) & HANDLER_INTERRUPTS ? -1 : 0;
	return -1;
}

static int attend(struct attendance *attendance)
{
	const struct wait *wait = attendance->wait;
	u64 deadline = wait->timeout == STP_NEVER ? STP_NEVER : stp_now() + wait->timeout;
	enum stp_wait_step step = STP_WAIT_LOOK;

	for (;;) {
		int result;

		if (step != STP_WAIT_ALONE)
			step = handler->run(wait->token, &attendance->lent);
		if (step != STP_WAIT_LOOK &&
		    sleep_until(attendance,
				wait->count + (step == STP_WAIT_SLEEP ? STP_WAIT_SOURCES : 0),
				deadline))
			return -1;
		if (step == STP_WAIT_SLEEP)
			continue;
		result = attendance->lent.event ? 1 : wait->look(wait);
		attendance->is_satisfied = result > 0;
		if (result || (deadline != STP_NEVER && stp_now() >= deadline))
			return result;
	}
}

bool waits_attend(const struct wait *wait, int *result)
{
	struct attendance attendance = {
		.wait = wait,
		.lent = { wait->files + wait->count, wait->timeout,
			  wait->event ? wait->files[0].fd : -1, 0 },
	};
	struct _pthread_cleanup_buffer cleanup;
	int saved_errno = errno;
	sigset_t blocked;
	bool is_lent;

	/* A sleep cannot tell which handler has ended it, so all must be of one kind. */
	if (wait->event && signal_handler_kinds(false) == (HANDLER_INTERRUPTS | HANDLER_RESTARTS))
		return false;
	/* The wait may end before it has slept, and is a cancellation point all the same. */
	pthread_testcancel();
	signal_fill_asynchronous(&blocked);
	change_mask(SIG_BLOCK, &blocked, &attendance.mask);
	is_lent = handler->begin(wait->token, &attendance.lent);
	if (!is_lent) {
		change_mask(SIG_SETMASK, &attendance.mask, NULL);
		errno = saved_errno;
		return false;
	}
	_pthread_cleanup_push(&cleanup, finish, &attendance);
	*result = attend(&attendance);
	_pthread_cleanup_pop(&cleanup, true);
	if (wait->event)
		*wait->event = attendance.lent.event;
	if (*result >= 0)
		errno = saved_errno;
	return true;
}
