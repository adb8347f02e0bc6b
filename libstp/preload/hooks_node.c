// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls by which the RDMA libraries talk to a kernel. */
#include <linux/netlink.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device_list.h"
#include "hook.h"
#include "nodes.h"

static __typeof__(&write) next_write(void)
{
	return NEXT(write);
}

static __typeof__(&ioctl) next_ioctl(void)
{
	return NEXT(ioctl);
}

static __typeof__(&sendmsg) next_sendmsg(void)
{
	return NEXT(sendmsg);
}

static __typeof__(&recvmsg) next_recvmsg(void)
{
	return NEXT(recvmsg);
}

/* Signal handlers call these, and a first call's lookup would not be safe there. */
__attribute__((constructor)) static void look_up_early(void)
{
	next_write();
	next_ioctl();
	next_sendmsg();
	next_recvmsg();
}

EXPORT ssize_t write(int fd, const void *buffer, size_t size)
{
	ssize_t result = next_write()(fd, buffer, size);

	return likely(result >= 0) ? result : node_write(fd, buffer, size);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	void *argument;
	va_list rest;
	int result;

	va_start(rest, request);
	argument = va_arg(rest, void *);
	va_end(rest);
	result = next_ioctl()(fd, request, argument);
	return likely(result != -1) ? result : node_ioctl(fd, request, argument);
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	ssize_t result = next_sendmsg()(fd, message, flags);

	if (likely(result < 0 || !message->msg_name ||
		   message->msg_namelen != sizeof(struct sockaddr_nl)))
		return result;
	return device_list_note_request(fd, message) ? result : -1;
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	return unlikely(device_list.is_open) ? device_list_receive(fd, message, flags)
					     : next_recvmsg()(fd, message, flags);
}
