// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The calls by which the RDMA libraries talk to a kernel. */
#include <linux/netlink.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hook.h"
#include "netlink.h"
#include "nodes.h"

static __typeof__(&write) next_write(void)
{
	return NEXT(write);
}

static __typeof__(&ioctl) next_ioctl(void)
{
	return NEXT(ioctl);
}

static __typeof__(&socket) next_socket(void)
{
	return NEXT(socket);
}

static __typeof__(&sendto) next_sendto(void)
{
	return NEXT(sendto);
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
	next_socket();
	next_sendto();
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

EXPORT int socket(int domain, int type, int protocol)
{
	int fd = next_socket()(domain, type, protocol);

	return likely(fd >= 0) ? fd : netlink_stand_in(domain, type, protocol);
}

EXPORT ssize_t sendto(int fd, const void *buffer, size_t size, int flags, __CONST_SOCKADDR_ARG to,
		      socklen_t to_size)
{
	ssize_t result = next_sendto()(fd, buffer, size, flags, to, to_size);

	if (likely(result < 0 || to_size != sizeof(struct sockaddr_nl)))
		return result;
	return netlink_note_request(fd, buffer, size) ? result : -1;
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	ssize_t result = next_sendmsg()(fd, message, flags);
	const struct iovec *part;

	if (likely(result < 0 || message->msg_namelen != sizeof(struct sockaddr_nl) ||
		   message->msg_iovlen != 1))
		return result;
	part = message->msg_iov;
	return netlink_note_request(fd, part->iov_base, part->iov_len) ? result : -1;
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	return unlikely(netlink_answer.messages) ? netlink_receive(fd, message, flags)
						 : next_recvmsg()(fd, message, flags);
}
