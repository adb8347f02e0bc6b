// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls by which the RDMA libraries talk to a kernel. */
#include <errno.h>
#include <linux/netlink.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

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

/* Signal handlers call these, and a first call's lookup would not be safe there. */
__attribute__((constructor)) static void look_up_early(void)
{
	next_write();
	next_ioctl();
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

/* Where the kernel has RDMA of its own, the libraries would ask it and never look in sysfs. */
EXPORT int socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA) {
		errno = EPROTONOSUPPORT;
		return -1;
	}
	return NEXT(socket)(domain, type, protocol);
}
