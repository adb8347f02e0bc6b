// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls by which a program could take away the device's descriptors: see private_fds.h. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hook.h"
#include "hooks_unmap.h"
#include "libstp/os/private_fds.h"
#include "waits.h"

EARLY_NEXT(close)
EARLY_NEXT(closefrom)
EARLY_NEXT(syscall)

static int close_uncancellably(int fd)
{
	return (int)next_syscall()(SYS_close, fd);
}

static int close_with(int (*really_close)(int), int fd)
{
	int saved_errno = errno;
	enum stp_fd_owner owner;

	waits_note_closing(fd);
	owner = stp_private_fds_end() ? stp_fd_owner(fd) : STP_FD_PROGRAM;
	if (owner == STP_FD_BORROWED)
		stp_private_fd_move(fd);
	/* A number that is free now may be the device's by the time that the kernel looks. */
	errno = owner == STP_FD_CLOSED ? EBADF : saved_errno;
	if (owner == STP_FD_CLOSED)
		return -1;
	return owner == STP_FD_DEVICE ? 0 : really_close(fd);
}

EXPORT int close(int fd)
{
	return close_with(next_close(), fd);
}

/* Moves off the borrowed descriptors in a range that the program is about to close. */
static void give_back(unsigned int first, unsigned int last)
{
	unsigned int end = stp_private_fds_end();

	for (unsigned int fd = first; fd <= last && fd < end; fd++) {
		waits_note_closing((int)fd);
		if (stp_fd_is_registered((int)fd) && stp_fd_owner((int)fd) == STP_FD_BORROWED)
			stp_private_fd_move((int)fd);
	}
}

static bool is_the_devices(unsigned int fd)
{
	return stp_fd_is_registered((int)fd) && stp_fd_owner((int)fd) == STP_FD_DEVICE;
}

static int close_gaps(unsigned int first, unsigned int last, int flags)
{
	unsigned int end = stp_private_fds_end();

	for (unsigned int fd = first; fd <= last && fd < end; fd++) {
		if (!is_the_devices(fd))
			continue;
		if (fd > first && next_syscall()(SYS_close_range, first, fd - 1, flags))
			return -1;
		first = fd + 1;
	}
	return first > last ? 0 : (int)next_syscall()(SYS_close_range, first, last, flags);
}

EXPORT int close_range(unsigned int first, unsigned int last, int flags)
{
	bool locked;
	int result;

	if (flags & ~CLOSE_RANGE_UNSHARE || first > last || !stp_private_fds_end())
		return (int)next_syscall()(SYS_close_range, first, last, flags);
	give_back(first, last);
	locked = stp_private_fds_lock();
	result = close_gaps(first, last, flags);
	stp_private_fds_unlock(locked);
	return result;
}

/* It may not fail, and libc's does not where close_range() is refused. */
EXPORT void closefrom(int first)
{
	int end = stp_private_fds_end(), fd = first < 0 ? 0 : first;

	if (end && !close_range(fd, ~0U, 0))
		return;
	for (; fd < end; fd++)
		close_with(close_uncancellably, fd);
	next_closefrom()(fd);
}

static int replace(int from, int to, int flags)
{
	enum stp_fd_owner owner = STP_FD_PROGRAM;
	int result, error;

	if (from != to && stp_private_fds_end()) {
		bool locked;

		waits_note_closing(to);
		locked = stp_private_fds_lock();
		owner = stp_fd_owner(to);
		result =
			owner == STP_FD_CLOSED ? (int)next_syscall()(SYS_dup3, from, to, flags) : 0;
		stp_private_fds_unlock(locked);
		if (owner == STP_FD_CLOSED)
			return result;
	}
	error = owner == STP_FD_PROGRAM ? 0 : stp_private_fd_move(to);
	if (error) {
		errno = -error;
		return -1;
	}
	result = (int)next_syscall()(SYS_dup3, from, to, flags);
	/* The device has left that number, and the program has not taken it. */
	if (result < 0 && owner == STP_FD_DEVICE)
		close_uncancellably(to);
	return result;
}

EXPORT int dup3(int from, int to, int flags)
{
	return replace(from, to, flags);
}

EXPORT int dup2(int from, int to)
{
	if (from == to)
		return fcntl(to, F_GETFD) < 0 ? -1 : to;
	return replace(from, to, 0);
}

/*
 * close_range() was a system call long before libc had a function for it. Like libc's, this reads
 * six arguments however many were given, so the last may be a word of the caller's frame.
 */
__attribute__((no_sanitize_address)) EXPORT long syscall(long number, ...)
{
	long words[6];
	va_list rest;

	va_start(rest, number);
	for (size_t i = 0; i < STP_ARRAY_SIZE(words); i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	switch (number) {
	case SYS_close:
		return close_with(close_uncancellably, (int)words[0]);
	case SYS_close_range:
		return close_range(words[0], words[1], (int)words[2]);
#ifdef SYS_dup2
	case SYS_dup2:
		return dup2((int)words[0], (int)words[1]);
#endif
	case SYS_dup3:
		return dup3((int)words[0], (int)words[1], (int)words[2]);
	default:
		return watched_syscall(number, words);
	}
}
